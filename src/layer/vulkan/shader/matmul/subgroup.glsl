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
    vec4 sums[kOwnRows];
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
        rows[i] = locate_row(first_row + i * PARTS_M + part_m);
        sums[i] = vec4(0);
    }
    uint columns[4];
    [[unroll]] for (uint j = 0; j < 4; j++) columns[j] = locate_column(first_col + part_n * 4 + j);

    [[dont_unroll]] for (uint chunk = 0; chunk < CHUNKS; chunk++) {
        const uint k = FIRST_K + chunk * TILE_K;
        const Depth x_depth = locate_depth(k + part_n % kUnits * UNIT);
        const Depth w_depth = locate_depth(k + lane_row % kUnits * UNIT);
        vec4 own_x[kOwnRows];
        vec4 own_w[4];
        [[unroll]] for (uint i = 0; i < kOwnRows; i++) own_x[i] = x_quad(rows[i], x_depth);
        [[unroll]] for (uint j = 0; j < 4; j++) own_w[j] = w_quad(columns[j], w_depth);

        STEP_LOOP for (uint unit = 0; unit < kUnits; unit++) {
            vec4 w[4];
            [[unroll]] for (uint j = 0; j < 4; j++) w[j] = shuffle(own_w[j], unit * PARTS_N + part_n);
            [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
                add_products(sums[i], shuffle(own_x[i], lane_row * PARTS_N + unit), w[0], w[1], w[2], w[3]);
            }
        }
    }
    [[unroll]] for (uint i = 0; i < kOwnRows; i++) {
        const uint quad = (i * PARTS_M + part_m) * kQuadsPerRow + part_n;
        deliver(quad, sums[i], sides_of(quad));
    }
}
