#pragma once

#include <Eigen/Core>
#include <bit>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

/// One function for each row of graph/element_op.h. Those that take `Values` work on a whole run, which lets Eigen
/// vectorise them; the compiler vectorises the simple ones among the rest. Only vector_kernels_body.h includes this.
namespace tessera::cpu {
namespace {

using Values = Eigen::Map<const Eigen::ArrayXf>;

inline float op_identity(float x) { return x; }
inline float op_abs(float x) { return std::fabs(x); }
inline float op_neg(float x) { return -x; }
inline float op_sign(float x) { return x > 0 ? 1.F : x < 0 ? -1.F : 0.F; }
inline auto op_floor(const Values& x) { return x.floor(); }
inline auto op_ceil(const Values& x) { return x.ceil(); }
inline float op_trunc(float x) { return std::trunc(x); }
inline auto op_round_even(const Values& x) { return x.rint(); }
inline auto op_round_away(const Values& x) { return x.round(); }
inline float op_from_int32(float x) { return static_cast<float>(std::bit_cast<int32_t>(x)); }

inline float op_square(float x) { return x * x; }
inline float op_sqrt(float x) { return std::sqrt(x); }
inline float op_rsqrt(float x) { return 1 / std::sqrt(x); }
inline float op_reciprocal(float x) { return 1 / x; }
inline auto op_exp(const Values& x) { return x.exp(); }
inline float op_expm1(float x) { return std::expm1(x); }
inline float op_log(float x) { return std::log(x); }
inline float op_log1p(float x) { return std::log1p(x); }
inline float op_log10(float x) { return std::log10(x); }

inline float op_sin(float x) { return std::sin(x); }
inline float op_cos(float x) { return std::cos(x); }
inline float op_tan(float x) { return std::tan(x); }
inline float op_asin(float x) { return std::asin(x); }
inline float op_acos(float x) { return std::acos(x); }
inline float op_atan(float x) { return std::atan(x); }
inline float op_sinh(float x) { return std::sinh(x); }
inline float op_cosh(float x) { return std::cosh(x); }
inline auto op_tanh(const Values& x) { return x.tanh(); }
inline float op_asinh(float x) { return std::asinh(x); }
inline float op_acosh(float x) { return std::acosh(x); }
inline float op_atanh(float x) { return std::atanh(x); }
inline auto op_erf(const Values& x) { return x.erf(); }

inline float op_add(float a, float b) { return a + b; }
inline float op_sub(float a, float b) { return a - b; }
inline float op_mul(float a, float b) { return a * b; }
inline float op_div(float a, float b) { return a / b; }
inline float op_max(float a, float b) { return a < b ? b : a; }
inline float op_min(float a, float b) { return b < a ? b : a; }
inline float op_pow(float a, float b) { return std::pow(a, b); }
inline float op_atan2(float a, float b) { return std::atan2(a, b); }
inline float op_fmod(float a, float b) { return std::fmod(a, b); }
/// a - b * round_even(a / b), as in IEEE 754.
inline float op_remainder(float a, float b) { return std::remainder(a, b); }
inline float op_floor_div(float a, float b) { return std::floor(a / b); }
inline float op_logaddexp(float a, float b) {
    // Equal infinities have no difference.
    return op_max(a, b) + std::log1p(a == b ? 1 : std::exp(-std::fabs(a - b)));
}
inline float op_greater(float a, float b) { return a > b ? 1.F : 0.F; }
inline float op_fma(float a, float b, float c) { return a * b + c; }
inline float op_clamp(float x, float low, float high) { return op_min(op_max(x, low), high); }
inline float op_select(float condition, float a, float b) { return condition != 0 ? a : b; }

inline float op_relu(float x) { return op_max(x, 0); }
inline float op_leaky_relu(float x, float slope) { return x < 0 ? x * slope : x; }
inline float op_elu(float x, float alpha) { return x < 0 ? std::expm1(x) * alpha : x; }
inline auto op_sigmoid(const Values& x) { return 1.F / (1.F + (-x).exp()); }
inline auto op_swish(const Values& x) { return x / (1.F + (-x).exp()); }
inline float op_softplus(float x) { return op_logaddexp(x, 0); }
inline float op_mish(float x) { return x * std::tanh(op_softplus(x)); }
inline auto op_gelu(const Values& x) { return 0.5F * x * (x * -0.70710678F).erfc(); }
/// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
inline auto op_gelu_tanh(const Values& x) { return x / (1.F + (-1.59576912F * (x + 0.044715F * x.cube())).exp()); }
inline float op_hard_sigmoid(float x, float alpha, float beta) { return op_clamp(x * alpha + beta, 0, 1); }
inline float op_hard_swish(float x, float alpha, float beta) { return x * op_hard_sigmoid(x, alpha, beta); }

}  // namespace
}  // namespace tessera::cpu
