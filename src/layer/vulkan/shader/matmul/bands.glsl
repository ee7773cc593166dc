// Takes the sums from shared memory to the results, band by band.

const uint kBandQuads = kBandRows * kQuadsPerRow;
const uint kQuadsPerThread = CEIL_DIV(kBandQuads, THREADS);
// So many quads load their side tensors together, which overlaps the waits.
const uint kBurst = UNROLLED != 0 ? min(kQuadsPerThread, 4) : 1;

// A small tile's time is mostly latency, so its side tensors are loaded while the products are being worked out.
const bool kEarlySides = SPLITS == 1 && BANDS == 1 && kQuadsPerThread == kBurst;

const bool kKeepsToAColumn = THREADS % kQuadsPerRow == 0;

Sides column_sides;
Sides burst_sides[kBurst];

void load_burst_sides(uint first, uint i) {
    const uint quad = first + i * THREADS;
    if (SPLITS == 1) burst_sides[i] = kKeepsToAColumn ? with_row_sides(column_sides, quad) : sides_of(quad);
}

void prepare_results() {
    if (SPLITS == 1 && kKeepsToAColumn) column_sides = column_sides_of(THREAD);
    if (kEarlySides) REPEAT(kBurst, load_burst_sides(THREAD, i))
}

void deliver_of_burst(uint band, uint first, uint i) {
    const uint quad = first + i * THREADS;
    if (kBandQuads % (kBurst * THREADS) != 0 && quad >= kBandQuads) return;
    if (BANDS * kBandRows > TILE_M && band * kBandQuads + quad >= kTileQuads) return;
    deliver(band * kBandQuads + quad, band_sums(quad), burst_sides[i]);
}

void deliver_band(uint band) {
    if (band > 0 || !kSharedIsFree) barrier();
    spill_band(band);
    barrier();
    [[dont_unroll]] for (uint burst = 0; burst < CEIL_DIV(kQuadsPerThread, kBurst); burst++) {
        const uint first = THREAD + burst * kBurst * THREADS;
        if (!kEarlySides) REPEAT(kBurst, load_burst_sides(band * kBandQuads + first, i))
        REPEAT(kBurst, deliver_of_burst(band, first, i))
    }
}

void deliver_results() {
    [[dont_unroll]] for (uint band = 0; band < BANDS; band++) deliver_band(band);
}
