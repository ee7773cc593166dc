// The `fragments` loop: weights go from memory straight into the matrix units' registers, in the order that
// layer/vulkan/fragments.cpp has packed them. A step is 32 places along K. Each of PARTS_M x PARTS_N x PARTS_K
// subgroups has kGroups groups of 8 rows, and kMatrices matrices of 16 columns.

const uint kGroups = TILE_M / (8 * PARTS_M);
const uint kMatrices = TILE_N / (16 * PARTS_N);
const uint kSteps = TILE_K / (32 * PARTS_K);

#define PART (THREAD / 32)
#define PART_N (PART % PARTS_N)
#define PART_M (PART / PARTS_N % PARTS_M)
#define PART_K (PARTS_K == 1 ? 0 : PART / (PARTS_N * PARTS_M))
#define LANE_G (THREAD % 32 / 4)
#define LANE_T (THREAD % 4)
#define ROW_OF(i) (((i) * PARTS_M + PART_M) * 8)
#define BLOCK_OF(j) ((j) * PARTS_N + PART_N)

#ifndef WEIGHT_STEP
#define WEIGHT_STEP(own_step) (FIRST_K / 32 + (own_step) * PARTS_K + PART_K)
#endif

#include "matmul/fragment_products.glsl"

DECLARE_BUFFER(weight_units, w, restrict readonly, uvec4, 16);
#if INTEGERS
const uint kStepUnits = 64;
#else
const uint kStepUnits = 128;
#endif

Sums sums[kMatrices][kGroups];
uint column_blocks[kMatrices / 2];
uint block_starts[kMatrices / 2];
// A ring of this subgroup's next steps.
uvec4 weights[PREFETCH][kMatrices][2];
uint steps_done;

// Steps and columns past the end repeat the last ones. x is zero there, or the results are dropped.
void fetch_weights(uint own_step, uint slot, uint matrix) {
    const uint step = min(WEIGHT_STEP(own_step), WEIGHT_STEPS - 1);
#if WEIGHT_BITS
    weights[slot][matrix] = fetch_run(column_blocks[matrix / 2], step, matrix % 2, THREAD % 32);
#elif INTEGERS
    weights[slot][matrix][0] = BUFFER(weight_units, w)[block_starts[matrix / 2] + step * kStepUnits + matrix % 2 * 32];
#else
    const uint at = block_starts[matrix / 2] + step * kStepUnits + matrix % 2 * 64;
    weights[slot][matrix][0] = BUFFER(weight_units, w)[at];
    weights[slot][matrix][1] = BUFFER(weight_units, w)[at + 32];
#endif
}

void prepare_loop() {
    const uint blocks = CEIL_DIV(N, 32);
    [[unroll]] for (uint j = 0; j < kMatrices / 2; j++) {
        column_blocks[j] = weight_problem * blocks + min(first_col / 32 + BLOCK_OF(j), blocks - 1);
        block_starts[j] = column_blocks[j] * WEIGHT_STEPS * kStepUnits + THREAD % 32;
    }
    steps_done = 0;
    [[unroll]] for (uint i = 0; i < PREFETCH * kMatrices; i++) fetch_weights(i / kMatrices, i / kMatrices, i % kMatrices);
    [[unroll]] for (uint i = 0; i < kMatrices * kGroups; i++) sums[i / kGroups][i % kGroups] = Sums(0);
}

void add_matrix(uint matrix, uint slot, uvec4 x[kGroups], bool more) {
#if WEIGHT_BITS
    weights[slot][matrix] = expand_run(weights[slot][matrix]);
#endif
    add_fragments(sums[matrix], weights[slot][matrix][0], weights[slot][matrix][1], x);
    if (more) fetch_weights(steps_done + PREFETCH, slot, matrix);
}

// With `more`, a later step's weights are fetched in the place of this one's.
void add_units(uint slot, uvec4 x[kGroups], bool more) {
    REPEAT(kMatrices, add_matrix(i, slot, x, more))
    steps_done++;
}

// The packing gives a lane four neighbouring columns in each block, which is a pair of matrices. It has them in two
// rows of each group.
#define OWN_SUMS(block, group, e) \
    SumQuad(sums[2 * block][group][e], sums[2 * block][group][2 + e], sums[2 * block + 1][group][e], sums[2 * block + 1][group][2 + e])
#define OWN_SLOT(group, e) (ROW_OF(group) + 2 * LANE_T + e)
#define OWN_QUAD_IN_ROW(block) (BLOCK_OF(block) * 8 + LANE_G)

void spill_quad(uint group, uint band_row, uint block, uint e) {
    tiles[PART_K * kBandSize + OWN_SLOT(band_row, e) * kBandPitch + OWN_QUAD_IN_ROW(block)] = bits_of_sums(OWN_SUMS(block, group, e));
}

#define kPartRows kGroups
void spill_row(uint group, uint band_row) { REPEAT(kMatrices, spill_quad(group, band_row, i / 2, i % 2)) }
