// The matrix-vector loop, for a few rows. PARTS_K invocations share the K of one quad of columns, so that the weights
// are read once, in long runs.

#define LANES PARTS_K
#define INNER 1
#include "lib/lanes.glsl"

const uint kUnitsPerLane = TILE_K / (PARTS_K * UNIT);

void multiply_tile() {
    fetch_x();
    prepare_x();
    const uint lane = THREAD % PARTS_K;
    const uint quad = THREAD / PARTS_K;

    Row rows[TILE_M];
    SumQuad own_sums[TILE_M];
    [[unroll]] for (uint i = 0; i < TILE_M; i++) {
        rows[i] = locate_row(first_row + i);
        own_sums[i] = SumQuad(0);
    }
    uint columns[4];
    [[unroll]] for (uint j = 0; j < 4; j++) columns[j] = locate_column(first_col + quad * 4 + j);
    const Sides first_sides = sides_of(quad);

    [[dont_unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
        // A chunk's loads all start before the first of them is used.
        Values w[kUnitsPerLane][4];
        Values x[kUnitsPerLane][TILE_M];
        [[unroll]] for (uint unit = 0; unit < kUnitsPerLane; unit++) {
            const uint k = FIRST_K + chunk * TILE_K + (unit * PARTS_K + lane) * UNIT;
            [[unroll]] for (uint j = 0; j < 4; j++) w[unit][j] = w_values(columns[j], k);
            [[unroll]] for (uint i = 0; i < TILE_M; i++) x[unit][i] = x_values(rows[i], k);
        }
        [[unroll]] for (uint unit = 0; unit < kUnitsPerLane; unit++) {
            [[unroll]] for (uint i = 0; i < TILE_M; i++) {
                add_products(own_sums[i], x[unit][i], w[unit][0], w[unit][1], w[unit][2], w[unit][3]);
            }
        }
    }

    vec4 sums[TILE_M];
    [[unroll]] for (uint i = 0; i < TILE_M; i++) sums[i] = combine_lanes(kSum, vec4(own_sums[i]));
    if (lane != 0) return;
    deliver(quad, sums[0], first_sides);
    [[unroll]] for (uint i = 1; i < TILE_M; i++) deliver(i * kQuadsPerRow + quad, sums[i], sides_of(i * kQuadsPerRow + quad));
}
