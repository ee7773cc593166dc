// `w` as integers of WEIGHT_BITS, with a step for each BLOCK_SIZE of a column. layer/vulkan/weight_blocks.cpp packs
// them for the `fragments` loop: a lane's share of a matrix is a run of kRunWords, which holds 8 places along K of
// two columns. The steps follow, as [block, column].

const uint kRunWords = WEIGHT_BITS / 2;

DECLARE_BUFFER(packed_words, w, restrict readonly, uint, 4);
DECLARE_BUFFER(packed_pairs, w, restrict readonly, uvec2, 8);

uint run_start(uint block_of_columns, uint step, uint matrix, uint lane) {
    return (((block_of_columns * WEIGHT_STEPS + step) * 2 + matrix) * 32 + lane) * kRunWords;
}

uint step_position(uint column, uint k) {
    return CEIL_DIV(N, 32) * 32 * (WEIGHT_STEPS * 2 * kRunWords + k / BLOCK_SIZE) + column;
}

// The four integers from `bit` of `low` on, which may reach into `high`.
vec4 four_integers(uint low, uint high, uint bit) {
    const int fields = int(bit + 4 * WEIGHT_BITS > 32 ? low >> bit | high << (32 - bit) : low >> bit);
    return vec4(bitfieldExtract(fields, 0, WEIGHT_BITS), bitfieldExtract(fields, WEIGHT_BITS, WEIGHT_BITS),
                bitfieldExtract(fields, 2 * WEIGHT_BITS, WEIGHT_BITS), bitfieldExtract(fields, 3 * WEIGHT_BITS, WEIGHT_BITS));
}

// The other loops read it like any tensor. Places past K hold zeros.
#define w_row(i) (i)
#define w_tap(i) 0

vec4 w_load_or(uint column, uint k, uint limit, float filler) {
    const uint bit = (column % 2 * 8 + k % 8) * WEIGHT_BITS;
    const uint at = run_start(column / 32, k / 32, column / 2 % 2, column % 32 / 4 * 4 + k % 32 / 8) + bit / 32;
    const uint high = WEIGHT_BITS == 6 ? BUFFER(packed_words, w)[at + 1] : 0;
    const float step = uintBitsToFloat(BUFFER(packed_words, w)[step_position(column, k)]);
    return four_integers(BUFFER(packed_words, w)[at], high, bit % 32) * step;
}

#if HALF_OPERANDS
uvec2 as_halves(vec4 value) { return uvec2(packFloat2x16(f16vec2(value.xy)), packFloat2x16(f16vec2(value.zw))); }
#define w_load_4_halves(column, k, limit) as_halves(w_load_or(column, k, limit, 0))
#define w_load_8_halves(column, k, limit) uvec4(w_load_4_halves(column, k, limit), w_load_4_halves(column, k + 4, limit))
#endif

#if LOOP_FRAGMENTS
// A lane's run, and the steps of its two columns. It is expanded only when it is used, so that nothing waits for it.
uvec4[2] fetch_run(uint block_of_columns, uint step, uint matrix, uint lane) {
    const uint at = run_start(block_of_columns, step, matrix, lane);
    uvec4 run = uvec4(0);
    if (kRunWords == 3) {
        [[unroll]] for (uint i = 0; i < 3; i++) run[i] = BUFFER(packed_words, w)[at + i];
    } else {
        run.xy = BUFFER(packed_pairs, w)[at / 2];
        if (kRunWords == 4) run.zw = BUFFER(packed_pairs, w)[at / 2 + 1];
    }
    const uint column = block_of_columns * 32 + lane / 4 * 4 + matrix * 2;
    return uvec4[2](run, uvec4(BUFFER(packed_pairs, w)[step_position(column, step * 32) / 2], 0, 0));
}

uvec4[2] expand_run(uvec4 fetched[2]) {
    uvec4 halves[2];
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint column = i / 2, bit = 4 * i * WEIGHT_BITS;
        const vec4 integers = four_integers(fetched[0][bit / 32], fetched[0][min(bit / 32 + 1, 3)], bit % 32);
        const uvec2 words = as_halves(integers * uintBitsToFloat(fetched[1][column]));
        halves[i % 2][column] = words.x;
        halves[i % 2][column + 2] = words.y;
    }
    return halves;
}
#endif
