// The loaders. K runs over the taps of a window and, within each, over CHANNELS padded to CHANNEL_PITCH.
//   dense:       one tap; row m of x is read as it is
//   WINDOWED:    row m is an output pixel, and each tap reads the input pixel under it
//   TRANSPOSED:  a problem holds the output pixels of one phase of the stride, and only the taps that reach them
// A problem of the batch is a matrix of a batched product or, with GROUPED, a group of channels.

#if HALF_OPERANDS
#define WITH_PACKED_HALVES
#endif
#ifdef raw_TRAITS
#include "matmul/normalized_row.glsl"
#else
#define TENSOR x_TRAITS
#include "lib/tensor.glsl"
void fetch_x() {}
void prepare_x() {}
#endif
#if WEIGHT_BITS
#include "matmul/weight_blocks.glsl"
#elif !LOOP_FRAGMENTS && !INTEGERS
#define TENSOR w_TRAITS
#include "lib/tensor.glsl"
#endif
#undef WITH_PACKED_HALVES

#if WINDOWED
#include "lib/window.glsl"
#endif

uint problem;
uint weight_problem;  // counts phases too
#define FIRST_CHANNEL (GROUPED != 0 ? problem * CHANNELS : 0)
#define FIRST_BATCH_ROW (GROUPED != 0 ? 0 : problem * M)

#if TRANSPOSED
ivec3 phase;
ivec3 first_tap;  // past the window on an axis where no tap reaches this phase
const ivec3 kTapStep = TAP_STEP;
const ivec3 kTaps = CEIL_DIV(kWindow, kTapStep);
const uint kPhases = kStride.x * kStride.y * kStride.z;
#else
const uint kPhases = 1;
#if WINDOWED
const ivec3 kTaps = kWindow;
#endif
#endif

// Phases are numbered by their first tap. Those that no tap reaches come last on each axis.
void select_problem(uint index, uint phase_number) {
    problem = index;
    weight_problem = index * kPhases + phase_number;
#if TRANSPOSED
    const ivec3 number = point_in(phase_number, kStride);
    first_tap = mix(kWindow, number, lessThan(number, kTapStep));
    const ivec3 kLessPad = abs(kPad) * kStride - kPad;  // never negative, where % is undefined
    phase = (number % kTapStep * kDilation + number / kTapStep + kLessPad) % kStride;
#endif
}

struct Row {
    uint base;
    ivec3 origin;
};

// Rows and columns past the end repeat the last one; their results are dropped.
Row locate_row(uint m) {
    uint index = min(m, M - 1);
#if WINDOWED
    const ivec3 point = take_point(index);
    return Row(x_item(index), TRANSPOSED != 0 ? point : point * kStride - kPad);
#else
    return Row(x_row(FIRST_BATCH_ROW + index), ivec3(0));
#endif
}

// The row of y that row m gives; false if there is none.
bool locate_result(uint m, out uint row) {
    uint index = min(m, M - 1);
#if TRANSPOSED
    const ivec3 point = take_point(index) * kStride + phase;
    row = output_row(index, min(point, ivec3(OUTPUT_SIZE) - 1));
    return m < M && all(lessThan(uvec3(point), OUTPUT_SIZE));
#else
    row = FIRST_BATCH_ROW + index;
    return m < M;
#endif
}

// A place along K.
struct Depth {
    bool exists;
    uint channel;
    uint tap;
    ivec3 shift;
};

Depth locate_depth(uint k) {
#if WINDOWED
    const uint channel = k % CHANNEL_PITCH;
    ivec3 tap = point_in(k / CHANNEL_PITCH, kTaps);
#if TRANSPOSED
    tap = first_tap + tap * kTapStep;
    const ivec3 shift = (phase + kPad - tap * kDilation) / kStride;
    const bool exists = all(lessThan(tap, kWindow));
#else
    const ivec3 shift = tap * kDilation;
    const bool exists = WHOLE_CHUNKS != 0 || tap.z < kWindow.z;
#endif
    return Depth(exists, channel, tap_index(tap), shift);
#else
    return Depth(WHOLE_CHUNKS != 0 || k < CHANNELS, k, 0, ivec3(0));
#endif
}

