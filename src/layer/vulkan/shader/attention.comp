#version 450
// Flash attention on subgroup matrices. A problem is one key head with the query heads that share it, whose queries
// are its rows. A workgroup takes TILE_ROWS of them through the keys, TILE_KEYS at a time, with a running softmax.
// Scores pass through shared memory, where LANES invocations share each row.

#include "lib/matrix_extensions.glsl"
#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/lanes.glsl"

#define WITH_PACKED_HALVES
#define TENSOR q_TRAITS
#include "lib/tensor.glsl"
#define TENSOR k_TRAITS
#include "lib/tensor.glsl"
#define TENSOR v_TRAITS
#include "lib/tensor.glsl"
#undef WITH_PACKED_HALVES
#ifdef mask_TRAITS
#define TENSOR mask_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef hidden_first_TRAITS
#define TENSOR hidden_first_TRAITS
#include "lib/tensor.glsl"
#define TENSOR hidden_last_TRAITS
#include "lib/tensor.glsl"
#endif

// Units are 16 bytes. Pitches are odd, so that the rows of a column fall in different banks.
const uint kKeyUnits = KEY_WIDTH / 8;
const uint kValueUnits = VALUE_WIDTH / 8;
const uint kKeyPitch = kKeyUnits | 1;
const uint kValuePitch = kValueUnits | 1;
const uint kScorePitch = max(TILE_KEYS, VALUE_WIDTH) / 4 + 1;
const uint kWeightPitch = TILE_KEYS / 4 + 2;  // in pairs of words
const uint kFactorPitch = MATRIX_N / 4 + 1;

shared uvec4 queries[TILE_ROWS * kKeyPitch];
shared uvec4 keys[TILE_KEYS * kKeyPitch];
shared uvec4 values[TILE_KEYS * kValuePitch];
shared uvec4 scores[TILE_ROWS * kScorePitch];  // in the end, the results
shared uvec2 weights[TILE_ROWS * kWeightPitch];
shared uvec4 factors[TILE_ROWS * kFactorPitch];  // each row's rescaling, repeated across a matrix
#ifdef hidden_first_TRAITS
shared uvec2 fewest_hidden;
#endif

const uint kSubgroups = THREADS / SUBGROUP_SIZE;
const uint kRowMatrices = TILE_ROWS / MATRIX_M;
const uint kScoreMatrices = kRowMatrices * TILE_KEYS / MATRIX_N;
const uint kResultMatrices = kRowMatrices * VALUE_WIDTH / MATRIX_N;
const uint kOwnQuads = TILE_KEYS / (4 * LANES);

// Runs its body for this subgroup's share of `count` matrices: number `i` of its own starts at (`top`, `left`).
#define FOR_OWN_MATRICES(count, body)                                 \
    [[unroll]] for (uint i = 0; i < CEIL_DIV(count, kSubgroups); i++) { \
        const uint matrix = gl_SubgroupID + i * kSubgroups;           \
        const uint top = matrix % kRowMatrices * MATRIX_M;            \
        const uint left = matrix / kRowMatrices * MATRIX_N;           \
        if (count % kSubgroups == 0 || matrix < count) body           \
    }

// Runs its body for this invocation's share of a tile's units: number `i` of its own is `unit` of `line`.
#define FOR_OWN_UNITS(lines, units, body)                                  \
    [[unroll]] for (uint i = 0; i < CEIL_DIV(lines * units, THREADS); i++) { \
        const uint line = (THREAD + i * THREADS) / units;                  \
        const uint unit = (THREAD + i * THREADS) % units;                  \
        if (lines * units % THREADS == 0 || line < lines) body             \
    }

#define OWN_ROW (THREAD / LANES)
#define OWN_QUAD(i) (THREAD % LANES + (i) * LANES)
#define OWN_SCORES(quad) uintBitsToFloat(scores[OWN_ROW * kScorePitch + quad])

uint problem;
uint first_row;
MATRIX_SUMS results[CEIL_DIV(kResultMatrices, kSubgroups)];
float largest = -kLargest;
float total = 0;  // of this invocation's weights

uvec4 fetched_keys[CEIL_DIV(TILE_KEYS * kKeyUnits, THREADS)];
uvec4 fetched_values[CEIL_DIV(TILE_KEYS * kValueUnits, THREADS)];
vec4 fetched_mask[kOwnQuads];

uint query_row(uint line) { return problem * ROWS + min(first_row + line, ROWS - 1); }

// The first key of the first block that any of the workgroup's queries sees, and the end of those that they see.
uvec2 visible_keys() {
#ifdef hidden_first_TRAITS
    if (THREAD == 0) fewest_hidden = uvec2(KEYS);
    barrier();
    if (THREAD < TILE_ROWS) {
        atomicMin(fewest_hidden.x, uint(hidden_first_load1(hidden_first_row(query_row(THREAD)), 0)));
        atomicMin(fewest_hidden.y, uint(hidden_last_load1(hidden_last_row(query_row(THREAD)), 0)));
    }
    barrier();
    return uvec2(fewest_hidden.x / TILE_KEYS * TILE_KEYS, KEYS - fewest_hidden.y);
#else
    return uvec2(0, KEYS);
#endif
}

