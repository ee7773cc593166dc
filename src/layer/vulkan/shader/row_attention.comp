#version 450
// Flash attention in plain arithmetic, one query to a workgroup or, with SPLITS, to a team of them. INNER invocations
// share a key and its value, a quad each. Each of the LANES groups of those keeps a running softmax over its own keys.
//
// With a `length`, the keys and values are caches of which only that many rows are in use. The new ones are attended
// to where they are, and written after those rows.

#include "lib/common.glsl"
#include "lib/epilogue.glsl"
#include "lib/lanes.glsl"
#if IN_TEAMS
#include "lib/partials.glsl"
#endif

#define TENSOR q_TRAITS
#include "lib/tensor.glsl"
#define TENSOR keys_TRAITS
#include "lib/tensor.glsl"
#define TENSOR values_TRAITS
#include "lib/tensor.glsl"
#ifdef mask_TRAITS
#define TENSOR mask_TRAITS
#include "lib/tensor.glsl"
#define MASK(key) mask_load1(mask_row(query), key)
#else
#define MASK(key) 0
#endif
#ifdef length_TRAITS
#define TENSOR length_TRAITS
#include "lib/tensor.glsl"
#define TENSOR k_TRAITS
#include "lib/tensor.glsl"
#define TENSOR v_TRAITS
#include "lib/tensor.glsl"
#endif
#ifdef cosines_TRAITS
#define TENSOR cosines_TRAITS
#include "lib/tensor.glsl"
#define TENSOR sines_TRAITS
#include "lib/tensor.glsl"
#endif

#define LANE (THREAD / INNER)
#define COL (THREAD % INNER * 4)
// Spare invocations load the last quad again.
#define KEY_COL min(COL, (KEY_SIZE - 1) & ~3u)
#define VALUE_COL min(COL, (VALUE_SIZE - 1) & ~3u)

uint query;    // counts batch items, heads and tokens
uint problem;  // counts batch items and key heads

float largest = -kLargest;
float total = 0;
vec4 sum = vec4(0);

#ifndef cosines_TRAITS
#define ROTATED(name, row) name##_load_or(name##_row(row), KEY_COL, KEY_SIZE, 0)
#elif INTERLEAVED
#define TABLE(name, at) vec2(name##_load1(at, KEY_COL / 2), name##_load1(at, KEY_COL / 2 + 1)).xxyy
#define PARTNERS(name, row) name##_load(name##_row(row), KEY_COL, KEY_SIZE).yxwz * vec4(-1, 1, -1, 1)
#else
#define TABLE(name, at) name##_load(at, KEY_COL % (KEY_SIZE / 2), KEY_SIZE / 2)
#define PARTNERS(name, row) \
    name##_load(name##_row(row), (KEY_COL + KEY_SIZE / 2) % KEY_SIZE, KEY_SIZE) * (KEY_COL < KEY_SIZE / 2 ? -1 : 1)
