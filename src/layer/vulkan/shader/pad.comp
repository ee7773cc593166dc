#version 450
// Constant, replicating and reflecting padding of up to five axes: a, b, c, d and the columns.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"

// The input index that an output index shows. Clears `inside` where it shows the constant instead.
uint source_index(uint index, uint before, uint size, inout bool inside) {
    const int at = int(index) - int(before);
    const int last = int(size) - 1;
#if REFLECT
    return clamp(last - abs(last - abs(at)), 0, last);
#else
    if (REPLICATE == 0 && uint(at) >= size) inside = false;
    return clamp(at, 0, last);
#endif
}

void main() {
    uint row, col;
    if (!claim_item(row, col)) return;
    uint index = row;
    bool inside = true;
    const uint d = source_index(TAKE_DIGIT(index, OUTPUT_D), BEFORE_D, INPUT_D, inside);
    const uint c = source_index(TAKE_DIGIT(index, OUTPUT_C), BEFORE_C, INPUT_C, inside);
    const uint b = source_index(TAKE_DIGIT(index, OUTPUT_B), BEFORE_B, INPUT_B, inside);
    const uint a = source_index(index, BEFORE_A, INPUT_A, inside);
    const uint base = x_a(a) + x_b(b) + x_c(c) + x_d(d);

    vec4 result;
#ifdef BEFORE_COL
    [[unroll]] for (uint i = 0; i < 4; i++) {
        bool lane_inside = inside;
        const float value = x_load1(base, source_index(col + i, BEFORE_COL, INPUT_COL, lane_inside));
        result[i] = lane_inside ? value : VALUE;
    }
#else
    result = inside ? x_load(base, col, COLS) : vec4(VALUE);
#endif
    finish(row, col, COLS, result);
}
