#include <cmath>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

struct BinaryFunction {
    Op function;
    bool swapped = false;

    Value apply(Builder& builder, const Term& a, const Term& b) const {
        if (function == Op::pow && !swapped && b.id < 0 && b.scalar == 2) return builder.map(Op::square, {a});
        return swapped ? builder.map(function, {b, a}) : builder.map(function, {a, b});
    }
};

constexpr BinaryFunction kBinaryFunctions[] = {{Op::add},
                                               {Op::sub},
                                               {Op::mul},
                                               {Op::div},
                                               {Op::max},
                                               {Op::min},
                                               {Op::pow},
                                               {Op::sub, true},
                                               {Op::div, true},
                                               {Op::pow, true},
                                               {Op::atan2},
                                               {Op::atan2, true},
                                               {Op::fmod},
                                               {Op::fmod, true},
                                               {Op::logaddexp},
                                               {Op::floor_div},
                                               {Op::floor_div, true},
                                               {Op::remainder},
                                               {Op::remainder, true}};

/// An operand with fewer axes lines up with the outer ones, except that a vector which does not fit there is a row.
Value align(Builder& builder, const Value& x, const Value& other) {
    const bool is_row = x.rank() == 2 && x.shape[1] != other.shape[1];
    Dims shape = x.shape;
    while (shape.size() < other.rank()) shape.insert(is_row ? 1 : shape.size(), 1);
    return builder.reshape(x, shape);
}

/// A layer whose weights hold a value for each index of the outermost axis.
class ChannelLayer : public Layer {
public:
    explicit ChannelLayer(const LayerDeclaration& layer) : shape_{positive(layer.params, 0)} { check_counts(layer, 1); }

protected:
    Dims shape_;
};

class Scale : public ChannelLayer {
public:
    Scale(const LayerDeclaration& layer, bool has_bias) : ChannelLayer(layer), has_bias_(has_bias) {}

    void load_weights(WeightReader& weights) override {
        scale_ = weights.raw(shape_, Role::Positive);
        if (has_bias_) bias_ = weights.raw(shape_);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        const Value scale = along(builder, scale_, x, 1);
        return {has_bias_ ? builder.map(Op::fma, {x, scale, along(builder, bias_, x, 1)})
                          : builder.map(Op::mul, {x, scale})};
    }

protected:
    bool has_bias_;
    Tensor scale_, bias_;
};

class BatchNorm final : public Scale {
public:
    explicit BatchNorm(const LayerDeclaration& layer) : Scale(layer, true), epsilon_(layer.params.get_float(1)) {}

    void load_weights(WeightReader& weights) override {
        const Tensor gamma = weights.raw(shape_, Role::Positive);
        const Tensor mean = weights.raw(shape_);
        const Tensor variance = weights.raw(shape_, Role::Positive);
        const Tensor beta = weights.raw(shape_);
        scale_ = tabulate(shape_, [&](int64_t i) {
            constexpr float kInPlaceOfZero = 1e-4F;
            const float deviation = std::sqrt(elements(variance)[i] + epsilon_);
            return elements(gamma)[i] / (deviation == 0 ? kInPlaceOfZero : deviation);
        });
        bias_ =
            tabulate(shape_, [&](int64_t i) { return elements(beta)[i] - elements(mean)[i] * elements(scale_)[i]; });
    }

private:
    float epsilon_;
};

class Bias final : public ChannelLayer {
public:
    using ChannelLayer::ChannelLayer;

    void load_weights(WeightReader& weights) override { bias_ = weights.raw(shape_); }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        const bool has_channels = x.rank() > 3;
        return {builder.map(Op::add, {x, along(builder, has_channels ? bias_ : bias_.sliced(0, 0, 1), x, 1)})};
    }

private:
    Tensor bias_;
};

class PRelu final : public ChannelLayer {
public:
    using ChannelLayer::ChannelLayer;

    void load_weights(WeightReader& weights) override { slope_ = weights.raw(shape_); }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        return {builder.map(Op::leaky_relu, {inputs[0], along(builder, slope_, inputs[0], 1)})};
    }

private:
    Tensor slope_;
};

}  // namespace

LayerPtr make_batch_norm(const LayerDeclaration& layer) { return std::make_unique<BatchNorm>(layer); }
LayerPtr make_bias(const LayerDeclaration& layer) { return std::make_unique<Bias>(layer); }
LayerPtr make_prelu(const LayerDeclaration& layer) { return std::make_unique<PRelu>(layer); }

LayerPtr make_scale(const LayerDeclaration& layer) {
    const bool has_bias = flag(layer.params, 1);
    if (layer.params.get_int(0) != kUnset) return std::make_unique<Scale>(layer, has_bias);
    check_counts(layer, 2);
    require(!has_bias, "scales that come from an input cannot have a bias");
    return layer_from([](Builder& builder, Inputs inputs) {
        const Value& x = inputs[0];
        const Value scale = flatten(builder, inputs[1]);
        require(scale.shape[1] == x.shape[1], "expected ", x.shape[1], " scales, found ", scale.shape[1]);
        return Outputs{builder.map(Op::mul, {x, align(builder, scale, x)})};
    });
}

LayerPtr make_binary_op(const LayerDeclaration& layer) {
    const BinaryFunction function = kBinaryFunctions[int_in(layer.params, 0, 0, {0, std::size(kBinaryFunctions) - 1})];
    if (flag(layer.params, 1)) {
        const float number = layer.params.get_float(2);
        return unary_layer(layer, [=](Builder& builder, const Value& x) { return function.apply(builder, x, number); });
    }
    check_counts(layer, 2);
    return layer_from([=](Builder& builder, Inputs in) {
        const Value a = align(builder, in[0], in[1]);
        return Outputs{function.apply(builder, a, align(builder, in[1], in[0]))};
    });
}

LayerPtr make_eltwise(const LayerDeclaration& layer) {
    check_counts(layer, {2, INT_MAX});
    static constexpr Op kFunctions[] = {Op::mul, Op::add, Op::max};
    const Op function = kFunctions[int_in(layer.params, 0, 0, {0, 2})];
    std::vector<float> factors = layer.params.get_floats(1);
    if (factors.empty() || function != Op::add) factors.assign(layer.input_count, 1);
    require(std::ssize(factors) >= layer.input_count, "parameter 1: expected ", layer.input_count,
            " coefficients, found ", factors.size());
    return layer_from([=](Builder& builder, Inputs inputs) {
        Value result = affine(builder, inputs[0], factors[0]);
        for (size_t i = 1; i < inputs.size(); i++) {
            Dims shape = result.shape;
            shape[0] = inputs[i].shape[0];
            require(volume(shape) == volume(inputs[i].shape), "shapes ", inputs[0].shape, " and ", inputs[i].shape,
                    " differ");
            result = builder.map(function, {result, affine(builder, builder.reshape(inputs[i], shape), factors[i])});
        }
        return Outputs{result};
    });
}

LayerPtr make_glu(const LayerDeclaration& layer) {
    return unary_layer(layer, [given = layer.params.get_int(0)](Builder& builder, const Value& x) {
        const int axis = blob_axis(given, x.rank());
        const int64_t half = x.shape[axis] / 2;
        const Value gate = builder.map(Op::sigmoid, {builder.slice(x, axis, half, half)});
        return builder.map(Op::mul, {builder.slice(x, axis, 0, half), gate});
    });
}

}  // namespace tessera::layers
