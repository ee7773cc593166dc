#version 450
// Squeeze-and-excitation: the mean over pixels, two small products, and the element-wise steps that use their result.
// Both dispatches give a workgroup INNER quads of channels and one of PARTS runs of pixels. SQUEEZE leaves each
// workgroup's share of the first product; the second dispatch adds those up and does the rest.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/lanes.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#define TENSOR w_TRAITS
#include "lib/tensor.glsl"

const uint kHiddenQuads = CEIL_DIV(HIDDEN, 4);
const uint kSlices = CEIL_DIV(CHANNELS, 4 * INNER);
// Pixels whose loads are in flight together.
const uint kBurst = 4;

#define LANE (THREAD / INNER)
#define LAST_QUAD(count) ((count - 1) & ~3u)

uint item;
uint first_channel;
uint col;
uint first_pixel;
uint end_pixel;

#if SQUEEZE

shared vec4 means[INNER];

void work() {
    const uint kPerThread = CEIL_DIV(HIDDEN, THREADS);
    vec4 weights[kPerThread][INNER];
    [[unroll]] for (uint i = 0; i < kPerThread; i++) {
        [[unroll]] for (uint quad = 0; quad < INNER; quad++) {
            const uint channel = min(first_channel + 4 * quad, LAST_QUAD(CHANNELS));
            weights[i][quad] = w_load_or(w_row(min(THREAD + i * THREADS, HIDDEN - 1)), channel, CHANNELS, 0);
        }
    }

    vec4 sum = vec4(0);
    [[dont_unroll]] for (uint pixel = first_pixel; pixel < end_pixel; pixel += kBurst * LANES) {
        [[unroll]] for (uint i = 0; i < kBurst; i++) {
            const vec4 value = x_load_or(x_row(item * PIXELS + min(pixel + i * LANES, end_pixel - 1)), col, CHANNELS, 0);
            sum += pixel + i * LANES < end_pixel ? value : vec4(0);
        }
    }
    sum = combine_lanes(kSum, sum);
    if (LANE == 0) means[THREAD] = first_channel + 4 * THREAD < CHANNELS ? sum / float(PIXELS) : vec4(0);
    barrier();

    [[unroll]] for (uint i = 0; i < kPerThread; i++) {
        float share = 0;
        [[unroll]] for (uint quad = 0; quad < INNER; quad++) share += dot(means[quad], weights[i][quad]);
        const uint unit = THREAD + i * THREADS;
        if (unit < HIDDEN) finish(WORKGROUP * (4 * kHiddenQuads) + unit, 0, 1, vec4(share));
    }
}

#else

#define EPILOGUE hidden
#include "lib/steps.glsl"
#define EPILOGUE gate
#include "lib/steps.glsl"

const uint kAdders = min(THREADS / kHiddenQuads, 16);
shared vec4 share_sums[kAdders * kHiddenQuads];

void add_shares() {
    if (THREAD >= kAdders * kHiddenQuads) return;
    vec4 sum = vec4(0);
    [[dont_unroll]] for (uint share = THREAD / kHiddenQuads; share < SHARES; share += kBurst * kAdders) {
        [[unroll]] for (uint i = 0; i < kBurst; i++) {
            const uint row = item * SHARES + min(share + i * kAdders, SHARES - 1);
            const vec4 value = x_load_or(x_row(row), 4 * (THREAD % kHiddenQuads), HIDDEN, 0);
            sum += share + i * kAdders < SHARES ? value : vec4(0);
        }
    }
    share_sums[THREAD] = sum;
}

void load_burst(uint pixel, out Sides sides[kBurst]) {
    [[unroll]] for (uint i = 0; i < kBurst; i++) {
        sides[i] = load_sides(item * PIXELS + min(pixel + i * LANES, PIXELS - 1), col, CHANNELS);
    }
}

void work() {
    // Everything is asked for before anything is waited for.
    const uint kPerLane = CEIL_DIV(kHiddenQuads, LANES);
    vec4 weights[kPerLane][4];
    hidden_Sides hidden_sides[kPerLane];
    [[unroll]] for (uint i = 0; i < kPerLane; i++) {
        const uint unit = 4 * min(LANE + i * LANES, kHiddenQuads - 1);
        hidden_sides[i] = hidden_load_sides(item, unit, HIDDEN);
        [[unroll]] for (uint j = 0; j < 4; j++) weights[i][j] = w_load(w_row(min(unit + j, HIDDEN - 1)), col, CHANNELS);
    }
    const gate_Sides gate_sides = gate_load_sides(item, col, CHANNELS);
    Sides sides[kBurst];
    load_burst(first_pixel, sides);
    add_shares();
    barrier();

    vec4 sum = vec4(0);
    [[unroll]] for (uint i = 0; i < kPerLane; i++) {
        const uint quad = LANE + i * LANES;
        if (quad >= kHiddenQuads) break;
        vec4 units = vec4(0);
        [[unroll]] for (uint adder = 0; adder < kAdders; adder++) units += share_sums[adder * kHiddenQuads + quad];
        units = mix(vec4(0), hidden_apply(units, hidden_sides[i]), lanes_below(4 * quad, HIDDEN));
        [[unroll]] for (uint j = 0; j < 4; j++) sum += units[j] * weights[i][j];
    }
    const vec4 gate = gate_apply(combine_lanes(kSum, sum), gate_sides);

    if (first_channel + 4 * (THREAD % INNER) >= CHANNELS) return;
    [[dont_unroll]] for (uint pixel = first_pixel; pixel < end_pixel; pixel += kBurst * LANES) {
        if (pixel != first_pixel) load_burst(pixel, sides);
        [[unroll]] for (uint i = 0; i < kBurst; i++) {
            if (pixel + i * LANES < end_pixel) finish(item * PIXELS + pixel + i * LANES, col, CHANNELS, gate, sides[i]);
        }
    }
}

#endif

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    item = WORKGROUP / kSlices;
    const uint part = TAKE_DIGIT(item, PARTS);
    first_channel = WORKGROUP % kSlices * (4 * INNER);
    col = min(first_channel + 4 * (THREAD % INNER), LAST_QUAD(CHANNELS));
    first_pixel = part * PART_PIXELS + LANE;
    end_pixel = min((part + 1) * PART_PIXELS, PIXELS);
    work();
}
