// Included first by every shader. The macros in capitals come from the dispatch (kernel/dispatch.h).

#extension GL_EXT_control_flow_attributes : require
#if USE_ADDRESSES
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#endif
#if USE_FP16_STORAGE
#extension GL_EXT_shader_16bit_storage : require
#endif
#ifdef SUBGROUP_SIZE
#extension GL_KHR_shader_subgroup_basic : require
#endif
#if USE_SHUFFLES
#extension GL_KHR_shader_subgroup_shuffle : require
#endif

layout(local_size_x = THREADS) in;

layout(push_constant) uniform Arguments { uint words[WORD_COUNT]; } arguments;

#define WORD(i) arguments.words[i]
#define ADDRESS(slot) uvec2(WORD(2 * slot), WORD(2 * slot + 1))

// The last row of the grid may run past WORKGROUPS.
#define WORKGROUP (gl_WorkGroupID.y * 32768u + gl_WorkGroupID.x)

#if USE_SHUFFLES
// Vulkan does not say which invocations share a subgroup, so shaders that shuffle number them by subgroup.
#define THREAD (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID)
#else
#define THREAD gl_LocalInvocationID.x
#endif

#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)
// For an operand's TRAITS macro, since glslang does not paste names within an #if.
#define PICK_NAME(name, align, type, use) name
#define PICK_ALIGN(name, align, type, use) align
#define PICK_TYPE(name, align, type, use) type
#define PICK_USE(name, align, type, use) use
#define FP32 1
#define FP16 2
#define BF16 3
#define READ 1
#define WRITTEN 2
#define READ_AND_WRITTEN 3

#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

// DECLARE_BUFFER makes `BUFFER(view, operand)` an array of `type` over the memory of one of the dispatch's operands.
#if USE_ADDRESSES
#define DECLARE_BUFFER(view, operand, access, type, alignment) \
    layout(buffer_reference, std430, buffer_reference_align = alignment) access buffer view { type at[]; }
#define BUFFER(view, operand) view(PASTE(operand, _ADDRESS)).at
#else
#define DECLARE_BUFFER(view, operand, access, type, alignment) \
    layout(binding = PASTE(operand, _BINDING), std430) access buffer PASTE(view, _block) { type at[]; } view
#define BUFFER(view, operand) view.at
#endif

// For loops that are worth unrolling only where they are short, and on hardware.
#if UNROLLED
#define STEP_LOOP [[unroll]]
#else
#define STEP_LOOP [[dont_unroll]]
#endif

// Runs `statement` for each constant `i` below a `count` of 1 to 4. Drivers may ignore [[unroll]] on a long body, and
// then keep the arrays that it indexes in memory, which costs several times the speed.
#define REPEAT(count, statement)                        \
    {                                                   \
        { const uint i = 0; statement; }                \
        if (count > 1) { const uint i = 1; statement; } \
        if (count > 2) { const uint i = 2; statement; } \
        if (count > 3) { const uint i = 3; statement; } \
    }

const float kLargest = 3.402823466e38;
#define INFINITY uintBitsToFloat(0x7f800000u)

// n / d for n below 2^31, given the magic number and shift that the host made from d.
uint quotient(uint n, uint magic, uint shift) {
    uint high, low;
    umulExtended(n, magic, high, low);
    return (high + n) >> shift;
}

// Splits `index` by a divisor of the dispatch: returns the remainder, and leaves the quotient in `index`.
#define TAKE_DIGIT(index, divisor) take_digit(index, divisor##_DIVIDE(index), divisor##_VALUE)
uint take_digit(inout uint index, uint rest, uint divisor) {
    const uint digit = index - rest * divisor;
    index = rest;
    return digit;
}

// The upper halves of floats, rounded to the nearest, and to even on a tie.
uvec4 bf16_bits(vec4 value) {
    const uvec4 bits = floatBitsToUint(value);
    return mix(bits + 0x7fffu + (bits >> 16 & 1u), bits | 0x400000u, isnan(value)) >> 16;
}

// Which of col, col + 1, col + 2 and col + 3 are below `limit`, given that the first is.
bvec4 lanes_below(uint col, uint limit) {
    return lessThan(col + uvec4(0, 1, 2, 3), uvec4(limit));
}

#if USE_SHUFFLES
#if SHUFFLE_NEEDS_BARRIERS
#define SHUFFLE_BARRIER subgroupMemoryBarrier();
#else
#define SHUFFLE_BARRIER
#endif
#define DECLARE_SHUFFLE(type)                             \
    type shuffle(type value, uint lane) {                 \
        SHUFFLE_BARRIER                                   \
        const type result = subgroupShuffle(value, lane); \
        SHUFFLE_BARRIER                                   \
        return result;                                    \
    }
DECLARE_SHUFFLE(vec4)
DECLARE_SHUFFLE(uvec4)
#endif

// Two words that tell the host that a value does not suit fp16: one for stored values and one for matrix operands.
const uint kStoreFlag = 0;
const uint kOperandFlag = 1;

#ifdef HALF_LIMIT
DECLARE_BUFFER(flag_words, flags, writeonly, uint, 4);

// Infinities pass: fp32 would hold the same.
void check_half_range(vec4 value, uint flag) {
    // Doubling drops the sign, and the difference wraps around for all that is within the limit.
    const uint kFirstPast = 2 * floatBitsToUint(HALF_LIMIT) + 1;
    const uvec4 past = 2 * floatBitsToUint(value) - kFirstPast;
    if (min(min(past.x, past.y), min(past.z, past.w)) < 0xff000000u - kFirstPast) {
        BUFFER(flag_words, flags)[FIRST_FLAG + flag] = 1;
    }
}
#else
void check_half_range(vec4 value, uint flag) {}
#endif
