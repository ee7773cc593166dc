#version 450
// Reductions, normalisations and running sums. `x` is indexed by (row, step, col): rows are kept, steps are reduced, and columns
// are either. LANES invocations share the elements of one group; with kept columns, four groups lie in a vector.
// A large reduction is cut into PARTS, each of which gives a row of its own. A large normalisation takes two
// dispatches: one finds the PART_MOMENTS, and the next combines those and rescales its part.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/lanes.glsl"
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
#ifdef moments_TRAITS
#define TENSOR moments_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef places_TRAITS
#define TENSOR places_TRAITS
#include "lib/tensor.glsl"
#endif

// A part's moments are three rows.
const uint kCount = 0;
const uint kMean = 1;
const uint kSquares = 2;  // the sum of them, about the mean

const bool kHasSpareCols = COLS_REDUCED != 0 && WHOLE_QUADS == 0;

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

// A lane loads HELD vectors at a time. If those are all that it has, it loads them only once.
vec4 held[HELD];

void hold(uint first) {
    [[unroll]] for (uint j = 0; j < HELD; j++) {
        uint step, col;
        locate(first + j, step, col);
        held[j] = x_load(base + x_step(step), col, COLS);
    }
}

// `action` may use the vector `v` and its number `i`.
#define FOR_EACH_VECTOR(action)                                                   \
    for (uint first = 0; first < (HOLDS_ALL != 0 ? 1 : PER_LANE); first += HELD) { \
        if (HOLDS_ALL == 0) hold(first);                                          \
        [[unroll]] for (uint j = 0; j < HELD; j++) {                              \
            const uint i = first + j;                                             \
            const vec4 v = held[j];                                               \
            action;                                                               \
        }                                                                         \
    }

// Folds the terms that vector i gave into `total`, leaving out lanes that do not exist.
void fold(uint how, uint i, vec4 terms, inout vec4 total) {
    uint step, col;
    const bool exists = locate(i, step, col);
    if (kHasSpareCols) terms = mix(vec4(neutral(how)), terms, lanes_below(col, COLS));
    if (exists) total = combine(how, total, terms);
}

vec4 over_group(uint how, vec4 total) {
#if COLS_REDUCED
    total = combine(how, total, total.zwxy);
    total = combine(how, total.xxxx, total.yyyy);
#endif
    return combine_lanes(how, total);
}

// Declares `result` as the combination of `term` over the group. `term` may use `v` and `i`.
#define REDUCE(result, how, term)               \
    vec4 result = vec4(neutral(how));           \
    FOR_EACH_VECTOR(fold(how, i, term, result)) \
    result = over_group(how, result)

#ifdef STEP_EXTENT
// With SAME_SIDES, all of a lane's vectors have those of its first.
Sides first_sides;

void load_first_sides(uint row) {
    uint step, col;
    locate(0, step, col);
    if (SAME_SIDES != 0) first_sides = load_sides(row * STEP_EXTENT, col, COLS);
}

void store_vector(uint row, uint i, vec4 value) {
    uint step, col;
    if (!locate(i, step, col)) return;
    row = row * STEP_EXTENT + step;
    finish(row, col, COLS, value, SAME_SIDES != 0 ? first_sides : load_sides(row, col, COLS));
}
#endif

void store_total(uint row, vec4 value) {
#if COLS_REDUCED
    finish(row, 0, 1, value);
#else
    finish(row, kept_col, COLS, value);
#endif
}

void store_two_totals(uint pair, vec4 first, vec4 second) {
    store_total(2 * pair, first);
    store_total(2 * pair + 1, second);
}

#if SCAN
// `carried` is the sum of the group's earlier rounds.
vec4 running_sums(uint i, vec4 value, inout vec4 carried) {
    vec4 sums = vec4(0);
    fold(kSum, i, value, sums);
#if COLS_REDUCED
    sums.yw += sums.xz;
    sums.zw += sums.y;
#endif
    vec4 total = COLS_REDUCED != 0 ? sums.wwww : sums;
    sums += carried + sum_of_earlier_lanes(total);
    carried += total;
    return sums;
}
#endif

#if PART_MOMENTS
// Each lane sums about its first vector, so that one pass loses few digits however far the mean is from zero.
mat3x4 find_moments() {
    vec4 guess = vec4(0), count = vec4(0), sum = vec4(0), squares = vec4(0);
    FOR_EACH_VECTOR(if (CENTRED != 0 && i == 0) fold(kSum, 0, v, guess); fold(kSum, i, vec4(1), count);
                    fold(kSum, i, v - guess, sum); fold(kSum, i, op_square(v - guess), squares))
    const vec4 all = over_group(kSum, count);
    if (CENTRED == 0) return mat3x4(all, vec4(0), over_group(kSum, squares));
    const vec4 offset = sum / max(count, 1);
    const vec4 mean = over_group(kSum, count * (guess + offset)) / max(all, 1);
    return mat3x4(all, mean, over_group(kSum, max(squares - offset * sum, 0) + count * op_square(guess + offset - mean)));
}
#endif

