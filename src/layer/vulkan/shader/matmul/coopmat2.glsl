// The `coopmat2` loop: the whole tile is one workgroup-scope matrix.

#define TILE_X coopmat<float16_t, gl_ScopeWorkgroup, TILE_M, TILE_K, gl_MatrixUseA>
#define TILE_W coopmat<float16_t, gl_ScopeWorkgroup, TILE_K, TILE_N, gl_MatrixUseB>
#define TILE_SUMS coopmat<float, gl_ScopeWorkgroup, TILE_M, TILE_N, gl_MatrixUseAccumulator>

TILE_SUMS sums;

void prepare_loop() { sums = TILE_SUMS(0.0); }

void spill_band(uint band) {
#if BANDS == 1
    coopMatStore(sums, tiles, 0, kBandPitch, ROW_MAJOR);
#else
    // Stores outside a clamped layout are dropped, which leaves the rows of this band.
    tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV> rows =
        createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
    rows = setTensorLayoutDimensionNV(rows, kBandRows, TILE_N);
    rows = setTensorLayoutStrideNV(rows, kBandPitch * 4, 1);
    coopMatStoreTensorNV(sums, tiles, 0, sliceTensorLayoutNV(rows, uint(-int(band * kBandRows)), TILE_M, 0, TILE_N));
#endif
}

#if !DIRECT_LOADS
uint column_in_slot(uint slot) { return slot; }

const uint kSteps = 1;

void add_step(uint stage, uint step) {
    TILE_X x;
    TILE_W w;
    coopMatLoad(x, tiles, stage, kPitch, ROW_MAJOR);
    coopMatLoad(w, tiles, stage + TILE_M * kPitch, kPitch, COLUMN_MAJOR);
    sums = coopMatMulAdd(x, w, sums);
}
#endif
