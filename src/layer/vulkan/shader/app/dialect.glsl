// The types and macros that ncnn gives to apps' shaders: `sfp` is a number as stored, `afp` as computed with, and `lfp`
// as held in shared memory. It holds only directives, since an app's own #extension lines come after it.

#define ncnn_glsl_version 1
// A specialization constant, or the push constant of that name where it is zero.
#define psc(x) (x == 0 ? p.x : x)

#if NCNN_fp16_arithmetic
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define afp float16_t
#define afpvec2 f16vec2
#define afpvec4 f16vec4
#define afpvec8 f16mat2x4
#define afpmat4 f16mat4
#else
#define afp float
#define afpvec2 vec2
#define afpvec4 vec4
#define afpvec8 mat2x4
#define afpmat4 mat4
#endif

// Some apps define `sfp` again, which is only allowed with these very words.
#if NCNN_fp16_storage
#extension GL_EXT_shader_16bit_storage : require
#define sfp float16_t
#define sfpvec2 f16vec2
#define sfpvec4 f16vec4
// Shaders declare `struct sfpvec8 { f16vec4 abcd; f16vec4 efgh; }` themselves.
#define buffer_ld8(from, i) afpvec8(afpvec4(from[i].abcd), afpvec4(from[i].efgh))
#define buffer_st8(to, i, v) { to[i].abcd = f16vec4((v)[0]); to[i].efgh = f16vec4((v)[1]); }
#elif NCNN_fp16_packed
#define sfp uint
#define sfpvec2 uint
#define sfpvec4 uvec2
#define sfpvec8 uvec4
#else
#define sfp float
#define sfpvec2 vec2
#define sfpvec4 vec4
#define sfpvec8 mat2x4
#define buffer_ld8(from, i) afpvec8(from[i])
#define buffer_st8(to, i, v) { to[i] = mat2x4(v); }
#endif

// Changes some bits of a word, while other invocations may be changing the rest.
#define tessera_store_bits(word, type, first, count, bits) \
    { atomicAnd(word, type(bitfieldInsert(~0u, 0u, int(first), count))); \
      atomicOr(word, type(bitfieldInsert(0u, uint(bits), int(first), count))); }

#if NCNN_fp16_packed
#define tessera_unpack4(words) afpvec4(vec4(unpackHalf2x16((words).x), unpackHalf2x16((words).y)))
#define tessera_pack4(v) uvec2(packHalf2x16(vec4(v).xy), packHalf2x16(vec4(v).zw))
#define buffer_ld1(from, i) afp(unpackHalf2x16(from[(i) / 2] >> ((i) % 2 * 16)).x)
#define buffer_ld2(from, i) afpvec2(unpackHalf2x16(from[i]))
#define buffer_ld4(from, i) tessera_unpack4(from[i])
#define buffer_ld8(from, i) afpvec8(tessera_unpack4(from[i].xy), tessera_unpack4(from[i].zw))
#define buffer_st1(to, i, v) \
    { uint tessera_half = packHalf2x16(vec2(v, 0)); tessera_store_bits(to[(i) / 2], uint, (i) % 2 * 16, 16, tessera_half) }
#define buffer_st2(to, i, v) { to[i] = packHalf2x16(vec2(v)); }
#define buffer_st4(to, i, v) { to[i] = tessera_pack4(v); }
#define buffer_st8(to, i, v) { to[i] = uvec4(tessera_pack4((v)[0]), tessera_pack4((v)[1])); }
#else
#define buffer_ld1(from, i) afp(from[i])
#define buffer_ld2(from, i) afpvec2(from[i])
#define buffer_ld4(from, i) afpvec4(from[i])
#define buffer_st1(to, i, v) { to[i] = sfp(v); }
#define buffer_st2(to, i, v) { to[i] = sfpvec2(v); }
#define buffer_st4(to, i, v) { to[i] = sfpvec4(v); }
#endif

#define buffer_cp1(to, i, from, j) buffer_st1(to, i, buffer_ld1(from, j))
#define buffer_cp2(to, i, from, j) { to[i] = from[j]; }
#define buffer_cp4(to, i, from, j) { to[i] = from[j]; }
#define buffer_cp8(to, i, from, j) buffer_st8(to, i, buffer_ld8(from, j))
#define buffer_cp1to4(to, i, from, j) \
    buffer_st4(to, i, afpvec4(buffer_ld1(from, (j).x), buffer_ld1(from, (j).y), buffer_ld1(from, (j).z), \
                              buffer_ld1(from, (j).w)))
#define buffer_cp4to1(to, i, from, j) \
    for (int tessera_lane = 0; tessera_lane < 4; tessera_lane++) \
        buffer_st1(to, (i)[tessera_lane], buffer_ld4(from, j)[tessera_lane])

#define lfp afp
#define lfpvec4 afpvec4
#define buffer_sm1(from, i) buffer_ld1(from, i)
#define buffer_sm4(from, i) buffer_ld4(from, i)
#define lfp2afp(v) (v)
#define afp2lfp(v) (v)
#define lfp2afpvec4(v) (v)
#define afp2lfpvec4(v) (v)

#if NCNN_int8_arithmetic
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif
#if NCNN_int8_storage
#extension GL_EXT_shader_8bit_storage : require
#define sint8 int8_t
#define i8buffer_ld1(from, i) int(from[i])
#define i8buffer_st1(to, i, v) { to[i] = int8_t(v); }
#else
#define sint8 int
#define i8buffer_ld1(from, i) bitfieldExtract(from[(i) / 4], int(i) % 4 * 8, 8)
#define i8buffer_st1(to, i, v) { int tessera_byte = int(v); tessera_store_bits(to[(i) / 4], int, (i) % 4 * 8, 8, tessera_byte) }
#endif
#define sint8vec4 int
#define aint8 int
#define aint8vec4 ivec4
#define unpackInt4x8(word) (ivec4(word) << ivec4(24, 16, 8, 0) >> 24)
#define packInt4x8(v) ((v).x & 255 | ((v).y & 255) << 8 | ((v).z & 255) << 16 | (v).w << 24)
#define i8buffer_ld4(from, i) unpackInt4x8(from[i])
#define i8buffer_st4(to, i, v) { to[i] = packInt4x8(v); }
#define i8buffer_cp1(to, i, from, j) i8buffer_st1(to, i, i8buffer_ld1(from, j))
#define i8buffer_cp4(to, i, from, j) { to[i] = from[j]; }
