// The functions of graph/element_op.h. Vulkan allows its built-ins to be coarse, or undefined outside a small domain,
// so those that models rely on are rebuilt from exp, log and arithmetic.

#define NAN4 vec4(uintBitsToFloat(0x7fc00000u))

const float kPi = 3.14159265358979;

vec4 where_less(vec4 a, float b, vec4 then, vec4 otherwise) { return mix(otherwise, then, lessThan(a, vec4(b))); }
vec4 with_sign_of(vec4 size, vec4 x) {
    return uintBitsToFloat(floatBitsToUint(size) ^ (floatBitsToUint(x) & 0x80000000u));
}

vec4 op_identity(vec4 x) { return x; }
vec4 op_abs(vec4 x) { return abs(x); }
vec4 op_neg(vec4 x) { return -x; }
vec4 op_sign(vec4 x) { return sign(x); }
vec4 op_floor(vec4 x) { return floor(x); }
vec4 op_ceil(vec4 x) { return ceil(x); }
vec4 op_trunc(vec4 x) { return trunc(x); }
vec4 op_round_even(vec4 x) { return roundEven(x); }
vec4 op_round_away(vec4 x) { return trunc(x + with_sign_of(vec4(0.49999997), x)); }
vec4 op_from_int32(vec4 x) { return vec4(floatBitsToInt(x)); }
vec4 op_square(vec4 x) { return x * x; }
vec4 op_sqrt(vec4 x) { return sqrt(x); }
vec4 op_rsqrt(vec4 x) { return inversesqrt(x); }
vec4 op_reciprocal(vec4 x) { return 1 / x; }
vec4 op_exp(vec4 x) { return exp(x); }
vec4 op_log(vec4 x) { return log(x); }
vec4 op_log10(vec4 x) { return log(x) * 0.434294481903252; }

vec4 op_expm1(vec4 x) {
    const vec4 series = x * (1 + x * (0.5 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120)))));
    return where_less(abs(x), 0.1, series, exp(x) - 1);
}

vec4 op_log1p(vec4 x) {
    const vec4 t = x / (2 + x);
    const vec4 t2 = t * t;
    return where_less(abs(x), 0.25, 2 * t * (1 + t2 * (1.0 / 3 + t2 * (0.2 + t2 * (1.0 / 7)))), log(1 + x));
}

// sin(x + half_turns * pi), for half_turns of 0 or 0.5. Pi is subtracted in three exact parts.
vec4 shifted_sine(vec4 x, float half_turns) {
    const vec4 whole = roundEven(x * (1 / kPi) + half_turns);
    const vec4 n = whole - half_turns;
    precise vec4 r = ((x - n * 3.140625) - n * 9.67502593994140625e-4) - n * 1.509957990978376e-7;
    const vec4 r2 = r * r;
    const vec4 series = 1.0 / 362880 - r2 * (1.0 / 39916800);
    const vec4 sine = r + r * r2 * (-1.0 / 6 + r2 * (1.0 / 120 + r2 * (-1.0 / 5040 + r2 * series)));
    return sine * (1 - 4 * fract(whole * 0.5));
}
vec4 op_sin(vec4 x) { return shifted_sine(x, 0); }
vec4 op_cos(vec4 x) { return shifted_sine(x, 0.5); }
vec4 op_tan(vec4 x) { return op_sin(x) / op_cos(x); }

vec4 op_atan2(vec4 y, vec4 x) {
    const vec4 longer = max(abs(x), abs(y));
    const vec4 ratio = mix(min(abs(x), abs(y)) / longer, vec4(0), equal(longer, vec4(0)));
    // Halving the angle twice brings its tangent under 0.2, where the series is short.
    vec4 t = ratio / (1 + sqrt(1 + ratio * ratio));
    t /= 1 + sqrt(1 + t * t);
    const vec4 t2 = t * t;
    vec4 angle = 4 * t * (1 + t2 * (-1.0 / 3 + t2 * (0.2 + t2 * (-1.0 / 7 + t2 * (1.0 / 9)))));
    angle = mix(angle, kPi / 2 - angle, greaterThan(abs(y), abs(x)));
    angle = mix(angle, kPi - angle, lessThan(floatBitsToInt(x), ivec4(0)));
    return with_sign_of(angle, y);
}
vec4 op_atan(vec4 x) { return op_atan2(x, vec4(1)); }
vec4 within_one(vec4 x, vec4 value) { return mix(value, NAN4, greaterThan(abs(x), vec4(1))); }
vec4 op_asin(vec4 x) { return within_one(x, op_atan2(x, sqrt((1 - x) * (1 + x)))); }
vec4 op_acos(vec4 x) { return within_one(x, op_atan2(sqrt((1 - x) * (1 + x)), x)); }