#endif
#ifdef cosines_TRAITS
#define ANGLES(name, row) TABLE(name, name##_item(KEY_HEADS_DIVIDE(problem)) + name##_token((row) % TOKENS))
#define ROTATED(name, row) \
    (name##_load(name##_row(row), KEY_COL, KEY_SIZE) * ANGLES(cosines, row) + PARTNERS(name, row) * ANGLES(sines, row))
#endif

// A lane's four keys of one round. Those past the length are loaded too, so that no load waits to know it.
struct Round {
    uvec4 numbers;
    mat4 keys, values;
    vec4 mask;
};

void fetch_key(inout Round round, const uint i) {
    const uint key = min(round.numbers[i], ROOM - 1);
    round.keys[i] = keys_load_or(keys_head(problem) + keys_token(key), KEY_COL, KEY_SIZE, 0);
    round.values[i] = values_load(values_head(problem) + values_token(key), VALUE_COL, VALUE_SIZE);
    round.mask[i] = MASK(key);
}

Round fetch(uint first) {
    Round round;
    round.numbers = first + LANE + uvec4(0, 1, 2, 3) * LANES;
    REPEAT(4, fetch_key(round, i))
    return round;
}

// Takes in four keys, given this invocation's share of their products with the query.
void add_keys(bvec4 exists, vec4 products, vec4 mask, mat4 values) {
    [[unroll]] for (uint step = 1; step < INNER; step *= 2) products += value_of_partner(products, step);
    const vec4 scores = mix(vec4(-INFINITY), products * SCALE + mask, exists);
    const float peak = max(largest, max(max(scores.x, scores.y), max(scores.z, scores.w)));
    const float factor = exp(largest - peak);
    const vec4 weights = exp(scores - peak);
    largest = peak;
    total = total * factor + dot(weights, vec4(1));
    sum *= factor;
    [[unroll]] for (uint i = 0; i < 4; i++) sum += exists[i] ? weights[i] * values[i] : vec4(0);
}

void add_round(Round round, vec4 q, uint key_count) {
    add_keys(lessThan(round.numbers, uvec4(key_count)), q * round.keys, round.mask, round.values);
}

shared vec2 lane_states[LANES];
shared vec4 lane_sums[THREADS];

// Gives the first lane the softmax over the keys of all.
void merge_lanes() {
    if (COL == 0) lane_states[LANE] = vec2(largest, total);
    lane_sums[THREAD] = sum;
    barrier();
    if (LANE != 0) return;
    [[unroll]] for (uint lane = 1; lane < LANES; lane++) largest = max(largest, lane_states[lane].x);
    total = 0;
    sum = vec4(0);
    [[unroll]] for (uint lane = 0; lane < LANES; lane++) {
        const float factor = exp(lane_states[lane].x - largest);
        total += factor * lane_states[lane].y;
        sum += factor * lane_sums[lane * INNER + THREAD];
    }
}

#if IN_TEAMS
// False for all of the team but the last to arrive. A team has no more members than a workgroup has lanes.
bool merge_team(uint split) {
#define PART(member, quad) PARTIALS[(query * SPLITS_VALUE + member) * (INNER + 1) + quad]
    if (LANE == 0) PART(split, THREAD) = sum;
    if (THREAD == 0) PART(split, INNER) = vec4(largest, total, 0, 0);
    if (!arrives_last(query, SPLITS_VALUE)) return false;
    const uint member = min(LANE, SPLITS_VALUE - 1);
    const vec4 state = PART(member, INNER), part = PART(member, THREAD % INNER);
    largest = state.x;
    total = member == LANE ? state.y : 0;
    sum = member == LANE ? part : vec4(0);
    merge_lanes();
    return true;
}
#endif

void main() {
    if (WORKGROUP >= WORKGROUPS) return;
    query = WORKGROUP;
    const uint split = TAKE_DIGIT(query, SPLITS);
    problem = query;
    const bool is_first_query = TAKE_DIGIT(problem, QUERIES) == 0;
    const Round first_round = fetch(split * 4 * LANES);
    const vec4 own_query = ROTATED(q, query);
    const vec4 q = COL < KEY_SIZE ? own_query : vec4(0);

#ifdef length_TRAITS
    const uint key_count = min(uint(length_load1(0, 0)), ROOM - TOKENS);
    // A lane has at most one of the new tokens.
    const uint new_row = problem * TOKENS + min(LANE, TOKENS - 1);
    const vec4 new_key = ROTATED(k, new_row);
    const vec4 new_value = v_load_or(v_row(new_row), VALUE_COL, VALUE_SIZE, 0);
    const uint place = key_count + min(LANE, TOKENS - 1);
    const float new_mask = MASK(place);
#else
    const uint key_count = ROOM;
#endif

    add_round(first_round, q, key_count);
    const uint stride = SPLITS_VALUE * 4 * LANES;
    for (uint first = stride + split * 4 * LANES; first < key_count; first += stride) add_round(fetch(first), q, key_count);

#ifdef length_TRAITS
    // The last of a team has the fewest other keys.
    const bool has_new = LANE < TOKENS && split == SPLITS_VALUE - 1;
    if (split == SPLITS_VALUE - 1) {
        add_keys(bvec4(has_new, false, false, false), vec4(dot(q, new_key)), vec4(new_mask),
                 mat4(new_value, vec4(0), vec4(0), vec4(0)));
    }
    if (has_new && is_first_query) {
        if (keys_TRAITS(PICK_TYPE) == FP16) check_half_range(new_key, kStoreFlag);
        if (values_TRAITS(PICK_TYPE) == FP16) check_half_range(new_value, kStoreFlag);
        if (COL < KEY_SIZE) keys_store(keys_head(problem) + keys_token(place), COL, KEY_SIZE, new_key);
        if (COL < VALUE_SIZE) values_store(values_head(problem) + values_token(place), COL, VALUE_SIZE, new_value);
    }
#endif

    merge_lanes();
#if IN_TEAMS
    if (!merge_team(split)) return;
#endif
    if (LANE == 0 && COL < VALUE_SIZE) finish(query, COL, VALUE_SIZE, sum / total);
}
