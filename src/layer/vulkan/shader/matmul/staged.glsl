// The frame of the loops that work from shared memory. The workgroup gathers a chunk of TILE_K of the operands
// through the loader, kAhead chunks ahead in registers, and the loop adds up its products.

// A row holds its units of every stage, and some more, so that the rows that are read together fall in different
// banks. x's rows come first, and then w's.
const uint kUnits = TILE_K / UNIT;
const uint kPitch = STAGES * kUnits + ROW_PADDING;

#include "matmul/spill.glsl"

#if LOOP_COOPMAT2
#include "matmul/coopmat2.glsl"
#elif LOOP_SHARED
#include "matmul/shared.glsl"
#elif LOOP_FRAGMENTS
#include "matmul/fragments.glsl"
void add_step(uint stage, uint step) {
    const uint at = stage + (step * PARTS_K + PART_K) * 4 + LANE_T;
    uvec4 x[kGroups];
    [[unroll]] for (uint i = 0; i < kGroups; i++) x[i] = tiles[at + (ROW_OF(i) + LANE_G) * kPitch];
    add_units(step % PREFETCH, x, true);
}
#else
#include "matmul/khr.glsl"
#endif
#include "matmul/delivery.glsl"

// The `fragments` loop fetches its own weights, and PREFETCH is about those.
#if LOOP_FRAGMENTS
#define STAGES_W 0
#else
#define STAGES_W 1
#endif

const uint kRowsPerLoad = THREADS / kUnits;
#define SLOT(i) (THREAD / kUnits + i * kRowsPerLoad)
#define HAS_SLOT(i, count) (count % kRowsPerLoad == 0 || SLOT(i) < count)
#define FOR_OWN_SLOTS(count, statement) \
    [[unroll]] for (uint i = 0; i < CEIL_DIV(count, kRowsPerLoad); i++) if (HAS_SLOT(i, count)) statement

#if STAGES_W
#define EXISTS(chunk, later) (chunk + later < CHUNKS)
const uint kAhead = PREFETCH;
uint columns[CEIL_DIV(TILE_N, kRowsPerLoad)];
uvec4 pending_w[kAhead][CEIL_DIV(TILE_N, kRowsPerLoad)];
#else
// Its loops are long, and run faster without branches, so the last chunk is fetched again.
#define EXISTS(chunk, later) (later < CHUNKS)
const uint kAhead = 1;
#endif
Row rows[CEIL_DIV(TILE_M, kRowsPerLoad)];
uvec4 pending_x[kAhead][CEIL_DIV(TILE_M, kRowsPerLoad)];

void fetch(uint chunk, uint place) {
    const uint k = FIRST_K + chunk * TILE_K + THREAD % kUnits * UNIT;
#if STAGES_W
    FOR_OWN_SLOTS(TILE_N, pending_w[place][i] = w_unit(columns[i], k));
#endif
    FOR_OWN_SLOTS(TILE_M, pending_x[place][i] = x_unit(rows[i], k));
}

// Moves a chunk to shared memory, and fetches a later one in its place.
void stage_chunk(uint chunk, uint place) {
    const uint at = chunk % STAGES * kUnits + THREAD % kUnits;
#if STAGES_W
    FOR_OWN_SLOTS(TILE_N, tiles[at + (TILE_M + SLOT(i)) * kPitch] = pending_w[place][i]);
#endif
    FOR_OWN_SLOTS(TILE_M, tiles[at + SLOT(i) * kPitch] = pending_x[place][i]);
    if (EXISTS(chunk, kAhead)) fetch(min(chunk + kAhead, CHUNKS - 1), place);
}

void add_steps(uint chunk, uint first, uint count) {
#if LOOP_FRAGMENTS
    if (count > 0) REPEAT(count, add_step(chunk % STAGES * kUnits, first + i))
#else
    STEP_LOOP for (uint i = 0; i < count; i++) add_step(chunk % STAGES * kUnits, first + i);
#endif
}

void add_chunk(uint chunk, uint place) {
    if (CHUNKS % kAhead != 0 && chunk >= CHUNKS) return;
    // With two stages, the next chunk is staged in the shadow of this one's products. Between two long steps of
    // `fragments` that would cost a fifth of the speed.
    const uint kStepsBefore = STAGES == 1 ? kSteps : STAGES_W == 0 && kSteps <= 2 ? 0 : CEIL_DIV(kSteps, 2);
    barrier();
    add_steps(chunk, 0, kStepsBefore);
    if (EXISTS(chunk, 1)) {
        if (STAGES == 1) barrier();
        stage_chunk(chunk + 1, (place + 1) % kAhead);
    }
    add_steps(chunk, kStepsBefore, kSteps - kStepsBefore);
}

void multiply_tile() {
#if STAGES_W
    FOR_OWN_SLOTS(TILE_N, columns[i] = locate_column(first_col + column_in_slot(SLOT(i))));
#endif
    FOR_OWN_SLOTS(TILE_M, rows[i] = locate_row(row_in_slot(SLOT(i))));
    REPEAT(kAhead, fetch(min(i, CHUNKS - 1), i))
    prepare_loop();
    prepare_results();

    stage_chunk(0, 0);
    [[dont_unroll]] for (uint first = 0; first < CHUNKS; first += kAhead) REPEAT(kAhead, add_chunk(first + i, i))
    deliver_results();
}
