// Takes the sums from shared memory to the results, band by band.

const uint kBandQuads = kTileQuads / BANDS;
const uint kQuadsPerThread = CEIL_DIV(kBandQuads, THREADS);

// A small tile's time is mostly latency, so its side tensors are loaded while the products are being worked out.
#define EARLY_SIDES (SPLITS == 1 && BANDS == 1 && TILE_M * TILE_N <= 16 * THREADS)
#if EARLY_SIDES
Sides early_sides[kQuadsPerThread];
#endif

void prepare_results() {
#if EARLY_SIDES
    [[unroll]] for (uint i = 0; i < kQuadsPerThread; i++) early_sides[i] = sides_of(THREAD + i * THREADS);
#endif
}

void deliver_results() {
    [[unroll]] for (uint band = 0; band < BANDS; band++) {
        barrier();
        spill_band(band);
        barrier();
#if EARLY_SIDES
        [[unroll]] for (uint i = 0; i < kQuadsPerThread; i++) {
            const uint quad = THREAD + i * THREADS;
            if (quad < kBandQuads) finish_quad(quad, band_sums(quad), early_sides[i]);
        }
#else
        [[dont_unroll]] for (uint quad = THREAD; quad < kBandQuads; quad += THREADS) {
            deliver(band * kBandQuads + quad, band_sums(quad));
        }
#endif
    }
}
