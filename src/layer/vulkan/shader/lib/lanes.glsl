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

#if SHARED_FROM < INNER * LANES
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
