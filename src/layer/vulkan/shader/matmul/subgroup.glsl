// The `subgroup` loop, which uses no shared memory. The invocations form PARTS_M rows of PARTS_N, and each has
// kOwnRows rows and one quad of columns. Those of one subgroup load different places along K and trade them.

const uint kOwnRows = TILE_M / PARTS_M;
const uint kSubgroupRows = SUBGROUP_SIZE / PARTS_N;
const uint kUnits = TILE_K / UNIT;  // at most PARTS_N and kSubgroupRows

void multiply_tile() {
    const uint part_n = THREAD % PARTS_N;
    const uint part_m = THREAD / PARTS_N;
    const uint lane_row = part_m % kSubgroupRows;

    Row rows[kOwnRows];
    SumQuad sums[kOwnRows];
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
        rows[i] = locate_row(first_row + i * PARTS_M + part_m);
        sums[i] = SumQuad(0);
    }
    uint columns[4];
    [[unroll]] for (uint j = 0; j < 4; j++) columns[j] = locate_column(first_col + part_n * 4 + j);

    [[dont_unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
        const uint k = FIRST_K + chunk * TILE_K;
        Values own_x[kOwnRows];
        Values own_w[4];
        [[unroll]] for (uint i = 0; i < kOwnRows; i++) own_x[i] = x_values(rows[i], k + part_n % kUnits * UNIT);
        [[unroll]] for (uint j = 0; j < 4; j++) own_w[j] = w_values(columns[j], k + lane_row % kUnits * UNIT);

        STEP_LOOP for (uint unit = 0; unit < kUnits; unit++) {
            Values w[4];
            [[unroll]] for (uint j = 0; j < 4; j++) w[j] = shuffle(own_w[j], unit * PARTS_N + part_n);
            [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
                add_products(sums[i], shuffle(own_x[i], lane_row * PARTS_N + unit), w[0], w[1], w[2], w[3]);
            }
        }
    }
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
        const uint quad = (i * PARTS_M + part_m) * kQuadsPerRow + part_n;
        deliver(quad, vec4(sums[i]), sides_of(quad));
    }
}
