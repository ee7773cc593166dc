// Takes the place of matmul/bands.glsl in the `fragments` loop when K is not shared within the workgroup: each lane
// finishes the quads that it holds, with no barrier.

#if TILE_M / (8 * PARTS_M) > 16
#error a part has too many rows for the repeats below
#endif

const uint kBlocks = kMatrices / 2;
#define OWN_QUAD(block, group, e) (OWN_SLOT(group, e) * kQuadsPerRow + OWN_QUAD_IN_ROW(block))

// The sides of so many groups are loaded together, which overlaps the waits.
const uint kBurst = min(kGroups, 4);

Sides column_sides[kBlocks];
Sides burst_sides[kBurst][2];

// The largest tiles have no register to spare during their loop.
const bool kEarlySides = kGroups * kMatrices <= 28;

void load_column_sides() {
    if (SPLITS == 1) REPEAT(kBlocks, column_sides[i % kBlocks] = column_sides_of(OWN_QUAD_IN_ROW(i)))
}

void prepare_results() {
    if (kEarlySides) load_column_sides();
}

void load_group_sides(uint block, uint group) {
    if (SPLITS == 1) REPEAT(2, burst_sides[group % kBurst][i % 2] = with_row_sides(column_sides[block], OWN_QUAD(block, group, i)))
}

void deliver_quad(uint block, uint group, uint e) {
    deliver(OWN_QUAD(block, group, e), vec4(OWN_SUMS(block, group, e)), burst_sides[group % kBurst][e]);
}

void deliver_group(uint block, uint group) { REPEAT(2, deliver_quad(block, group, i)) }

void deliver_burst(uint block, uint first) {
    REPEAT(kBurst, if (first + i < kGroups) load_group_sides(block, first + i))
    REPEAT(kBurst, if (first + i < kGroups) deliver_group(block, first + i))
}

void deliver_block(uint block) { REPEAT(CEIL_DIV(kGroups, kBurst), deliver_burst(block, i * kBurst)) }

void deliver_results() {
    if (!kEarlySides) load_column_sides();
    REPEAT(kBlocks, deliver_block(i))
}
