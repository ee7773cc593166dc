// The frame of the loops that work from shared memory. The workgroup gathers a chunk of TILE_K of both operands
// through the loader, PREFETCH chunks ahead in registers, and the loop adds up its products.

const uint kUnits = TILE_K / UNIT;
// A row holds its units of every stage, and one more, so that the rows of a column fall in different banks.
// x's rows come first, and then w's.
const uint kPitch = STAGES * kUnits + 1;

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

// Moves a chunk to shared memory, and fetches a later one in its place.
void stage_chunk(uint number, uint stage, inout Chunk chunk) {
    const uint at = stage + THREAD % kUnits;
    [[unroll]] for (uint i = 0; i < kWLoads; i++) {
        if (HAS_SLOT(i, TILE_N)) tiles[at + (TILE_M + SLOT(i)) * kPitch] = chunk.w[i];
    }
    [[unroll]] for (uint i = 0; i < kXLoads; i++) {
        if (HAS_SLOT(i, TILE_M)) tiles[at + SLOT(i) * kPitch] = chunk.x[i];
    }
    if (number + PREFETCH < CHUNKS) fetch(number + PREFETCH, chunk);
}

void multiply_tile() {
    [[unroll]] for (uint i = 0; i < kWLoads; i++) columns[i] = locate_column(first_col + column_in_slot(SLOT(i)));
    [[unroll]] for (uint i = 0; i < kXLoads; i++) rows[i] = locate_row(row_in_slot(SLOT(i)));

    Chunk pending[PREFETCH];
    [[unroll]] for (uint i = 0; i < PREFETCH; i++) fetch(i, pending[i]);
    prepare_results();
    clear_sums();

    stage_chunk(0, 0, pending[0]);
    const uint kUnrolled = max(PREFETCH, STAGES);
    [[dont_unroll]] for (uint first = 0; first < CHUNKS; first += kUnrolled) {
        [[unroll]] for (uint i = 0; i < kUnrolled; i++) {
            if (CHUNKS % kUnrolled != 0 && first + i >= CHUNKS) break;
            const uint stage = i % STAGES * kUnits;
            // With two stages, the next chunk is staged in the shadow of this one's products.
            const uint kStepsBefore = STAGES == 1 ? kSteps : CEIL_DIV(kSteps, 2);
            barrier();
            STEP_LOOP for (uint step = 0; step < kStepsBefore; step++) add_step(stage, step);
            if (first + i + 1 < CHUNKS) {
                if (STAGES == 1) barrier();
                stage_chunk(first + i + 1, (i + 1) % STAGES * kUnits, pending[(i + 1) % PREFETCH]);
            }
            STEP_LOOP for (uint step = kStepsBefore; step < kSteps; step++) add_step(stage, step);
        }
    }
    deliver_results();
}