#ifdef moments_TRAITS
vec4 moment(uint group, uint part, uint which) {
    const uint row = moments_row((group * PARTS + part) * 3 + which);
    return COLS_REDUCED != 0 ? vec4(moments_load1(row, 0)) : moments_load(row, kept_col, COLS);
}

// Declares `result` as the sum of `term` over the group's parts.
#define SUM_PARTS(result, term)                                             \
    vec4 result = vec4(0);                                                  \
    for (uint part = lane; part < PARTS; part += LANES) result += term;     \
    result = combine_lanes(kSum, result)
#endif

#if ARG_MAX
// Positions in the order that the graph has the axes, which the `order` macros give for ours.
uvec4 positions(uint group, uint step, uint col) {
#ifdef places_TRAITS
    return uvec4(places_load(places_row(group) + places_step(step), col, COLS));
#else
    return order_step(step) + uvec4(order_col(col), order_col(col + 1), order_col(col + 2), order_col(col + 3));
#endif
}

// Keeps a lane's largest values, and the first positions that have them. Where a lane has no vector it sees another's,
// which does no harm.
void consider(uint group, uint i, vec4 v, inout vec4 largest, inout uvec4 first) {
    uint step, col;
    locate(i, step, col);
    const uvec4 at = positions(group, step, col);
    [[unroll]] for (uint j = 0; j < 4; j++) {
        if (kHasSpareCols && col + j >= COLS) continue;
        if (v[j] > largest[j] || (!(v[j] < largest[j]) && at[j] < first[j])) first[j] = at[j];
        largest[j] = max(largest[j], v[j]);
    }
}
#endif

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    const uint lane = THREAD / INNER % LANES;
#ifdef moments_TRAITS
    // What the last dispatch read last may still be in the cache.
    const uint workgroup = WORKGROUPS - 1 - WORKGROUP;
#else
    const uint workgroup = WORKGROUP;
#endif
    uint group = (workgroup * (THREADS / (INNER * LANES)) + THREAD / (INNER * LANES)) * INNER + THREAD % INNER;
    // Spare invocations repeat the last group, since all must take part in barriers.
    const bool spare = group >= GROUPS;
    group = min(group, GROUPS - 1);
#if !COLS_REDUCED
    kept_col = 4 * TAKE_DIGIT(group, QUADS);
#endif
    uint own_part = 0;
#ifdef ROWS_VALUE
    own_part = group;
    group = TAKE_DIGIT(own_part, ROWS);
#endif
    const uint row = group * PARTS + own_part;
    first_element = own_part * PER_LANE * LANES + lane;
    base = x_row(group);
    if (HOLDS_ALL != 0) hold(0);
#ifdef STEP_EXTENT
    load_first_sides(group);
#endif

#if SOFTMAX
    REDUCE(centre, kMax, v);
    REDUCE(sum, kSum, exp(v - centre));
    const vec4 scale = 1 / sum;
#define RESCALED(v) exp(v - centre) * scale
#elif SCAN
    vec4 carried = vec4(0);
    FOR_EACH_VECTOR(const vec4 sums = running_sums(i, v, carried); if (!spare) store_vector(group, i, sums))
#elif PART_MOMENTS
    const mat3x4 moments = find_moments();
#elif NORMALIZE || MOMENTS
#if defined(moments_TRAITS)
    SUM_PARTS(centre, SCALE * moment(group, part, kCount) * moment(group, part, kMean));
    SUM_PARTS(squares, moment(group, part, kSquares) +
                           moment(group, part, kCount) * op_square(moment(group, part, kMean) - centre));
#else
#if CENTRED
    REDUCE(sum, kSum, v);
    const vec4 centre = sum * SCALE;
#else
    const vec4 centre = vec4(0);
#endif
    REDUCE(squares, kSum, op_square(v - centre));
#endif
    const vec4 variance = squares * SCALE;
#if NORMALIZE
    const vec4 scale = EPSILON_OUTSIDE != 0 ? 1 / (sqrt(variance) + EPSILON) : inversesqrt(variance + EPSILON);
#define RESCALED(v) (v - centre) * scale
#endif
#elif ARG_MAX
    vec4 own_largest = vec4(-INFINITY);
    uvec4 own_first = uvec4(~0u);
    FOR_EACH_VECTOR(consider(group, i, v, own_largest, own_first))
    const vec4 largest = over_group(kMax, own_largest);
    const vec4 result = over_group(kMin, mix(vec4(own_first), vec4(INFINITY), lessThan(own_largest, largest)));
#else
    REDUCE(result, COMBINE, TERM(v));
    result *= SCALE;
#endif

    if (spare) return;
#ifdef RESCALED
    FOR_EACH_VECTOR(store_vector(group, i, RESCALED(v)))
#elif PART_MOMENTS
    [[unroll]] for (uint i = 0; i < 3; i++) {
        if (lane == 0) store_total(3 * row + i, moments[i]);
    }
#elif MOMENTS
    if (lane == 0 && own_part == 0) store_two_totals(group, centre, variance);
#elif ARG_MAX && defined(ROWS_VALUE)
    if (lane == 0) store_two_totals(row, largest, result);
#elif !SCAN
    if (lane == 0) store_total(row, result);
#endif
}
