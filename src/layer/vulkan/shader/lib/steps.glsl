// Declares the element-wise steps of the node that the macro EPILOGUE names. Include it once for each node of a shader:
// it gives NAME_Sides, NAME_load_sides and NAME_apply. Side tensors are indexed by (row, col).

#define OWN(name) PASTE(EPILOGUE, name)

struct OWN(_Sides) {
    vec4 values[OWN(_SIDE_COUNT) + 1];  // GLSL has no empty arrays
};

// Apart from `apply` so that a kernel can start these loads before its own work.
OWN(_Sides) OWN(_load_sides)(uint row, uint col, uint limit) {
    OWN(_Sides) sides;
    OWN(_SIDE_LOADS)
    return sides;
}

vec4 OWN(_apply)(vec4 result, OWN(_Sides) sides) {
    vec4 steps[OWN(_STEP_COUNT) + 1];
    steps[0] = FIRST_RESULT;
    OWN(_STEPS)
    return steps[OWN(_STEP_COUNT)];
}

#undef OWN
#undef EPILOGUE
