#version 450
// Reductions and normalisations. `x` is indexed by (row, step, col): rows are kept, steps are reduced, and columns
// are either. LANES invocations share the elements of one group; with kept columns, four groups lie in a vector.
// A large reduction is cut into PARTS, each of which gives a row of its own.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/lanes.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"

uint base;
uint kept_col;
uint first_element;

// Where this lane's vector number i lies; false if it has none.
bool locate(uint i, out uint step, out uint col) {
    step = first_element + i * LANES;
    const bool exists = i < PER_LANE && step < ELEMENTS;
    step = min(step, ELEMENTS - 1);
#if COLS_REDUCED
    col = 4 * TAKE_DIGIT(step, QUADS);
#else
    col = kept_col;
#endif
    return exists;
}

#if KEPT_IN_REGISTERS
#define FOR_EACH_VECTOR(i) [[unroll]] for (uint i = 0; i < KEPT_IN_REGISTERS; i++)
vec4 vectors[KEPT_IN_REGISTERS];
#else
#define FOR_EACH_VECTOR(i) for (uint i = 0; i < PER_LANE; i++)
#endif

vec4 load_vector(uint i) {
    uint step, col;
    locate(i, step, col);
    return x_load(base + x_step(step), col, COLS);
}

vec4 vector(uint i) {
#if KEPT_IN_REGISTERS
    return vectors[i];
#else
    return load_vector(i);
#endif
}

// Folds the terms that vector i gave into `total`, leaving out lanes that do not exist.
void fold(uint how, uint i, vec4 terms, inout vec4 total) {
    uint step, col;
    const bool exists = locate(i, step, col);
    if (COLS_REDUCED != 0) terms = mix(vec4(neutral(how)), terms, lanes_below(col, COLS));
    if (exists) total = combine(how, total, terms);
}

vec4 over_group(uint how, vec4 total) {
#if COLS_REDUCED
    total = combine(how, total, total.zwxy);
    total = combine(how, total.xxxx, total.yyyy);
#endif
    return combine_lanes(how, total);
}

// Declares `result` as the combination of `term` over the group. `term` may use the vector `v` and its number `i`.
#define REDUCE(result, how, term)       \
    vec4 result = vec4(neutral(how));   \
    FOR_EACH_VECTOR(i) {                \
        const vec4 v = vector(i);       \
        fold(how, i, term, result);     \
    }                                   \
    result = over_group(how, result)

#if ARG_MAX
// Positions in the order that the graph has the axes, which the `order` macros give for ours.
vec4 positions(uint i) {
    uint step, col;
    locate(i, step, col);
    return vec4(order_step(step) + uvec4(order_col(col), order_col(col + 1), order_col(col + 2), order_col(col + 3)));
}
#endif

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    const uint lane = THREAD / INNER % LANES;
    uint group = (WORKGROUP * (THREADS / (INNER * LANES)) + THREAD / (INNER * LANES)) * INNER + THREAD % INNER;
    // Spare invocations repeat the last group, since all must take part in barriers.
    const bool spare = group >= GROUPS;
    group = min(group, GROUPS - 1);
#if !COLS_REDUCED
    kept_col = 4 * TAKE_DIGIT(group, QUADS);
#endif
    const uint row = group;
    first_element = TAKE_DIGIT(group, PARTS) * PER_LANE * LANES + lane;
    base = x_row(group);
#if KEPT_IN_REGISTERS
    FOR_EACH_VECTOR(i) vectors[i] = load_vector(i);
#endif

#if SOFTMAX
    REDUCE(centre, kMax, v);
    REDUCE(sum, kSum, exp(v - centre));
    const vec4 scale = 1 / sum;
#define RESCALED(v) exp(v - centre) * scale
#elif NORMALIZE
#if CENTRED
    REDUCE(sum, kSum, v);
    const vec4 centre = sum * SCALE;
#else
    const vec4 centre = vec4(0);
#endif
    REDUCE(squares, kSum, op_square(v - centre));
    const vec4 scale = inversesqrt(squares * SCALE + EPSILON);
#define RESCALED(v) (v - centre) * scale
#elif ARG_MAX
    REDUCE(largest, kMax, v);
    REDUCE(result, kMin, mix(positions(i), vec4(INFINITY), lessThan(v, largest)));
#else
    REDUCE(result, COMBINE, TERM(v));
    result *= SCALE;
#endif

    if (spare) return;
#ifdef RESCALED
    FOR_EACH_VECTOR(i) {
        uint step, col;
        if (locate(i, step, col)) finish(row * STEP_EXTENT + step, col, COLS, RESCALED(vector(i)));
    }
#elif COLS_REDUCED
    if (lane == 0) finish(row, 0, 1, result);
#else
    if (lane == 0) finish(row, kept_col, COLS, result);
#endif
}
