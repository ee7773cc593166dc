// Units of 16 int8 values, for every loop but `fragments`. x is stored as floats, and w as rows of WEIGHT_UNITS.

vec4 load_whole_numbers(uint base, uint col, uint limit) { return x_load_or(base, col, limit, 0); }
DECLARE_LOADS(quad, vec4, load_whole_numbers, none)
DECLARE_BUFFER(weight_units, w, restrict readonly, uvec4, 16);

uint x_word(Row row, uint k) {
    // Past 2^23, a float's low bits are those of the integer.
    const uvec4 bytes = floatBitsToUint(x_quad(row, locate_depth(k)) + 12582912.0) & 255u;
    return bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24;
}

uint locate_column(uint n) { return (problem * N + min(n, N - 1)) * WEIGHT_UNITS; }

#define UNIT 16
#define x_unit(row, k) uvec4(x_word(row, k), x_word(row, (k) + 4), x_word(row, (k) + 8), x_word(row, (k) + 12))
// x is zero past the end of K.
#define w_unit(column, k) BUFFER(weight_units, w)[column + min((k) / UNIT, WEIGHT_UNITS - 1)]

#ifndef MATRIX_M
#define Values uvec4
#define values_of_unit uvec4
#define x_values x_unit
#define w_values w_unit

void add_products(inout ivec4 sums, uvec4 x, uvec4 w0, uvec4 w1, uvec4 w2, uvec4 w3) {
#define DOT(w) dotPacked4x8EXT(int(x[i]), int(w[i]))
    [[unroll]] for (int i = 0; i < 4; i++) sums += ivec4(DOT(w0), DOT(w1), DOT(w2), DOT(w3));
}
#endif
