#version 450
// Sums of squares over a window that reaches BEFORE columns back and AFTER columns on.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"

void main() {
    uint row, col;
    if (!claim_item(row, col)) return;
    vec4 sums = vec4(0);
    STEP_LOOP for (int shift = -4 * CEIL_DIV(BEFORE, 4); shift < AFTER + 4; shift += 4) {
        const bool inside = col + shift < COLS;
        const vec4 values = x_load_or(x_row(row), inside ? col + shift : col, COLS, 0);
        const vec4 squares = inside ? values * values : vec4(0);
        [[unroll]] for (int i = 0; i < 16; i++) {
            const int distance = shift + i / 4 - i % 4;
            if (distance >= -BEFORE && distance <= AFTER) sums[i % 4] += squares[i / 4];
        }
    }
    finish(row, col, COLS, sums);
}
