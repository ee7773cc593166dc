#version 450
// Nearest (TAPS 1), linear (2) and cubic (4) resampling of an image.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#include "lib/taps.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"

void main() {
    uint row, col;
    if (!claim_item(row, col)) return;
    uint item = row;
    const uint x = TAKE_DIGIT(item, OUTPUT_X);
    const uint y = TAKE_DIGIT(item, OUTPUT_Y);

    precise vec2 point = vec2(x, y) * vec2(SCALE_X, SCALE_Y) + vec2(SHIFT_X, SHIFT_Y);
    const ivec2 first = ivec2(floor(point)) - (TAPS - 1) / 2;
    const vec4 weights_x = tap_weights(fract(point.x));
    const vec4 weights_y = tap_weights(fract(point.y));

    vec4 results[QUADS_EACH];
    FOR_OWN_QUADS results[q] = vec4(0);
    [[unroll]] for (int j = 0; j < TAPS; j++) {
        [[unroll]] for (int i = 0; i < TAPS; i++) {
            const uvec2 at = uvec2(clamp(first + ivec2(i, j), ivec2(0), ivec2(INPUT_X, INPUT_Y) - 1));
            const uint base = x_item(item) + x_y(at.y) + x_x(at.x);
            FOR_OWN_QUADS results[q] += weights_x[i] * weights_y[j] * x_load(base, COL_OF_QUAD(col, q), COLS);
        }
    }
    finish_quads(row, col, results);
}
