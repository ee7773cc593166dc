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

#if USE_SHUFFLES && SUBGROUP_SIZE > INNER
#define SHARED_FROM SUBGROUP_SIZE
#else
#define SHARED_FROM INNER
#endif

#if !USE_SHUFFLES || SUBGROUP_SIZE < INNER * LANES
#define LANES_SHARE_MEMORY
shared vec4 lane_values[THREADS];
#endif

// Every lane gets the same result. The whole workgroup must call it.
vec4 combine_lanes(uint how, vec4 value) {
#if USE_SHUFFLES
    [[unroll]] for (uint step = INNER; step < min(SHARED_FROM, INNER * LANES); step *= 2) {
        value = combine(how, value, shuffle(value, gl_SubgroupInvocationID ^ step));
    }
#endif
#if SHARED_FROM < INNER * LANES
    const uint kRadix = 8;
    [[unroll]] for (uint step = SHARED_FROM; step < INNER * LANES; step *= kRadix) {
        const uint count = min(kRadix, INNER * LANES / step);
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

// What the invocation whose number differs in the bit `step` gave. The whole workgroup must call it.
vec4 value_of_partner(vec4 value, uint step) {
#if USE_SHUFFLES
    if (step < SUBGROUP_SIZE) return shuffle(value, gl_SubgroupInvocationID ^ step);
#endif
#ifdef LANES_SHARE_MEMORY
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
