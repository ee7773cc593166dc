// How every kernel's results leave: the node's element-wise steps, the range check, and the store to `y`, which is
// indexed by (row, col).

#include "lib/element_functions.glsl"

#define TENSOR y_TRAITS
#include "lib/tensor.glsl"

#ifdef side0_TRAITS
#define TENSOR side0_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef side1_TRAITS
#define TENSOR side1_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef side2_TRAITS
#define TENSOR side2_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef side3_TRAITS
#define TENSOR side3_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef side4_TRAITS
#define TENSOR side4_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef side5_TRAITS
#define TENSOR side5_TRAITS
#include "lib/tensor.glsl"
#endif

// What the dispatch writes steps with.
#define LOAD_SIDE(i, side) sides.values[i] = side##_load(side##_row(row), col, limit);
#define SIDE(i) sides.values[i]
#define STEP(i) steps[i]
// With two results, a vector has two columns of each.
#if TWO_RESULTS
#define FIRST_RESULT result.xyxy
#define SECOND_RESULT result.zwzw
#else
#define FIRST_RESULT result
#endif

#define EPILOGUE last
#include "lib/steps.glsl"
#define Sides last_Sides
#define load_sides last_load_sides

void finish(uint row, uint col, uint limit, vec4 result, Sides sides) {
    const vec4 value = last_apply(result, sides);
#if CHECK_STORES
    const bool whole = y_TRAITS(PICK_ALIGN) >= 4 && limit % 4 == 0;
    check_half_range(whole ? value : mix(vec4(0), value, lanes_below(col, limit)), kStoreFlag);
#endif
    y_store(y_row(row), col, limit, value);
}

void finish(uint row, uint col, uint limit, vec4 result) {
    finish(row, col, limit, result, load_sides(row, col, limit));
}
