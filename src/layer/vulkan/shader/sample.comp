#version 450
// Interpolates an input of AXES spatial axes at given points, or combines a lattice of such samples. PARTS
// invocations may take turns at a large lattice, and each then gives a row of its own.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/items.glsl"
#include "lib/taps.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#define TENSOR points_TRAITS
#include "lib/tensor.glsl"

// op::Sample's enumerations.
const int kZero = 0;
const int kNarrowClamp = 2;
const int kMirrorCentre = 3;
const int kMirrorEdge = 4;
const int kNone = 0;
const int kMean = 1;
const int kMax = 2;

// Far outside any input, and still exact in an integer.
const float kFarthest = 16777216;

ivec3 source_index(ivec3 index, ivec3 extent) {
    if (BORDER != kMirrorCentre && BORDER != kMirrorEdge) return clamp(index, ivec3(0), extent - 1);
    const int repeated = BORDER == kMirrorEdge ? 1 : 0;
    const ivec3 period = max(2 * (extent - 1 + repeated), 1);
    const ivec3 phase = max(index, -index - repeated) % period;
    return min(phase, period - repeated - phase);
}

void sample_at(uint item, vec3 point, uint col, out vec4 sums[QUADS_EACH]) {
    FOR_OWN_QUADS sums[q] = vec4(0);
    const ivec3 extent = ivec3(INPUT_X, INPUT_Y, INPUT_Z);
    precise vec3 position = point * vec3(SCALE_X, SCALE_Y, SCALE_Z) + vec3(SHIFT_X, SHIFT_Y, SHIFT_Z);
    position = mix(vec3(-kFarthest), min(position, kFarthest), greaterThan(position, vec3(-kFarthest)));
    if (BORDER == kNarrowClamp && position != clamp(position, vec3(-1), vec3(extent))) return;
    if (TAPS == 1) position += 0.5;

    const ivec3 taps = ivec3(TAPS, AXES > 1 ? TAPS : 1, AXES > 2 ? TAPS : 1);
    const ivec3 first = ivec3(floor(position)) - (taps - 1) / 2;
    const vec4 weights_x = tap_weights(fract(position.x));
    const vec4 weights_y = AXES > 1 ? tap_weights(fract(position.y)) : vec4(1);
    const vec4 weights_z = AXES > 2 ? tap_weights(fract(position.z)) : vec4(1);
    for (int k = 0; k < taps.z; k++) {
        for (int j = 0; j < taps.y; j++) {
            [[unroll]] for (int i = 0; i < taps.x; i++) {
                const ivec3 index = first + ivec3(i, j, k);
                const uvec3 at = uvec3(source_index(index, extent));
                const uint base = x_item(item) + x_z(at.z) + x_y(at.y) + x_x(at.x);
                const float weight = weights_x[i] * weights_y[j] * weights_z[k];
                FOR_OWN_QUADS {
                    const vec4 value = x_load(base, COL_OF_QUAD(col, q), COLS);
                    if (BORDER != kZero || ivec3(at) == index) sums[q] += weight * value;
                }
            }
        }
    }
}

void main() {
    uint row, col;
    if (!claim_item(row, col)) return;
    uint point = row;
    const uint part = TAKE_DIGIT(point, PARTS);
    const uint item = POINTS_DIVIDE(point);

    vec3 start = vec3(0);
    vec3 step = vec3(0);
    uvec3 count = uvec3(1);
    [[unroll]] for (uint i = 0; i < AXES; i++) {
        const uint number = (AXES - 1 - i) * (COMBINE == kNone ? 1 : 3);
        start[i] = points_load1(points_row(point), number);
        if (COMBINE != kNone) {
            step[i] = points_load1(points_row(point), number + 1);
            const float wanted = points_load1(points_row(point), number + 2);
            count[i] = wanted > 0 ? uint(min(wanted, MAX_COUNT)) : 0;
        }
    }

    const uint total = count.x * count.y * count.z;
    vec4 results[QUADS_EACH], values[QUADS_EACH];
    FOR_OWN_QUADS results[q] = vec4(0);
    // For a maximum, a part with no sample of its own repeats the last.
    const uint first = COMBINE == kMax ? min(part, total - 1) : part;
    for (uint i = first; i < total; i += PARTS_VALUE) {
        const uint line = AXES > 1 ? i / count.x : 0, plane = AXES > 2 ? line / count.y : 0;
        const vec3 at = vec3(i - line * count.x, line - plane * count.y, plane);
        sample_at(item, COMBINE == kNone ? start : start + at * step, col, values);
        FOR_OWN_QUADS {
            results[q] = i == first ? values[q] : COMBINE == kMax ? max(results[q], values[q]) : results[q] + values[q];
        }
    }
    if (COMBINE == kMean) FOR_OWN_QUADS results[q] /= float(max(total, 1u));
    finish_quads(row, col, results);
}
