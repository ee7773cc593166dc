// Declares the element-wise steps of the node that the macro EPILOGUE names. Include it once for each node of a shader:
// it gives NAME_Sides, NAME_load_sides and NAME_apply. Side tensors are indexed by (row, col).

#define OWN(name) PASTE(EPILOGUE, name)

struct OWN(_Sides) {
    vec4 values[OWN(_SIDE_COUNT) + 1];  // GLSL has no empty arrays
};

// Those that are the same in every row, such as a bias.
OWN(_Sides) OWN(_load_column_sides)(uint col, uint limit) {
    const uint row = 0;
    OWN(_Sides) sides;
    OWN(_COLUMN_SIDE_LOADS)
    return sides;
}

OWN(_Sides) OWN(_add_row_sides)(OWN(_Sides) sides, uint row, uint col, uint limit) {
    OWN(_SIDE_LOADS)
    return sides;
}

// Apart from `apply` so that a kernel can start these loads before its own work.
OWN(_Sides) OWN(_load_sides)(uint row, uint col, uint limit) {
    return OWN(_add_row_sides)(OWN(_load_column_sides)(col, limit), row, col, limit);
}

vec4 OWN(_apply)(vec4 result, OWN(_Sides) sides) {
    vec4 steps[OWN(_STEP_COUNT) + 1];
    steps[0] = FIRST_RESULT;
    OWN(_STEPS)
    return steps[OWN(_STEP_COUNT)];
}

#undef OWN
#undef EPILOGUE
