// The frame of the loops that work from shared memory. The workgroup gathers a chunk of TILE_K of both operands
// through the loader, PREFETCH chunks ahead in registers, and the loop adds up its products.

const uint kUnits = TILE_K / UNIT;
const uint kPitch = kUnits + 1;  // odd, so that the rows of a column fall in different banks
const uint kStageSize = (TILE_M + TILE_N) * kPitch;  // x's rows and then w's

#include "matmul/spill.glsl"

#if LOOP_COOPMAT2
#include "matmul/coopmat2.glsl"
#elif LOOP_SHARED
#include "matmul/shared.glsl"
#else
#include "matmul/khr.glsl"
#endif
#ifdef THEN_WINDOW
#include "matmul/window_results.glsl"
#else
#include "matmul/bands.glsl"
#endif

const uint kRowsPerLoad = THREADS / kUnits;
const uint kXLoads = CEIL_DIV(TILE_M, kRowsPerLoad);
const uint kWLoads = CEIL_DIV(TILE_N, kRowsPerLoad);

#define SLOT(i) (THREAD / kUnits + i * kRowsPerLoad)
#define HAS_SLOT(i, count) (count % kRowsPerLoad == 0 || SLOT(i) < count)

Row rows[kXLoads];
uint columns[kWLoads];

struct Chunk {
    uvec4 x[kXLoads];
    uvec4 w[kWLoads];
};

void fetch(uint number, inout Chunk chunk) {
    const uint k = FIRST_K + number * TILE_K + THREAD % kUnits * UNIT;
    [[unroll]] for (uint i = 0; i < kWLoads; i++) {
        if (HAS_SLOT(i, TILE_N)) chunk.w[i] = w_unit(columns[i], k);
    }
    [[unroll]] for (uint i = 0; i < kXLoads; i++) {
        if (HAS_SLOT(i, TILE_M)) chunk.x[i] = x_unit(rows[i], k);
    }
}

void put(Chunk chunk, uint stage) {
    const uint at = stage + THREAD % kUnits;
    [[unroll]] for (uint i = 0; i < kWLoads; i++) {
        if (HAS_SLOT(i, TILE_N)) tiles[at + (TILE_M + SLOT(i)) * kPitch] = chunk.w[i];
    }
    [[unroll]] for (uint i = 0; i < kXLoads; i++) {
        if (HAS_SLOT(i, TILE_M)) tiles[at + SLOT(i) * kPitch] = chunk.x[i];
    }
}

void multiply_tile() {
    [[unroll]] for (uint i = 0; i < kWLoads; i++) columns[i] = locate_column(first_col + column_in_slot(SLOT(i)));
    [[unroll]] for (uint i = 0; i < kXLoads; i++) rows[i] = locate_row(row_in_slot(SLOT(i)));

    Chunk pending[PREFETCH];
    [[unroll]] for (uint i = 0; i < PREFETCH; i++) fetch(i, pending[i]);
    prepare_results();
    clear_sums();

    [[dont_unroll]] for (uint first = 0; first < CHUNKS; first += PREFETCH) {
        [[unroll]] for (uint i = 0; i < PREFETCH; i++) {
            const uint number = first + i;
            if (CHUNKS % PREFETCH != 0 && number >= CHUNKS) break;
            const uint stage = number % STAGES * kStageSize;
            if (STAGES == 1 && number > 0) barrier();
            put(pending[i], stage);
            barrier();
            if (number + PREFETCH < CHUNKS) fetch(number + PREFETCH, pending[i]);
            add_chunk(stage);
        }
    }
    deliver_results();
}
