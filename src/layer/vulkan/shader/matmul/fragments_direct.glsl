// The `fragments` loop with x too loaded straight into registers, so that subgroups only meet at the end.

#include "matmul/spill.glsl"

#include "matmul/fragments.glsl"
#include "matmul/delivery.glsl"

Row rows[kGroups];
uvec4 pixels[PREFETCH][kGroups];

void fetch_pixels(uint chunk, uint slot) {
    const uint k = FIRST_K + chunk * TILE_K + PART_K * 32 + LANE_T * UNIT;
    [[unroll]] for (uint i = 0; i < kGroups; i++) pixels[slot][i] = x_unit(rows[i], k);
}

void add_chunk(uint chunk, uint slot) {
    if (CHUNKS % PREFETCH != 0 && chunk >= CHUNKS) return;
    const bool more = chunk + PREFETCH < CHUNKS;
    add_units(slot, pixels[slot], more);
    if (more) fetch_pixels(chunk + PREFETCH, slot);
}

void multiply_tile() {
    prepare_loop();
    [[unroll]] for (uint i = 0; i < kGroups; i++) rows[i] = locate_row(row_in_slot(ROW_OF(i) + LANE_G));
    REPEAT(PREFETCH, fetch_pixels(i, i))
    prepare_results();
    [[dont_unroll]] for (uint first = 0; first < CHUNKS; first += PREFETCH) REPEAT(PREFETCH, add_chunk(first + i, i))
    deliver_results();
}
