#pragma once

#include <cstdint>
#include <string_view>

namespace tessera {

/// Every element-wise function, as (name, operand count). Each has a CPU function `op_NAME` in
/// layer/cpu/element_functions.h and a GLSL one in shader/lib/element_functions.glsl.
// clang-format off
#define TESSERA_ELEMENT_OPS(X) \
    X(identity, 1) X(abs, 1) X(neg, 1) X(sign, 1) X(floor, 1) X(ceil, 1) X(trunc, 1) \
    X(round_even, 1) X(round_away, 1) \
    X(from_int32, 1)   /* the integer that has x's bits */ \
    X(square, 1) X(sqrt, 1) X(rsqrt, 1) X(reciprocal, 1) X(exp, 1) X(expm1, 1) X(log, 1) X(log1p, 1) X(log10, 1) \
    X(sin, 1) X(cos, 1) X(tan, 1) X(asin, 1) X(acos, 1) X(atan, 1) \
    X(sinh, 1) X(cosh, 1) X(tanh, 1) X(asinh, 1) X(acosh, 1) X(atanh, 1) X(erf, 1) \
    X(relu, 1) X(sigmoid, 1) X(swish, 1) X(mish, 1) X(softplus, 1) X(gelu, 1) X(gelu_tanh, 1) \
    X(add, 2) X(sub, 2) X(mul, 2) X(div, 2) X(max, 2) X(min, 2) X(pow, 2) X(atan2, 2) \
    X(fmod, 2) X(remainder, 2) X(floor_div, 2) X(logaddexp, 2) \
    X(greater, 2)      /* a > b ? 1 : 0 */ \
    X(leaky_relu, 2)   /* x, slope */ \
    X(elu, 2)          /* x, alpha */ \
    X(fma, 3)          /* a * b + c */ \
    X(clamp, 3)        /* x, low, high */ \
    X(select, 3)       /* a != 0 ? b : c */ \
    X(hard_sigmoid, 3) /* clamp(x * alpha + beta, 0, 1) */ \
    X(hard_swish, 3)   /* x * hard_sigmoid(x, alpha, beta) */
// clang-format on

enum class ElementOp : uint8_t {
#define TESSERA_ENUMERATOR(name, arity) name,
    TESSERA_ELEMENT_OPS(TESSERA_ENUMERATOR)
#undef TESSERA_ENUMERATOR
};

struct ElementOpInfo {
    std::string_view name;
    int arity;
};

inline constexpr ElementOpInfo kElementOps[] = {
#define TESSERA_ROW(name, arity) {#name, arity},
    TESSERA_ELEMENT_OPS(TESSERA_ROW)
#undef TESSERA_ROW
};

constexpr const ElementOpInfo& info(ElementOp op) { return kElementOps[static_cast<int>(op)]; }

}  // namespace tessera
