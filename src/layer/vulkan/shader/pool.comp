#version 450
// Maximum and average pooling, with fixed or adaptive windows.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#include "lib/window.glsl"

void main() {
    uint row, col;
    if (!claim_item(row, col)) return;
    uint item = row;
    const ivec3 point = take_point(item);

#if ADAPTIVE
    const ivec3 first = ivec3(uvec3(point) * INPUT_SIZE / OUTPUT_SIZE);
    const ivec3 size = ivec3(CEIL_DIV(uvec3(point + 1) * INPUT_SIZE, OUTPUT_SIZE)) - first;
    const ivec3 counted = size;
#else
    const ivec3 first = point * kStride - kPad;
    const ivec3 size = kWindow;
#if AVERAGE
    const ivec3 counted_end = ivec3(INPUT_SIZE) + COUNTED_PAST_END;
    const ivec3 skipped = CEIL_DIV(max(COUNTED_BEGIN - first, 0), kDilation);
    const ivec3 counted = max(min(CEIL_DIV(max(counted_end - first, 0), kDilation), size) - skipped, 0);
#endif
#endif

    const float kNothing = AVERAGE != 0 ? 0 : -kLargest;
    vec4 result = vec4(kNothing);
    STEP_LOOP for (int z = 0; z < size.z; z++) {
        STEP_LOOP for (int y = 0; y < size.y; y++) {
            STEP_LOOP for (int x = 0; x < size.x; x++) {
                const vec4 value = input_or(kNothing, item, first + ivec3(x, y, z) * kDilation, col, COLS);
                result = AVERAGE != 0 ? result + value : max(result, value);
            }
        }
    }
#if AVERAGE
    result /= float(counted.x * counted.y * counted.z);
#endif
    finish(row, col, COLS, result);
}
