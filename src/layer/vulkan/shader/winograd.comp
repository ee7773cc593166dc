#version 450
// The two transforms of Winograd's F(PATCH, 3), for PATCH 2 or 4, with the points 0, 1, -1, 2, -2 and infinity.
// The grid counts patches of PATCH x PATCH outputs. Between the transforms, tensors are [place, patch, channel].

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#include "lib/window.glsl"

const int kSide = PATCH + 2;

// The output transform leaves its PATCH results in front.
void transform(inout vec4 v[kSide]) {
    const vec4 d[kSide] = v;
#if TO_PLACES && PATCH == 2
    v = vec4[](d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]);
#elif TO_PLACES
    const vec4 even_1 = d[4] - 4 * d[2], odd_1 = d[3] - 4 * d[1];
    const vec4 even_2 = d[4] - d[2], odd_2 = 2 * (d[3] - d[1]);
    v = vec4[](4 * d[0] - 5 * d[2] + d[4], even_1 + odd_1, even_1 - odd_1, even_2 + odd_2, even_2 - odd_2,
               4 * d[1] - 5 * d[3] + d[5]);
#elif PATCH == 2
    v[0] = d[0] + d[1] + d[2];
    v[1] = d[1] - d[2] - d[3];
#else
    const vec4 even_1 = d[1] + d[2], odd_1 = d[1] - d[2];
    const vec4 even_2 = d[3] + d[4], odd_2 = d[3] - d[4];
    v[0] = d[0] + even_1 + even_2;
    v[1] = odd_1 + 2 * odd_2;
    v[2] = even_1 + 4 * even_2;
    v[3] = odd_1 + 8 * odd_2 + d[5];
#endif
}

void main() {
    uint patch_number, col;
    if (!claim_item(patch_number, col)) return;
    uint item = patch_number;
    const ivec3 corner = take_point(item) * PATCH;

    vec4 values[kSide][kSide];
    [[unroll]] for (int j = 0; j < kSide; j++) {
        [[unroll]] for (int i = 0; i < kSide; i++) {
#if TO_PLACES
            values[j][i] = input_or(0, item, corner - kPad + ivec3(i, j, 0), col, COLS);
#else
            values[j][i] = x_load(x_row((j * kSide + i) * PATCHES + patch_number), col, COLS);
#endif
        }
        transform(values[j]);
    }

    const int kResults = TO_PLACES != 0 ? kSide : PATCH;
    [[unroll]] for (int i = 0; i < kResults; i++) {
        vec4 column[kSide];
        [[unroll]] for (int j = 0; j < kSide; j++) column[j] = values[j][i];
        transform(column);
        [[unroll]] for (int j = 0; j < kResults; j++) {
#if TO_PLACES
            finish((j * kSide + i) * PATCHES + patch_number, col, COLS, column[j]);
#else
            const ivec3 point = corner + ivec3(i, j, 0);
            if (all(lessThan(uvec3(point), OUTPUT_SIZE))) finish(output_row(item, point), col, COLS, column[j]);
#endif
        }
    }
}
