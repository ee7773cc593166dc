// Declares the operand whose traits the macro TENSOR names, and its loads or stores. Include it once for each operand.
//
// An element's position is the sum of the operand's index macros, such as x_row(r) + x_col(c). The functions take the
// sum of all but the last as `base`, and work on the vector that starts at column `col`, which is below `limit`.
// No memory is touched outside the aligned 16 bytes around a column below `limit`.

#define NAME TENSOR(PICK_NAME)
#define ALIGN TENSOR(PICK_ALIGN)
#define HALF (TENSOR(PICK_TYPE) == FP16)
#define MEMBER(name) PASTE(NAME, name)
#define VIEW(name) BUFFER(MEMBER(name), NAME)
#define AT(col) (MEMBER(_START) + base + MEMBER(_col)(col))

#if TENSOR(PICK_USE) == READ
#define ACCESS restrict readonly
#elif TENSOR(PICK_USE) == WRITTEN
#define ACCESS restrict writeonly
#else
#define ACCESS restrict
#endif

#if HALF
#define SCALAR float16_t
#define PAIR f16vec2
#define QUAD f16vec4
#define BYTES 2
#elif TENSOR(PICK_TYPE) == BF16
#define SCALAR uint16_t
#define PAIR u16vec2
#define QUAD u16vec4
#define BYTES 2
#else
#define SCALAR float
#define PAIR vec2
#define QUAD vec4
#define BYTES 4
#endif

// WIDEN takes what was loaded to a `type` of floats, by way of `bits` of as many words if need be.
#if TENSOR(PICK_TYPE) == BF16
#define WIDEN(type, bits, stored) uintBitsToFloat(bits(stored) << 16)
#define TO_STORE(value) bf16_bits(value)
#else
#define WIDEN(type, bits, stored) type(stored)
#define TO_STORE(value) value
#endif

DECLARE_BUFFER(MEMBER(_scalars), NAME, ACCESS, SCALAR, BYTES);
#if ALIGN >= 4
DECLARE_BUFFER(MEMBER(_quads), NAME, ACCESS, QUAD, 4 * BYTES);
#elif ALIGN == 2
DECLARE_BUFFER(MEMBER(_pairs), NAME, ACCESS, PAIR, 2 * BYTES);
#endif

#if TENSOR(PICK_USE) != READ

void MEMBER(_store)(uint base, uint col, uint limit, vec4 value) {
#if ALIGN >= 4
    if (limit % 4 == 0 || col + 4 <= limit) {
        VIEW(_quads)[AT(col) / 4] = QUAD(TO_STORE(value));
        return;
    }
#elif ALIGN == 2
    if (limit % 2 == 0 || col + 4 <= limit) {
        VIEW(_pairs)[AT(col) / 2] = PAIR(TO_STORE(value).xy);
        if (col + 4 <= limit) VIEW(_pairs)[AT(col + 2) / 2] = PAIR(TO_STORE(value).zw);
        return;
    }
#endif
    REPEAT(4, if (i == 0 || col + i < limit) VIEW(_scalars)[AT(col + i)] = SCALAR(TO_STORE(value)[i]))
}

#endif
#if TENSOR(PICK_USE) != WRITTEN

float MEMBER(_load1)(uint base, uint col) {
    return WIDEN(float, uint, VIEW(_scalars)[AT(col)]);
}

// Lanes from `limit` on hold anything, NaN included.
vec4 MEMBER(_load)(uint base, uint col, uint limit) {
#if ALIGN >= 4
    return WIDEN(vec4, uvec4, VIEW(_quads)[AT(col) / 4]);
#elif ALIGN == 2
    const uint second = col + 2 < limit ? col + 2 : col;
    return vec4(WIDEN(vec2, uvec2, VIEW(_pairs)[AT(col) / 2]), WIDEN(vec2, uvec2, VIEW(_pairs)[AT(second) / 2]));
#elif ALIGN == 1
    const uvec4 cols = min(col + uvec4(0, 1, 2, 3), limit - 1);
    return vec4(MEMBER(_load1)(base, col), MEMBER(_load1)(base, cols.y), MEMBER(_load1)(base, cols.z),
                MEMBER(_load1)(base, cols.w));
#else
    return vec4(MEMBER(_load1)(base, col));
#endif
}

// Lanes from `limit` on hold `filler`.
vec4 MEMBER(_load_or)(uint base, uint col, uint limit, float filler) {
    const vec4 value = MEMBER(_load)(base, col, limit);
    if (ALIGN >= 4 && limit % 4 == 0) return value;
    return mix(vec4(filler), value, lanes_below(col, limit));
}

#ifdef WITH_PACKED_HALVES

#if HALF
DECLARE_BUFFER(MEMBER(_words), NAME, ACCESS, uint, 4);
DECLARE_BUFFER(MEMBER(_double_words), NAME, ACCESS, uvec2, 8);
DECLARE_BUFFER(MEMBER(_quad_words), NAME, ACCESS, uvec4, 16);
#endif

// Four columns as fp16, with zeros from `limit` on.
uvec2 MEMBER(_load_4_halves)(uint base, uint col, uint limit) {
#if HALF && ALIGN >= 4
    const uvec2 words = VIEW(_double_words)[AT(col) / 4];
    return limit % 4 == 0 ? words : words & half_masks(col, limit).xy;
#elif HALF && ALIGN == 2
    const uint second = col + 2 < limit ? col + 2 : col;
    return uvec2(VIEW(_words)[AT(col) / 2], VIEW(_words)[AT(second) / 2]) & half_masks(col, limit).xy;
#else
    const vec4 value = MEMBER(_load_or)(base, col, limit, 0);
#if !HALF
    check_half_range(value, kOperandFlag);
#endif
    return uvec2(packFloat2x16(f16vec2(value.xy)), packFloat2x16(f16vec2(value.zw)));
#endif
}

uvec4 MEMBER(_load_8_halves)(uint base, uint col, uint limit) {
#if HALF && ALIGN == 8
    const uvec4 words = VIEW(_quad_words)[AT(col) / 8];
    return limit % 8 == 0 ? words : words & half_masks(col, limit);
#else
    uvec4 words = uvec4(MEMBER(_load_4_halves)(base, col, limit), 0, 0);
    if (col + 4 < limit) words.zw = MEMBER(_load_4_halves)(base, col + 4, limit);
    return words;
#endif
}

#endif
#endif

#undef NAME
#undef ALIGN
#undef HALF
#undef MEMBER
#undef VIEW
#undef AT
#undef ACCESS
#undef SCALAR
#undef PAIR
#undef QUAD
#undef BYTES
#undef WIDEN
#undef TO_STORE
#undef TENSOR
