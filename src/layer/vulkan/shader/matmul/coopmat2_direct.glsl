// The `coopmat2` loop for dense fp16 operands, which tensor addressing loads without our staging.

#include "matmul/spill.glsl"

#include "matmul/coopmat2.glsl"
#include "matmul/delivery.glsl"

DECLARE_BUFFER(x_matrix, x, readonly, float16_t, 16);
DECLARE_BUFFER(w_matrix, w, readonly, float16_t, 16);

// Adds `count` chunks from `first` on. Masking shows the compiler the alignment that the planner has made sure of.
#define ADD_CHUNKS(clamping, first, count)                                                                           \
    {                                                                                                                \
        tensorLayoutNV<2, clamping> xs = createTensorLayoutNV(2, clamping);                                          \
        tensorLayoutNV<2, clamping> ws = createTensorLayoutNV(2, clamping);                                          \
        xs = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(xs, M, CHANNELS), X_PITCH & ~7u, 1);                 \
        ws = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(ws, N, CHANNELS), W_PITCH & ~7u, 1);                 \
        [[unroll]] for (uint i = 0; i < count; i++) {                                                                \
            const uint k = FIRST_K + (first + i) * TILE_K;                                                           \
            TILE_X x;                                                                                                \
            TILE_W w;                                                                                                \
            coopMatLoadTensorNV(x, x_elements, x_start, sliceTensorLayoutNV(xs, first_row, TILE_M, k, TILE_K));      \
            coopMatLoadTensorNV(w, w_elements, w_start, sliceTensorLayoutNV(ws, first_col, TILE_N, k, TILE_K),       \
                                createTensorViewNV(2, false, 1, 0));                                                 \
            sums = coopMatMulAdd(x, w, sums);                                                                        \
        }                                                                                                            \
    }

#if USE_ADDRESSES
#define x_elements x_matrix(x_ADDRESS).at
#define w_elements w_matrix(w_ADDRESS).at
#else
#define x_elements x_matrix.at
#define w_elements w_matrix.at
#endif

void multiply_tile() {
    const uint x_start = (x_START + locate_row(0).base + FIRST_CHANNEL) & ~7u;
    const uint w_start = (w_START + locate_column(0)) & ~7u;
    prepare_results();
    prepare_loop();

    // Tiles that lie wholly inside both operands need no clamping, which makes their loads much faster.
    uint chunk = 0;
    if (first_row + TILE_M <= M && first_col + TILE_N <= N) {
        const uint whole_chunks = min(CHUNKS, (CHANNELS - min(FIRST_K, CHANNELS)) / TILE_K);
        [[dont_unroll]] for (; chunk + PREFETCH <= whole_chunks; chunk += PREFETCH) {
            ADD_CHUNKS(gl_CooperativeMatrixClampModeUndefinedNV, chunk, PREFETCH)
        }
    }
    [[dont_unroll]] for (; chunk < CHUNKS; chunk++) ADD_CHUNKS(gl_CooperativeMatrixClampModeConstantNV, chunk, 1)
    deliver_results();
}
