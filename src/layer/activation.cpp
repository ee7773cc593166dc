#include <cfloat>
#include <cmath>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

/// function(x, first).
LayerPtr with_number(const LayerDeclaration& layer, Op function, float first) {
    return unary_layer(layer, [=](Builder& builder, const Value& x) { return builder.map(function, {x, first}); });
}

/// function(x, parameter 0, parameter 1).
LayerPtr with_parameters(const LayerDeclaration& layer, Op function, float first_default, float second_default) {
    const float first = layer.params.get_float(0, first_default);
    const float second = layer.params.get_float(1, second_default);
    return unary_layer(layer,
                       [=](Builder& builder, const Value& x) { return builder.map(function, {x, first, second}); });
}

/// A function of x * parameter 1 + parameter 2, as Exp, Log and Power are.
LayerPtr after_affine(const LayerDeclaration& layer, const std::function<Value(Builder&, const Value&)>& function) {
    const float scale = layer.params.get_float(1, 1);
    const float shift = layer.params.get_float(2, 0);
    return unary_layer(
        layer, [=](Builder& builder, const Value& x) { return function(builder, affine(builder, x, scale, shift)); });
}

/// Stands for e.
constexpr float kNaturalBase = -1;

}  // namespace

LayerPtr element_function(const LayerDeclaration& layer, Op function) {
    return unary_layer(layer, [=](Builder& builder, const Value& x) { return builder.map(function, {x}); });
}

LayerPtr make_unary_op(const LayerDeclaration& layer) {
    static constexpr Op kFunctions[] = {Op::abs,        Op::neg,   Op::floor, Op::ceil,       Op::square, Op::sqrt,
                                        Op::rsqrt,      Op::exp,   Op::log,   Op::sin,        Op::cos,    Op::tan,
                                        Op::asin,       Op::acos,  Op::atan,  Op::reciprocal, Op::tanh,   Op::log10,
                                        Op::round_even, Op::trunc, Op::sign,  Op::expm1,      Op::sinh,   Op::asinh,
                                        Op::cosh,       Op::acosh, Op::atanh, Op::log1p};
    return element_function(layer, kFunctions[int_in(layer.params, 0, 0, {0, std::size(kFunctions) - 1})]);
}

LayerPtr make_relu(const LayerDeclaration& layer) {
    const float slope = layer.params.get_float(0);
    if (slope != 0) return with_number(layer, Op::leaky_relu, slope);
    return moving_layer(layer, [](Builder& builder, const Value& x) { return builder.map(Op::relu, {x}); });
}

LayerPtr make_gelu(const LayerDeclaration& layer) {
    return element_function(layer, flag(layer.params, 0) ? Op::gelu_tanh : Op::gelu);
}

LayerPtr make_elu(const LayerDeclaration& layer) {
    return with_number(layer, Op::elu, layer.params.get_float(0, 0.1F));
}
LayerPtr make_threshold(const LayerDeclaration& layer) {
    return with_number(layer, Op::greater, layer.params.get_float(0));
}
LayerPtr make_clip(const LayerDeclaration& layer) { return with_parameters(layer, Op::clamp, -FLT_MAX, FLT_MAX); }
LayerPtr make_hard_sigmoid(const LayerDeclaration& layer) {
    return with_parameters(layer, Op::hard_sigmoid, 0.2F, 0.5F);
}
LayerPtr make_hard_swish(const LayerDeclaration& layer) { return with_parameters(layer, Op::hard_swish, 0.2F, 0.5F); }

LayerPtr make_dropout(const LayerDeclaration& layer) {
    const float scale = layer.params.get_float(0, 1);
    return unary_layer(layer, [=](Builder& builder, const Value& x) { return affine(builder, x, scale); });
}

LayerPtr make_celu(const LayerDeclaration& layer) {
    const float alpha = layer.params.get_float(0, 1);
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        const Value curve = builder.map(Op::expm1, {builder.map(Op::div, {builder.map(Op::min, {x, 0.F}), alpha})});
        return builder.map(Op::fma, {curve, alpha, builder.map(Op::relu, {x})});
    });
}

LayerPtr make_selu(const LayerDeclaration& layer) {
    const float alpha = layer.params.get_float(0, 1.67326324F);
    const float scale = layer.params.get_float(1, 1.050700987F);
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        return affine(builder, builder.map(Op::elu, {x, alpha}), scale);
    });
}

LayerPtr make_shrink(const LayerDeclaration& layer) {
    const float bias = layer.params.get_float(0);
    const float threshold = layer.params.get_float(1, 0.5F);
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        const Value is_large = builder.map(Op::greater, {builder.map(Op::abs, {x}), threshold});
        return builder.map(Op::select, {is_large, builder.map(Op::fma, {builder.map(Op::sign, {x}), -bias, x}), 0.F});
    });
}

LayerPtr make_exp(const LayerDeclaration& layer) {
    return after_affine(layer, [base = layer.params.get_float(0, kNaturalBase)](Builder& builder, const Value& x) {
        return base == kNaturalBase ? builder.map(Op::exp, {x}) : builder.map(Op::pow, {base, x});
    });
}

LayerPtr make_log(const LayerDeclaration& layer) {
    return after_affine(layer, [base = layer.params.get_float(0, kNaturalBase)](Builder& builder, const Value& x) {
        return affine(builder, builder.map(Op::log, {x}), base == kNaturalBase ? 1 : 1 / std::log(base));
    });
}

LayerPtr make_power(const LayerDeclaration& layer) {
    return after_affine(layer, [power = layer.params.get_float(0, 1)](Builder& builder, const Value& x) {
        return power == 1 ? x : builder.map(Op::pow, {x, power});
    });
}

}  // namespace tessera::layers
