// Products of 16x8x16 matrices whose elements have known owners. Lane 4 * g + t of a subgroup holds:
//   of the 16x16 weights, rows g and g + 8, and of each its t-th share of K;
//   of the 16x8 pixels, column g, and the same share of K;
//   of the 16x8 sums, rows g and g + 8 of columns 2 * t and 2 * t + 1.
// Which places along K make a share does not matter, as long as both operands agree. So a lane's share of two
// products is simply one unit. Vulkan does not promise these owners; the self-check proves them.
//
// With INTEGERS the matrices are 16x8x32, and one product takes the whole unit. Only the first weights are used.
//
// Matrices are filled without loops. These functions are inlined hundreds of times, and with that many loops NVIDIA's
// compiler stops unrolling and keeps the sums in memory, at ten times the cost.

#if SIMULATED_FRAGMENTS

#define Sums SumQuad
shared uvec4 lane_operands[kGroups + 2][THREADS];

float dot_of_halves(uvec4 a, uvec4 b) {
    float sum = 0;
    for (int i = 0; i < 4; i++) sum += dot(unpackHalf2x16(a[i]), unpackHalf2x16(b[i]));
    return sum;
}

#if INTEGERS
uvec2 bytes_as_halves(uint word) {
    const vec4 values = vec4(ivec4(word << 24, word << 16, word << 8, word) >> 24);
    return uvec2(packHalf2x16(values.xy), packHalf2x16(values.zw));
}
#endif

void add_fragments(inout Sums sums[kGroups], uvec4 w0, uvec4 w1, uvec4 x[kGroups]) {
#if INTEGERS
    w1 = uvec4(bytes_as_halves(w0.z), bytes_as_halves(w0.w)).xzyw;
    w0 = uvec4(bytes_as_halves(w0.x), bytes_as_halves(w0.y)).xzyw;
#endif
    barrier();
    for (uint i = 0; i < kGroups; i++) lane_operands[i][THREAD] = x[i];
    lane_operands[kGroups][THREAD] = uvec4(w0.xz, w1.xz);
    lane_operands[kGroups + 1][THREAD] = uvec4(w0.yw, w1.yw);
    barrier();
    for (uint i = 0; i < 16 * kGroups; i++) {
        const uint group = i / 16, element = i / 4 % 4, t = i % 4;
        sums[group][element] += MATRIX_SUM(dot_of_halves(lane_operands[kGroups + element / 2][THREAD - LANE_T + t],
                                                         lane_operands[group][32 * PART + 4 * (2 * LANE_T + element % 2) + t]));
    }
}

#elif INTEGERS

#define Sums MATRIX_SUMS

// Past 1024, the low bits of an fp16 number are those of the integer.
uint halves_as_bytes(uvec2 words) {
    const u8vec4 first = unpack8(packFloat2x16(unpackFloat2x16(words.x) + float16_t(1536)));
    const u8vec4 second = unpack8(packFloat2x16(unpackFloat2x16(words.y) + float16_t(1536)));
    return pack32(u8vec4(first.xz, second.xz));
}

MATRIX_B pixel_matrix(uvec4 halves) {
    const uvec2 words = uvec2(halves_as_bytes(halves.xy), halves_as_bytes(halves.zw));
    MATRIX_B matrix;
    REPEAT(4, matrix[i] = unpack8(int(words.x))[i]; matrix[4 + i] = unpack8(int(words.y))[i])
    return matrix;
}

void add_fragments(inout Sums sums[kGroups], uvec4 w0, uvec4 w1, uvec4 x[kGroups]) {
    MATRIX_A weights;
    REPEAT(4, weights[i] = unpack8(int(w0.x))[i]; weights[4 + i] = unpack8(int(w0.z))[i])
    REPEAT(4, weights[8 + i] = unpack8(int(w0.y))[i]; weights[12 + i] = unpack8(int(w0.w))[i])
    [[unroll]] for (uint group = 0; group < kGroups; group++) {
        sums[group] = coopMatMulAdd(weights, pixel_matrix(x[group]), sums[group]);
    }
}

#else

#define Sums MATRIX_SUMS

// The words come in the order of the registers that the matrix unit reads, which spares moving them.
MATRIX_A weight_matrix(uvec4 words) {
    MATRIX_A matrix;
    REPEAT(4, const f16vec2 pair = unpackFloat2x16(words.xzyw[i]); matrix[2 * i] = pair.x; matrix[2 * i + 1] = pair.y)
    return matrix;
}

MATRIX_B pixel_matrix(uvec2 words) {
    MATRIX_B matrix;
    REPEAT(4, matrix[i] = unpackFloat2x16(words[i / 2])[i % 2])
    return matrix;
}

void add_fragments(inout Sums sums[kGroups], uvec4 w0, uvec4 w1, uvec4 x[kGroups]) {
    const MATRIX_A first = weight_matrix(w0), second = weight_matrix(w1);
    [[unroll]] for (uint i = 0; i < kGroups; i++) sums[i] = coopMatMulAdd(first, pixel_matrix(x[i].xy), sums[i]);
    [[unroll]] for (uint i = 0; i < kGroups; i++) sums[i] = coopMatMulAdd(second, pixel_matrix(x[i].zw), sums[i]);
}

#endif
