// How every kernel's results leave: the node's element-wise steps, the range check, and the store to `y`, which is
// indexed by (row, col). The node's offshoots (plan/lowering.h) leave with them.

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

#ifdef offshoot0_TRAITS
#define TENSOR offshoot0_TRAITS
#include "lib/tensor.glsl"
#define EPILOGUE offshoot0
#include "lib/steps.glsl"
#endif
#ifdef offshoot1_TRAITS
#define TENSOR offshoot1_TRAITS
#include "lib/tensor.glsl"
#define EPILOGUE offshoot1
#include "lib/steps.glsl"
#endif
#ifdef offshoot2_TRAITS
#define TENSOR offshoot2_TRAITS
#include "lib/tensor.glsl"
#define EPILOGUE offshoot2
#include "lib/steps.glsl"
#endif

void check_stored(vec4 value, uint alignment, uint col, uint limit, uint flag) {
    const bool whole = alignment >= 4 && limit % 4 == 0;
    check_half_range(whole ? value : mix(vec4(0), value, lanes_below(col, limit)), flag);
}

#define STORE_OFFSHOOT(name, is_checked)                                                            \
    {                                                                                               \
        const vec4 mapped = name##_apply(value, name##_load_sides(row, col, limit));                \
        if (is_checked) check_stored(mapped, name##_TRAITS(PICK_ALIGN), col, limit, name##_FLAG);   \
        name##_store(name##_row(row), col, limit, mapped);                                          \
    }

void finish(uint row, uint col, uint limit, vec4 result, Sides sides) {
    const vec4 value = last_apply(result, sides);
#if CHECK_STORES
    check_stored(value, y_TRAITS(PICK_ALIGN), col, limit, kStoreFlag);
#endif
    y_store(y_row(row), col, limit, value);
#ifdef OFFSHOOT_STORES
    OFFSHOOT_STORES
#endif
}

void finish(uint row, uint col, uint limit, vec4 result) {
    finish(row, col, limit, result, load_sides(row, col, limit));
}
