// `x` as the one row of `raw`, divided by its root mean square and multiplied by `scale`. Each workgroup makes it in
// shared memory, which is sooner done than a step of its own, while its first weights are on their way.

#define TENSOR raw_TRAITS
#include "lib/tensor.glsl"
#define TENSOR scale_TRAITS
#include "lib/tensor.glsl"

const uint kRowQuads = CHANNELS / 4;
const uint kOwnRowQuads = CEIL_DIV(kRowQuads, THREADS);
const uint kAdders = 16;

shared float own_energies[THREADS];
shared float added_energies[kAdders];
vec4 raw_quads_held[kOwnRowQuads], scale_quads_held[kOwnRowQuads];

#define x_row(i) 0
#if HALF_OPERANDS
shared uvec2 normalized[kRowQuads];
#define x_load_4_halves(base, col, limit) normalized[(col) / 4]
#define x_load_8_halves(base, col, limit) uvec4(normalized[(col) / 8 * 2], normalized[(col) / 8 * 2 + 1])
#else
shared vec4 normalized[kRowQuads];
#define x_load_or(base, col, limit, filler) normalized[(col) / 4]
#endif

void fetch_x() {
    [[unroll]] for (uint i = 0; i < kOwnRowQuads; i++) {
        const uint col = 4 * min(THREAD + i * THREADS, kRowQuads - 1);
        raw_quads_held[i] = raw_load(0, col, CHANNELS);
        scale_quads_held[i] = scale_load(0, col, CHANNELS);
    }
}

float mean_square() {
    float sum = 0;
    [[unroll]] for (uint i = 0; i < kOwnRowQuads; i++) {
        if (THREAD + i * THREADS < kRowQuads) sum += dot(raw_quads_held[i], raw_quads_held[i]);
    }
    own_energies[THREAD] = sum;
    barrier();
    if (THREAD < kAdders) {
        [[unroll]] for (uint i = kAdders; i < THREADS; i += kAdders) sum += own_energies[THREAD + i];
        added_energies[THREAD] = sum;
    }
    barrier();
    sum = 0;
    [[unroll]] for (uint i = 0; i < kAdders; i++) sum += added_energies[i];
    return sum / CHANNELS;
}

void prepare_x() {
    const float factor = inversesqrt(mean_square() + EPSILON);
    [[unroll]] for (uint i = 0; i < kOwnRowQuads; i++) {
        const uint quad = THREAD + i * THREADS;
        if (quad >= kRowQuads) continue;
        const vec4 value = raw_quads_held[i] * factor * scale_quads_held[i];
#if HALF_OPERANDS
        check_half_range(value, kOperandFlag);
        normalized[quad] = uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw));
#else
        normalized[quad] = value;
#endif
    }
    barrier();
}
