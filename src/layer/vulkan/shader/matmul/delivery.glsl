// Gives a loop's frame `prepare_results` and `deliver_results`. The loop provides `spill_row`, which stores one of the
// kPartRows rows of sums that each of its parts has.

#if DIRECT_LOADS && LOOP_FRAGMENTS
const bool kSharedIsFree = true;
#else
const bool kSharedIsFree = false;  // until every invocation has left the loop
#endif

#if !LOOP_COOPMAT2
// Every row is visited, so that each has a fixed index and the sums can stay in registers.
void spill_band(uint band) {
    const uint kRowsInBand = CEIL_DIV(kPartRows, BANDS);
    [[unroll]] for (uint i = 0; i < kPartRows; i++) {
        if (BANDS == 1 || i / kRowsInBand == band) spill_row(i, i % kRowsInBand);
    }
}
#endif

#ifdef THEN_WINDOW
#include "matmul/window_results.glsl"
#elif LOOP_FRAGMENTS && PARTS_K == 1
#include "matmul/own_results.glsl"
#else
#include "matmul/bands.glsl"
#endif