bool locate_input(Row row, Depth depth, out uint base) {
#if WINDOWED
    const ivec3 at = row.origin + depth.shift;
    base = row.base + input_position(at);
    return depth.exists && inside_input(at);
#else
    base = row.base;
    return depth.exists;
#endif
}

// Declares x_SUFFIX and w_SUFFIX, which load a vector along K, with zeros outside the operands.
#define DECLARE_LOADS(suffix, type, load_x, load_w)                                        \
    type x_##suffix(Row row, Depth depth) {                                                \
        uint base;                                                                         \
        type value = type(0);                                                              \
        if (locate_input(row, depth, base) && CHANNEL_EXISTS(depth)) {                     \
            value = load_x(base, FIRST_CHANNEL + depth.channel, FIRST_CHANNEL + CHANNELS); \
        }                                                                                  \
        return value;                                                                      \
    }                                                                                      \
    DECLARE_W_LOAD(w_##suffix, type, load_w)

#if LOOP_FRAGMENTS || INTEGERS
#define DECLARE_W_LOAD(name, type, load)
#else
uint locate_column(uint n) {
    return w_row(problem * N + min(n, N - 1));
}

#define DECLARE_W_LOAD(name, type, load)                                        \
    type name(uint column, Depth depth) {                                       \
        type value = type(0);                                                   \
        if (depth.exists && CHANNEL_EXISTS(depth)) {                            \
            value = load(column + w_tap(depth.tap), depth.channel, CHANNELS);   \
        }                                                                       \
        return value;                                                           \
    }
#endif

// Four sums, and their bits in shared memory.
#if INTEGERS
#define SumQuad ivec4
#define bits_of_sums uvec4
#define sums_of_bits ivec4
#else
#define SumQuad vec4
#define bits_of_sums floatBitsToUint
#define sums_of_bits uintBitsToFloat
#endif

#define CHANNEL_EXISTS(depth) (CHANNELS == CHANNEL_PITCH || depth.channel < CHANNELS)

#if HALF_OPERANDS

DECLARE_LOADS(half_quad, uvec2, x_load_4_halves, w_load_4_halves)
DECLARE_LOADS(half_octet, uvec4, x_load_8_halves, w_load_8_halves)

// A unit is 16 bytes of a row along K. With four channels to a tap, it spans two taps.
#define UNIT 8
#if NARROW
#define x_unit(row, k) uvec4(x_half_quad(row, locate_depth(k)), x_half_quad(row, locate_depth(k + 4)))
#define w_unit(column, k) uvec4(w_half_quad(column, locate_depth(k)), w_half_quad(column, locate_depth(k + 4)))
#else
#define x_unit(row, k) x_half_octet(row, locate_depth(k))
#define w_unit(column, k) w_half_octet(column, locate_depth(k))
#endif

#elif INTEGERS

#include "matmul/integer_units.glsl"

#else

// A run that probes for fp16's range also checks what matrix units would have taken as operands.
vec4 load_checked_x(uint base, uint col, uint limit) {
    const vec4 value = x_load_or(base, col, limit, 0);
    if (CHECK_OPERANDS != 0) check_half_range(value, kOperandFlag);
    return value;
}
vec4 load_checked_w(uint base, uint col, uint limit) {
    const vec4 value = w_load_or(base, col, limit, 0);
    if (CHECK_OPERANDS != 0) check_half_range(value, kOperandFlag);
    return value;
}
DECLARE_LOADS(quad, vec4, load_checked_x, load_checked_w)

#define UNIT 4
#define Values vec4
#define values_of_unit uintBitsToFloat
#define x_values(row, k) x_quad(row, locate_depth(k))
#define w_values(column, k) w_quad(column, locate_depth(k))
#define x_unit(row, k) floatBitsToUint(x_values(row, k))
#define w_unit(column, k) floatBitsToUint(w_values(column, k))

// Adds the products of one row with four columns, over four places along K.
void add_products(inout vec4 sums, vec4 x, vec4 w0, vec4 w1, vec4 w2, vec4 w3) {
    [[unroll]] for (int k = 0; k < 4; k++) sums = fma(vec4(x[k]), vec4(w0[k], w1[k], w2[k], w3[k]), sums);
}

#endif
