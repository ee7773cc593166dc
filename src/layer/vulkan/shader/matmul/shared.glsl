// The `shared` loop, in plain arithmetic: PARTS_M x PARTS_N x PARTS_K invocations, each with an interleaved
// share of the tile's rows, of its quads of columns, and of the steps along K.

const uint kOwnRows = TILE_M / PARTS_M;
const uint kOwnQuads = kQuadsPerRow / PARTS_N;

#define PART_N (THREAD % PARTS_N)
#define PART_M (THREAD / PARTS_N % PARTS_M)
#define PART_K (THREAD / (PARTS_N * PARTS_M))
#define ROW_OF(i) ((i) * PARTS_M + PART_M)
#define QUAD_OF(j) ((j) * PARTS_N + PART_N)
#define STAGED(slot) values_of_unit(tiles[at + (slot) * kPitch])

SumQuad sums[kOwnRows][kOwnQuads];

// Columns are staged lane by lane, so that neighbouring invocations read neighbouring slots.
uint column_in_slot(uint slot) { return slot % kQuadsPerRow * 4 + slot / kQuadsPerRow; }

void prepare_loop() {
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
        [[unroll]] for (uint j = 0; j < kOwnQuads; j++) sums[i][j] = SumQuad(0);
    }
}

const uint kSteps = kUnits / PARTS_K;

void add_step(uint stage, uint step) {
    const uint at = stage + step * PARTS_K + PART_K;
    Values x[kOwnRows];
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) x[i] = STAGED(ROW_OF(i));
    [[unroll]] for (uint j = 0; j < kOwnQuads; j++) {
        Values w[4];
        [[unroll]] for (uint lane = 0; lane < 4; lane++) w[lane] = STAGED(TILE_M + lane * kQuadsPerRow + QUAD_OF(j));
        [[unroll]] for (uint i = 0; i < kOwnRows; i++) add_products(sums[i][j], x[i], w[0], w[1], w[2], w[3]);
    }
}

#define kPartRows kOwnRows
void spill_row(uint i, uint band_row) {
    [[unroll]] for (uint j = 0; j < kOwnQuads; j++) {
        tiles[PART_K * kBandSize + ROW_OF(band_row) * kBandPitch + QUAD_OF(j)] = bits_of_sums(sums[i][j]);
    }
}