void fetch(uint first_key) {
    FOR_OWN_UNITS(TILE_KEYS, kKeyUnits, {
        fetched_keys[i] = uvec4(0);
        if (first_key + line < KEYS && 8 * unit < KEY_SIZE) {
            fetched_keys[i] = k_load_8_halves(k_row(problem * KEYS + first_key + line), 8 * unit, KEY_SIZE);
        }
    })
    FOR_OWN_UNITS(TILE_KEYS, kValueUnits, {
        fetched_values[i] = uvec4(0);
        if (first_key + line < KEYS && 8 * unit < VALUE_SIZE) {
            fetched_values[i] = v_load_8_halves(v_row(problem * KEYS + first_key + line), 8 * unit, VALUE_SIZE);
        }
    })
    [[unroll]] for (uint i = 0; i < kOwnQuads; i++) {
        const uint key = first_key + 4 * OWN_QUAD(i);
        fetched_mask[i] = vec4(0);
#ifdef mask_TRAITS
        if (key < KEYS) fetched_mask[i] = mask_load(mask_row(query_row(OWN_ROW)), key, KEYS);
#endif
    }
}

void score() {
    FOR_OWN_MATRICES(kScoreMatrices, {
        MATRIX_SUMS sums = MATRIX_SUMS(0.0);
        [[unroll]] for (uint unit = 0; unit < kKeyUnits; unit += MATRIX_K / 8) {
            MATRIX_A query;
            MATRIX_B key;
            matrix_load(query, queries, top * kKeyPitch + unit, kKeyPitch, ROW_MAJOR);
            matrix_load(key, keys, left * kKeyPitch + unit, kKeyPitch, COLUMN_MAJOR);
            sums = matrix_multiply_add(query, key, sums);
        }
        matrix_store(sums, scores, top * kScorePitch + left / 4, kScorePitch, ROW_MAJOR);
    })
}

void weigh(uint first_key, vec4 mask[kOwnQuads]) {
    vec4 own[kOwnQuads];
    vec4 peak = vec4(largest);
    [[unroll]] for (uint i = 0; i < kOwnQuads; i++) {
        own[i] = OWN_SCORES(OWN_QUAD(i)) * SCALE + mask[i];
        own[i] = mix(vec4(-INFINITY), own[i], lanes_below(first_key + 4 * OWN_QUAD(i), KEYS));
        peak = max(peak, own[i]);
    }
    const float new_largest = combine_lanes(kMax, vec4(max(max(peak.x, peak.y), max(peak.z, peak.w)))).x;
    const float factor = exp(largest - new_largest);
    largest = new_largest;
    total *= factor;
    [[unroll]] for (uint i = 0; i < kOwnQuads; i++) {
        const vec4 weight = exp(own[i] - largest);
        total += dot(weight, vec4(1));
        weights[OWN_ROW * kWeightPitch + OWN_QUAD(i)] = uvec2(packHalf2x16(weight.xy), packHalf2x16(weight.zw));
    }
    for (uint quad = THREAD % LANES; quad < MATRIX_N / 4; quad += LANES) {
        factors[OWN_ROW * kFactorPitch + quad] = floatBitsToUint(vec4(factor));
    }
}

void add_values() {
    FOR_OWN_MATRICES(kResultMatrices, {
        MATRIX_SUMS factor;
        matrix_load(factor, factors, top * kFactorPitch, kFactorPitch, ROW_MAJOR);
        [[unroll]] for (int element = 0; element < factor.length(); element++) results[i][element] *= factor[element];
        [[unroll]] for (uint key = 0; key < TILE_KEYS; key += MATRIX_K) {
            MATRIX_A weight;
            MATRIX_B value;
            matrix_load(weight, weights, top * kWeightPitch + key / 4, kWeightPitch, ROW_MAJOR);
            matrix_load(value, values, key * kValuePitch + left / 8, kValuePitch, ROW_MAJOR);
            results[i] = matrix_multiply_add(weight, value, results[i]);
        }
    })
}

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    problem = WORKGROUP;
    first_row = TAKE_DIGIT(problem, ROW_TILES) * TILE_ROWS;
    const uvec2 visible = visible_keys();
    fetch(visible.x);
    FOR_OWN_UNITS(TILE_ROWS, kKeyUnits, {
        uvec4 query = uvec4(0);
        if (8 * unit < KEY_SIZE) query = q_load_8_halves(q_row(query_row(line)), 8 * unit, KEY_SIZE);
        queries[line * kKeyPitch + unit] = query;
    })
    FOR_OWN_MATRICES(kResultMatrices, { results[i] = MATRIX_SUMS(0.0); })

    [[dont_unroll]] for (uint first_key = visible.x; first_key < visible.y; first_key += TILE_KEYS) {
        FOR_OWN_UNITS(TILE_KEYS, kKeyUnits, { keys[line * kKeyPitch + unit] = fetched_keys[i]; })
        barrier();
        // Only now is the last round done with the values.
        FOR_OWN_UNITS(TILE_KEYS, kValueUnits, { values[line * kValuePitch + unit] = fetched_values[i]; })
        const vec4 mask[kOwnQuads] = fetched_mask;
        fetch(first_key + TILE_KEYS);
        score();
        barrier();
        weigh(first_key, mask);
        barrier();
        add_values();
    }

    FOR_OWN_MATRICES(kResultMatrices, {
        matrix_store(results[i], scores, top * kScorePitch + left / 4, kScorePitch, ROW_MAJOR);
    })
    const float scale = 1 / combine_lanes(kSum, vec4(total)).x;
    barrier();
    if (first_row + OWN_ROW >= ROWS) return;
    for (uint quad = THREAD % LANES; 4 * quad < VALUE_SIZE; quad += LANES) {
        finish(query_row(OWN_ROW), 4 * quad, VALUE_SIZE, OWN_SCORES(quad) * scale);
    }
}
