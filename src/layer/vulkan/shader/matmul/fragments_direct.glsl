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

void add_chunk(uint chunk, uint slot, bool more) {
    add_units(slot, pixels[slot], more);
    if (more) fetch_pixels(chunk + PREFETCH, slot);
}

void multiply_tile() {
    fetch_x();
    prepare_loop();
    prepare_x();
    [[unroll]] for (uint i = 0; i < kGroups; i++) rows[i] = locate_row(row_in_slot(ROW_OF(i) + LANE_G));
    REPEAT(PREFETCH, fetch_pixels(i, i))
    prepare_results();

    // The last chunks stand apart, since a fetch under a condition makes the compiler wait for it at once.
    const uint kLooped = (CHUNKS / PREFETCH - 1) * PREFETCH, kLeftOver = CHUNKS % PREFETCH;
    [[dont_unroll]] for (uint first = 0; first < kLooped; first += PREFETCH) REPEAT(PREFETCH, add_chunk(first + i, i, true))
    REPEAT(PREFETCH, add_chunk(kLooped + i, i, i < kLeftOver))
    if (kLeftOver > 0) REPEAT(kLeftOver, add_chunk(0, i, false))
    deliver_results();
}
