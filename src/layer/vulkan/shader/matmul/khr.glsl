// The `khr` and `nv` loops: PARTS_M x PARTS_N x PARTS_K subgroups, each with an interleaved share of the tile's
// matrices and of the steps along K.

const uint kMatricesM = TILE_M / (PARTS_M * MATRIX_M);
const uint kMatricesN = TILE_N / (PARTS_N * MATRIX_N);

#define PART_N (gl_SubgroupID % PARTS_N)
#define PART_M (gl_SubgroupID / PARTS_N % PARTS_M)
#define PART_K (gl_SubgroupID / (PARTS_N * PARTS_M))
#define ROW_OF(i) (((i) * PARTS_M + PART_M) * MATRIX_M)
#define COLUMN_OF(j) (((j) * PARTS_N + PART_N) * MATRIX_N)

MATRIX_SUMS sums[kMatricesM][kMatricesN];

uint column_in_slot(uint slot) { return slot; }

void prepare_loop() {
    [[unroll]] for (uint i = 0; i < kMatricesM; i++) {
        [[unroll]] for (uint j = 0; j < kMatricesN; j++) sums[i][j] = MATRIX_SUMS(0);
    }
}

const uint kSteps = TILE_K / (PARTS_K * MATRIX_K);

void add_step(uint stage, uint step) {
    const uint at = stage + (step * PARTS_K + PART_K) * (MATRIX_K / UNIT);
    MATRIX_A x[kMatricesM];
    [[unroll]] for (uint i = 0; i < kMatricesM; i++) matrix_load(x[i], tiles, at + ROW_OF(i) * kPitch, kPitch, ROW_MAJOR);
    [[unroll]] for (uint j = 0; j < kMatricesN; j++) {
        MATRIX_B w;
        matrix_load(w, tiles, at + (TILE_M + COLUMN_OF(j)) * kPitch, kPitch, COLUMN_MAJOR);
        [[unroll]] for (uint i = 0; i < kMatricesM; i++) sums[i][j] = matrix_multiply_add(x[i], w, sums[i][j]);
    }
}

#define kPartRows kMatricesM
void spill_row(uint i, uint band_row) {
    [[unroll]] for (uint j = 0; j < kMatricesN; j++) {
        const uint at = PART_K * kBandSize + ROW_OF(band_row) * kBandPitch + COLUMN_OF(j) / 4;
        matrix_store(sums[i][j], tiles, at, kBandPitch, ROW_MAJOR);
    }
}
