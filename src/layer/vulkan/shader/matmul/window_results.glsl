// Takes the place of matmul/bands.glsl for a patch: the convolution's own steps run on its sums in shared memory, and
// the window then slides over them. An invocation keeps to one quad of channels throughout.

#define EPILOGUE inner
#include "lib/steps.glsl"

const uint kRowsAtOnce = THREADS / kQuadsPerRow;
const uint kRowsPerThread = CEIL_DIV(TILE_M, kRowsAtOnce);

#define OWN_QUAD (THREAD % kQuadsPerRow)
#define FIRST_SLOT (THREAD / kQuadsPerRow)
#define OWN_COL (FIRST_OUTPUT + min(first_col + 4 * OWN_QUAD, (N - 1) & ~3u))
#define COL_LIMIT (FIRST_OUTPUT + N)

inner_Sides inner_sides[kRowsPerThread];

#if THEN_DEPTHWISE
#define TENSOR taps_TRAITS
#include "lib/tensor.glsl"
const uint kTapCount = THEN_WINDOW.x * THEN_WINDOW.y;
const uint kTapsPerThread = CEIL_DIV(kTapCount, kRowsAtOnce);
shared vec4 tap_weights[kTapCount * kQuadsPerRow];
vec4 fetched_taps[kTapsPerThread];
#endif

// False past the end of the block or of the output.
bool locate_output(uint slot, out ivec2 point, out uint row) {
    const uint x = TAKE_DIGIT(slot, BLOCK_X);
    const ivec2 wanted = first_output + ivec2(x, slot);
    point = min(wanted, ivec2(RESULT_X, RESULT_Y) - 1);
    row = (patch_item * RESULT_Y + point.y) * RESULT_X + point.x;
    return point == wanted && first_col + 4 * OWN_QUAD < N;
}

Sides first_sides;

void prepare_results() {
    [[unroll]] for (uint i = 0; i < kRowsPerThread; i++) {
        inner_sides[i] = inner_load_sides(row_in_slot(FIRST_SLOT + i * kRowsAtOnce), OWN_COL, COL_LIMIT);
    }
#if THEN_DEPTHWISE
    [[unroll]] for (uint i = 0; i < kTapsPerThread; i++) {
        fetched_taps[i] = taps_load(taps_tap(min(FIRST_SLOT + i * kRowsAtOnce, kTapCount - 1)), OWN_COL, COL_LIMIT);
    }
#endif
    ivec2 point;
    uint row;
    locate_output(FIRST_SLOT, point, row);
    first_sides = load_sides(row, OWN_COL, COL_LIMIT);
}

vec4 window_at(ivec2 point) {
    const vec4 kNothing = vec4(THEN_MAX != 0 ? -kLargest : 0);
    const ivec2 first = point * THEN_STRIDE - THEN_PAD - patch_corner;
    vec4 result = kNothing;
    WINDOW_LOOP for (int y = 0; y < THEN_WINDOW.y; y++) {
        WINDOW_LOOP for (int x = 0; x < THEN_WINDOW.x; x++) {
            const uvec2 at = uvec2(first + ivec2(x, y));
            vec4 value = kNothing;
            if (all(lessThan(at, uvec2(PATCH_SIZE)))) value = SPILLED((at.y * PATCH_X_VALUE + at.x) * kBandPitch + OWN_QUAD);
#if THEN_DEPTHWISE
            result = fma(value, tap_weights[(y * THEN_WINDOW.x + x) * kQuadsPerRow + OWN_QUAD], result);
#else
            result = THEN_MAX != 0 ? max(result, value) : result + value;
#endif
        }
    }
    return THEN_DEPTHWISE + THEN_MAX != 0 ? result : result / float(THEN_WINDOW.x * THEN_WINDOW.y);
}

void deliver_results() {
    if (!kSharedIsFree) barrier();
    spill_band(0);
    barrier();
    [[unroll]] for (uint i = 0; i < kRowsPerThread; i++) {
        const uint slot = FIRST_SLOT + i * kRowsAtOnce;
        if (slot >= USED_SLOTS) break;
        const vec4 value = inner_apply(band_sums(slot * kQuadsPerRow + OWN_QUAD), inner_sides[i]);
        tiles[slot * kBandPitch + OWN_QUAD] = floatBitsToUint(value);
    }
#if THEN_DEPTHWISE
    [[unroll]] for (uint i = 0; i < kTapsPerThread; i++) {
        if (THREAD + i * THREADS < kTapCount * kQuadsPerRow) tap_weights[THREAD + i * THREADS] = fetched_taps[i];
    }
#endif
    barrier();

    Sides sides = first_sides;
    [[dont_unroll]] for (uint slot = FIRST_SLOT; slot < BLOCK_X_VALUE * BLOCK_Y; slot += kRowsAtOnce) {
        ivec2 point;
        uint row;
        if (!locate_output(slot, point, row)) continue;
        if (slot != FIRST_SLOT) sides = load_sides(row, OWN_COL, COL_LIMIT);
        finish(row, OWN_COL, COL_LIMIT, window_at(point), sides);
    }
}
