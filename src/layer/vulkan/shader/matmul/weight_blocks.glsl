// `w` as integers of WEIGHT_BITS, with a step for each BLOCK_SIZE of a column. layer/vulkan/weight_blocks.cpp packs
// them for the `fragments` loop, where a lane's share of a matrix is a run: 8 places along K of two columns.
//
// The integers are made unsigned, and two neighbours lie at the same bits of a word's two halves. A run's lowest four
// bits fill two words, one for each column. The other bits have a plane of their own, and then come the steps, as
// [32 columns, block, column]. With HALF_STEPS those are fp16, and SUM_SCALE undoes a factor that keeps them in range.

const uint kHighBits = WEIGHT_BITS - 4;
const uint kRuns = CEIL_DIV(N, 32) * WEIGHT_STEPS * 64;
const uint kFirstStepWord = kRuns * WEIGHT_BITS / 2;
const float kZero = 1 << (WEIGHT_BITS - 1);

DECLARE_BUFFER(packed_words, w, restrict readonly, uint, 4);
DECLARE_BUFFER(packed_pairs, w, restrict readonly, uvec2, 8);
#define PACKED_WORD(i) BUFFER(packed_words, w)[i]
#define PACKED_PAIR(i) BUFFER(packed_pairs, w)[i]

uint run_number(uint block_of_columns, uint step, uint matrix, uint lane) {
    return ((block_of_columns * WEIGHT_STEPS + step) * 2 + matrix) * 32 + lane;
}

uint step_number(uint block_of_columns, uint column, uint k) {
    return (block_of_columns * CEIL_DIV(CHANNELS, BLOCK_SIZE) + k / BLOCK_SIZE) * 32 + column;
}

// The word of the second plane that has one column of a run, moved so that the column comes first.
uint load_high_bits(uint run, uint column) {
    if (kHighBits == 0) return 0;
    return kHighBits == 4 ? PACKED_WORD(2 * (kRuns + run) + column) : PACKED_WORD(2 * kRuns + run) >> 8 * column;
}

// Places 2 * pair and 2 * pair + 1 of a column.
uint two_integers(uint low, uint high, uint pair) {
    const uint kHighMask = ((1u << kHighBits) - 1) * 0x10001u;
    return low >> 4 * pair & 0xf000fu | (high >> kHighBits * pair & kHighMask) << 4;
}

// The other loops read it like any tensor. Places past K hold zeros.
#define w_row(i) (i)
#define w_tap(i) 0

vec4 w_load_or(uint column, uint k, uint limit, float filler) {
    const uint run = run_number(column / 32, k / 32, column / 2 % 2, column % 32 / 4 * 4 + k % 32 / 8);
    const uint low = PACKED_WORD(2 * run + column % 2), high = load_high_bits(run, column % 2);
    const uint first = two_integers(low, high, k % 8 / 2), second = two_integers(low, high, k % 8 / 2 + 1);
    const uint number = step_number(column / 32, column % 32, k);
    const float step = HALF_STEPS != 0 ? unpackHalf2x16(PACKED_WORD(kFirstStepWord + number / 2) >> number % 2 * 16).x
                                       : uintBitsToFloat(PACKED_WORD(kFirstStepWord + number));
    return (vec4(first & 0xffffu, first >> 16, second & 0xffffu, second >> 16) - kZero) * step;
}

#if HALF_OPERANDS
uvec2 as_halves(vec4 value) { return uvec2(packFloat2x16(f16vec2(value.xy)), packFloat2x16(f16vec2(value.zw))); }
#define w_load_4_halves(column, k, limit) as_halves(w_load_or(column, k, limit, 0))
#define w_load_8_halves(column, k, limit) uvec4(w_load_4_halves(column, k, limit), w_load_4_halves(column, k + 4, limit))
#endif

#if LOOP_FRAGMENTS
// A lane's run, and the steps of its two columns. It is expanded only when it is used, so that nothing waits for it.
uvec4[2] fetch_run(uint block_of_columns, uint step, uint matrix, uint lane) {
    const uint run = run_number(block_of_columns, step, matrix, lane);
    const uvec2 high = kHighBits == 4 ? PACKED_PAIR(kRuns + run) : uvec2(load_high_bits(run, 0), 0);
    const uint steps = PACKED_WORD(kFirstStepWord + step_number(block_of_columns, lane / 4 * 4 + matrix * 2, step * 32) / 2);
    return uvec4[2](uvec4(PACKED_PAIR(run), high), uvec4(steps, 0, 0, 0));
}

uvec4[2] expand_run(uvec4 fetched[2]) {
    const uvec2 high = kHighBits == 4 ? fetched[0].zw : uvec2(fetched[0].z, fetched[0].z >> 8);
    uvec4 halves[2];
    [[unroll]] for (uint i = 0; i < 8; i++) {
        const uint column = i / 4, pair = i % 4;
        // As the low bits of 1024 in fp16, an integer needs no conversion. The difference must be taken first.
        const f16vec2 raised = unpackFloat2x16(two_integers(fetched[0][column], high[column], pair) | 0x64006400u);
        precise const f16vec2 values = (raised - float16_t(1024 + kZero)) * unpackFloat2x16(fetched[1].x)[column];
        halves[pair / 2][column + pair % 2 * 2] = packFloat2x16(values);
    }
    return halves;
}
#endif
