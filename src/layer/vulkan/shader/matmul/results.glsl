// Takes a tile's sums to the epilogue. A quad is four neighbouring columns, numbered row by row within the tile.
// With SPLITS workgroups sharing a tile's K, each stores its partial sums, and the last to arrive adds them up in a
// fixed order, so no workgroup waits for another and results do not depend on timing.

uint tile_number;
uint split;
uint first_col;

const uint kQuadsPerRow = TILE_N / 4;
const uint kTileQuads = TILE_M * kQuadsPerRow;

#define FIRST_OUTPUT (GROUPED != 0 ? problem * N : 0)
#define FIRST_K (split * CHUNKS * TILE_K)

// The columns of y that a quad at column `col` of the product gives, and their limit.
#if TWO_RESULTS
#define RESULT_COLUMNS(col) col / 2, col / 2 + 2
#else
#define RESULT_COLUMNS(col) col, FIRST_OUTPUT + N
#endif
#ifndef SUM_SCALE
#define SUM_SCALE 1.0
#endif

// False for a quad outside y, which is then given the place of one inside.
bool locate_quad(uint quad, out uint row, out uint col) {
    const uint n = first_col + quad % kQuadsPerRow * 4;
    col = FIRST_OUTPUT + min(n, (N - 1) & ~3u);
    const uint slot = quad / kQuadsPerRow;
    return locate_result(row_in_slot(slot), row) && n < N && (USED_SLOTS == TILE_M || slot < USED_SLOTS);
}

Sides sides_of(uint quad) {
    uint row, col;
    locate_quad(quad, row, col);
    return load_sides(row, RESULT_COLUMNS(col));
}

// The same in two parts, for an invocation whose quads lie one above another.
Sides column_sides_of(uint quad) {
    uint row, col;
    locate_quad(quad, row, col);
    return last_load_column_sides(RESULT_COLUMNS(col));
}

Sides with_row_sides(Sides column_sides, uint quad) {
    uint row, col;
    locate_quad(quad, row, col);
    return last_add_row_sides(column_sides, row, RESULT_COLUMNS(col));
}

void finish_quad(uint quad, vec4 sums, Sides sides) {
    uint row, col;
    if (locate_quad(quad, row, col)) finish(row, RESULT_COLUMNS(col), sums * SUM_SCALE, sides);
}

#if SPLITS == 1

#define deliver finish_quad

#else

#include "lib/partials.glsl"
#define PARTIAL(part, quad) PARTIALS[(tile_number * SPLITS + part) * kTileQuads + quad]

// Only the last to arrive needs the sides.
void deliver(uint quad, vec4 sums, Sides unused) {
    uint row, col;
    if (locate_quad(quad, row, col)) PARTIAL(split, quad) = sums;
}

// So many quads load their parts together.
const uint kOwnQuadCount = CEIL_DIV(kTileQuads, THREADS);
const uint kJoinedAtOnce = UNROLLED != 0 ? min(kOwnQuadCount, clamp(16 / SPLITS, 1, 4)) : 1;
vec4 joined_sums[kJoinedAtOnce];
Sides joined_sides[kJoinedAtOnce];

// The parts of a quad outside y were never written, and their sum is dropped.
void join_quad(uint quad, uint i) {
    quad = min(quad, kTileQuads - 1);
    joined_sides[i] = sides_of(quad);
    joined_sums[i] = vec4(0);
    [[unroll]] for (uint part = 0; part < SPLITS; part++) joined_sums[i] += PARTIAL(part, quad);
}

void finish_joined(uint quad, uint i) {
    if (quad < kTileQuads) finish_quad(quad, joined_sums[i], joined_sides[i]);
}

void combine_splits() {
    if (!arrives_last(tile_number, SPLITS)) return;
    [[dont_unroll]] for (uint first = THREAD; first < kTileQuads; first += kJoinedAtOnce * THREADS) {
        REPEAT(kJoinedAtOnce, join_quad(first + i * THREADS, i))
        REPEAT(kJoinedAtOnce, finish_joined(first + i * THREADS, i))
    }
}

#endif
