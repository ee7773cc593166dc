// Combines values across the invocations of a workgroup, which are numbered (outer, lane, inner) with LANES lanes and
// INNER inner positions, both powers of two.

const uint kSum = 0;
const uint kMax = 1;
const uint kMin = 2;
const uint kProduct = 3;

vec4 combine(uint how, vec4 a, vec4 b) {
    return how == kSum ? a + b : how == kMax ? max(a, b) : how == kMin ? min(a, b) : a * b;
}

float neutral(uint how) {
    return how == kSum ? 0 : how == kMax ? -INFINITY : how == kMin ? INFINITY : 1;
}

#if USE_SHUFFLES
#define SHUFFLE_REACH SUBGROUP_SIZE
#else
#define SHUFFLE_REACH 1
#endif

#if SHUFFLE_REACH < INNER * LANES
shared vec4 lane_values[THREADS];
#endif

// Over the invocations whose numbers differ only in the bits from `nearest` to below `reach`. All of them get the same
// result. The whole workgroup must call it.
vec4 combine_between(uint how, vec4 value, const uint nearest, const uint reach) {
#if USE_SHUFFLES
    [[unroll]] for (uint step = nearest; step < min(SHUFFLE_REACH, reach); step *= 2) {
        value = combine(how, value, shuffle(value, gl_SubgroupInvocationID ^ step));
    }
#endif
#if SHUFFLE_REACH < INNER * LANES
    const uint kRadix = 8;
    [[unroll]] for (uint step = max(SHUFFLE_REACH, nearest); step < reach; step *= kRadix) {
        const uint count = min(kRadix, reach / step);
        const uint first = THREAD & ~((count - 1) * step);
        barrier();
        lane_values[THREAD] = value;
        barrier();
        value = lane_values[first];
        [[unroll]] for (uint i = 1; i < count; i++) value = combine(how, value, lane_values[first + i * step]);
    }
#endif
    return value;
}

vec4 value_of_partner(vec4 value, uint step) {
#if USE_SHUFFLES
    if (step < SHUFFLE_REACH) return shuffle(value, gl_SubgroupInvocationID ^ step);
#endif
#if SHUFFLE_REACH < INNER * LANES
    barrier();
    lane_values[THREAD] = value;
    barrier();
    value = lane_values[THREAD ^ step];
#endif
    return value;
}

// The sum of `total` over the lanes before this one. It leaves the sum over all in `total`.
vec4 sum_of_earlier_lanes(inout vec4 total) {
    vec4 earlier = vec4(0);
    [[unroll]] for (uint step = INNER; step < INNER * LANES; step *= 2) {
        const vec4 other = value_of_partner(total, step);
        if ((THREAD & step) != 0) earlier += other;
        total += other;
    }
    return earlier;
}

#define combine_lanes(how, value) combine_between(how, value, INNER, INNER * LANES)
#define combine_inner(how, value) combine_between(how, value, 1, INNER)
