#version 450
// The one matrix multiply: y[M, N] = x[M, K] * w[N, K], for each problem of a batch. It is put together from a
// loader (matmul/operands.glsl), a main loop (LOOP_*), and the epilogue (through matmul/results.glsl).

#ifdef MATRIX_M
#include "lib/matrix_extensions.glsl"
#elif INTEGERS
#extension GL_EXT_integer_dot_product : require
#endif
#include "lib/common.glsl"
#include "lib/epilogue.glsl"

#include "matmul/operands.glsl"

#ifdef PATCH_Y
#include "matmul/patch.glsl"
#else
uint first_row;
#define USED_SLOTS TILE_M
void select_rows(uint tile) { first_row = FIRST_ROW + tile * TILE_M; }
uint row_in_slot(uint slot) { return first_row + slot; }
#endif

#include "matmul/results.glsl"

#if LOOP_VECTOR
#include "matmul/vector.glsl"
#elif LOOP_SUBGROUP
#include "matmul/subgroup.glsl"
#elif HALO_PIXELS
#include "matmul/fragments_halo.glsl"
#elif DIRECT_LOADS && LOOP_FRAGMENTS
#include "matmul/fragments_direct.glsl"
#elif DIRECT_LOADS
#include "matmul/coopmat2_direct.glsl"
#else
#include "matmul/staged.glsl"
#endif

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    tile_number = WORKGROUP / SPLITS;
    split = WORKGROUP % SPLITS;
    uint index = tile_number;
    // Tiles that read the same rows of x run at about the same time.
    first_col = TAKE_DIGIT(index, TILES_N) * TILE_N;
    const uint phase_number = index % kPhases;
    index /= kPhases;
    select_rows(TAKE_DIGIT(index, TILES_M));
    select_problem(BATCHED != 0 ? index : 0, phase_number);

    multiply_tile();
#if SPLITS > 1
    combine_splits();
#endif
}
