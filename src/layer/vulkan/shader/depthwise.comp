#version 450
// Depthwise convolution and deconvolution. The grid's x axis counts runs of PIXELS outputs.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#define TENSOR w_TRAITS
#include "lib/tensor.glsl"
#include "lib/window.glsl"

#include "lib/depthwise.glsl"

void main() {
    uint item, col;
    if (!claim_item(item, col)) return;
    const ivec3 point = take_point(item) * ivec3(PIXELS, 1, 1);
    const uint row = output_row(item, point);
    const Sides first_sides = load_sides(row, col, COLS);

    vec4 sums[PIXELS];
    depthwise_sums(item, point, col, COLS, sums);
    finish(row, col, COLS, sums[0], first_sides);
    [[unroll]] for (int p = 1; p < PIXELS; p++) {
        if (point.x + p < OUTPUT_X) finish(row + p, col, COLS, sums[p]);
    }
}