vec4 op_sinh(vec4 x) { return 0.5 * (op_expm1(x) - op_expm1(-x)); }
vec4 op_cosh(vec4 x) { return 0.5 * (exp(x) + exp(-x)); }
vec4 op_tanh(vec4 x) {
    const vec4 e = op_expm1(-2 * abs(x));
    return with_sign_of(-e / (2 + e), x);
}
vec4 op_asinh(vec4 x) {
    const vec4 a = abs(x);
    return with_sign_of(where_less(a, 1e9, op_log1p(a + a * a / (1 + sqrt(1 + a * a))), log(a) + log(2.0)), x);
}
vec4 op_acosh(vec4 x) { return log(x + sqrt(x - 1) * sqrt(x + 1)); }
vec4 op_atanh(vec4 x) { return 0.5 * (op_log1p(x) - op_log1p(-x)); }

// erfc(|x|) within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun.
vec4 erfc_of_size(vec4 x) {
    const vec4 t = 1 / (1 + 0.3275911 * abs(x));
    return t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) *
           exp(-x * x);
}
vec4 op_erf(vec4 x) {
    const vec4 series = 1.12837916709551 * x * (1 + x * x * (-1.0 / 3 + x * x * 0.1));
    return where_less(abs(x), 0.1, series, with_sign_of(1 - erfc_of_size(x), x));
}

vec4 op_relu(vec4 x) { return max(x, 0); }
// The bound keeps the divisor under 2^126, past which Vulkan leaves division undefined.
vec4 op_sigmoid(vec4 x) { return 1 / (1 + exp(min(-x, 87))); }
vec4 op_swish(vec4 x) { return x * op_sigmoid(x); }
vec4 op_softplus(vec4 x) { return max(x, 0) + op_log1p(exp(-abs(x))); }
vec4 op_mish(vec4 x) {
    const vec4 e = exp(min(x, 20));
    const vec4 n = e * (e + 2);
    return x * (n / (n + 2));
}
vec4 op_gelu(vec4 x) {
    const vec4 tail = 0.5 * erfc_of_size(x * 0.707106781186548);
    return x * where_less(x, 0, tail, 1 - tail);
}
vec4 op_gelu_tanh(vec4 x) { return x * op_sigmoid(1.59576912160573 * x * (1 + 0.044715 * x * x)); }

vec4 op_add(vec4 a, vec4 b) { return a + b; }
vec4 op_sub(vec4 a, vec4 b) { return a - b; }
// Never merged with a sum that follows, so that an int8 layer's rescaling rounds as on the CPU.
vec4 op_mul(vec4 a, vec4 b) {
    precise vec4 product = a * b;
    return product;
}
vec4 op_div(vec4 a, vec4 b) { return a / b; }
vec4 op_max(vec4 a, vec4 b) { return max(a, b); }
vec4 op_min(vec4 a, vec4 b) { return min(a, b); }

vec4 op_pow(vec4 a, vec4 b) {
    vec4 size = mix(pow(abs(a), b), where_less(b, 0, vec4(INFINITY), vec4(0)), equal(a, vec4(0)));
    const vec4 parity = fract(b * 0.5);
    const vec4 of_negative = mix(mix(NAN4, -size, equal(parity, vec4(0.5))), size, equal(parity, vec4(0)));
    return mix(where_less(a, 0, of_negative, size), vec4(1), equal(b, vec4(0)));
}

// a / b, corrected so that rounding it to a whole number is not upset by the few ulps that division may be off.
vec4 exact_quotient(vec4 a, vec4 b) {
    const vec4 q = a / b;
    return mix(q + fma(-q, b, a) / b, q, isinf(q));
}
vec4 op_fmod(vec4 a, vec4 b) { return fma(-trunc(exact_quotient(a, b)), b, a); }
vec4 op_remainder(vec4 a, vec4 b) { return fma(-roundEven(exact_quotient(a, b)), b, a); }
vec4 op_floor_div(vec4 a, vec4 b) { return floor(exact_quotient(a, b)); }
vec4 op_logaddexp(vec4 a, vec4 b) { return max(a, b) + op_log1p(mix(exp(-abs(a - b)), vec4(1), equal(a, b))); }
vec4 op_greater(vec4 a, vec4 b) { return vec4(greaterThan(a, b)); }
vec4 op_leaky_relu(vec4 x, vec4 slope) { return where_less(x, 0, x * slope, x); }
vec4 op_elu(vec4 x, vec4 alpha) { return where_less(x, 0, alpha * op_expm1(x), x); }

vec4 op_fma(vec4 a, vec4 b, vec4 c) { return a * b + c; }
vec4 op_clamp(vec4 x, vec4 low, vec4 high) { return min(max(x, low), high); }
vec4 op_select(vec4 a, vec4 b, vec4 c) { return mix(b, c, equal(a, vec4(0))); }
vec4 op_hard_sigmoid(vec4 x, vec4 alpha, vec4 beta) { return clamp(x * alpha + beta, 0, 1); }
vec4 op_hard_swish(vec4 x, vec4 alpha, vec4 beta) { return x * op_hard_sigmoid(x, alpha, beta); }
