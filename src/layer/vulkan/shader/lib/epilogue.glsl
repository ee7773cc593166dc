// How every kernel's results leave: the node's element-wise steps, the range check, and the store to `y`.
// `y` and the side tensors are indexed by (row, col).

#include "lib/element_functions.glsl"

// Results that only pass between a node's dispatches have no steps.
#ifndef STEPS
#define STEPS
#define STEP_COUNT 0
#define SIDE_LOADS
#define SIDE_COUNT 0
#endif

#define TENSOR y_TRAITS
#include "lib/tensor.glsl"

#if SIDE_COUNT > 0
#define TENSOR side0_TRAITS
#include "lib/tensor.glsl"
#endif
#if SIDE_COUNT > 1
#define TENSOR side1_TRAITS
#include "lib/tensor.glsl"
#endif
#if SIDE_COUNT > 2
#define TENSOR side2_TRAITS
#include "lib/tensor.glsl"
#endif
#if SIDE_COUNT > 3
#define TENSOR side3_TRAITS
#include "lib/tensor.glsl"
#endif
#if SIDE_COUNT > 4
#define TENSOR side4_TRAITS
#include "lib/tensor.glsl"
#endif
#if SIDE_COUNT > 5
#define TENSOR side5_TRAITS
#include "lib/tensor.glsl"
#endif

struct Sides {
    vec4 values[SIDE_COUNT + 1];  // GLSL has no empty arrays
};

// Apart from `finish` so that a kernel can start these loads before its own work.
Sides load_sides(uint row, uint col, uint limit) {
    Sides sides;
#define LOAD_SIDE(i, side) sides.values[i] = side##_load(side##_row(row), col, limit);
    SIDE_LOADS
    return sides;
}

void finish(uint row, uint col, uint limit, vec4 result, Sides sides) {
    vec4 steps[STEP_COUNT + 1];
    steps[0] = result;
#define SIDE(i) sides.values[i]
#define STEP(i) steps[i]
    STEPS
    const vec4 value = steps[STEP_COUNT];
#if CHECK_STORES
    check_half_range(y_TRAITS(PICK_ALIGN) >= 4 && limit % 4 == 0 ? value : mix(vec4(0), value, lanes_below(col, limit)), kStoreFlag);
#endif
    y_store(y_row(row), col, limit, value);
}

void finish(uint row, uint col, uint limit, vec4 result) {
    finish(row, col, limit, result, load_sides(row, col, limit));
}
