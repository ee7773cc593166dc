#include <cmath>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

using Kind = op::Normalize::Kind;

/// A normalisation that may be followed by a learnt scale and, unless it is RMS, a shift.
class AffineNorm : public Layer {
public:
    void load_weights(WeightReader& weights) override {
        if (size_ == 0) return;
        gamma_ = weights.raw({size_}, Role::Positive);
        if (kind_ == Kind::Standard) beta_ = weights.raw({size_});
    }

protected:
    /// The parameters from `first_id` on are the weights' size, epsilon, and whether there are weights.
    AffineNorm(const LayerDeclaration& layer, Kind kind, int first_id)
        : kind_(kind),
          size_(flag(layer.params, first_id + 2, true) ? positive(layer.params, first_id) : 0),
          epsilon_(layer.params.get_float(first_id + 1, 0.001F)) {
        check_counts(layer, 1);
    }

    /// Normalises the axes from `first` on. The weights run over `weight_axes`.
    Value apply(Builder& builder, const Value& x, int first, unsigned weight_axes) const {
        const Value y = builder.normalize(x, {kind_, axes_from(first, x.rank()), epsilon_});
        if (size_ == 0) return y;
        Dims shape = x.shape;
        for (int axis = 0; axis < x.rank(); axis++) {
            if ((weight_axes >> axis & 1) == 0) shape[axis] = 1;
        }
        require(volume(shape) == size_, "the weights are for ", size_, " values, but the input has ", volume(shape));
        const Value gamma = builder.constant(gamma_.reshaped(shape));
        return beta_.empty() ? builder.map(Op::mul, {y, gamma})
                             : builder.map(Op::fma, {y, gamma, builder.constant(beta_.reshaped(shape))});
    }

private:
    Kind kind_;
    int size_;
    float epsilon_;
    Tensor gamma_, beta_;
};

/// Over as many inner axes as make up the given size, and never over all of a blob with several axes.
class LayerNorm final : public AffineNorm {
public:
    LayerNorm(const LayerDeclaration& layer, Kind kind) : AffineNorm(layer, kind, 0), span_(layer.params.get_int(0)) {}

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        int first = x.rank() - 1;
        while (first > 2 && volume(x.shape, first, x.rank()) != span_) first--;
        return {apply(builder, x, first, axes_from(first, x.rank()))};
    }

private:
    int span_;
};

class InstanceNorm final : public AffineNorm {
public:
    explicit InstanceNorm(const LayerDeclaration& layer) : AffineNorm(layer, Kind::Standard, 0) {}

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value x = with_dims(builder, inputs[0], std::max(inputs[0].rank() - 1, 3));
        return {builder.reshape(apply(builder, x, 2, 1U << 1), inputs[0].shape)};
    }
};

class GroupNorm final : public AffineNorm {
public:
    explicit GroupNorm(const LayerDeclaration& layer)
        : AffineNorm(layer, Kind::Standard, 1), groups_(positive(layer.params, 0, 1)) {}

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        Dims shape = x.shape;
        shape[1] = exact_quotient(shape[1], groups_, "the number of channels");
        shape.insert(1, groups_);
        return {builder.reshape(apply(builder, builder.reshape(x, shape), 2, 1U << 1 | 1U << 2), x.shape)};
    }

private:
    int groups_;
};

/// Divides by the L2 norm.
class Normalize final : public Layer {
public:
    explicit Normalize(const LayerDeclaration& layer)
        : across_space_(flag(layer.params, 0)),
          across_channels_(flag(layer.params, 4, true)),
          shares_scale_(flag(layer.params, 1)),
          scale_count_(positive(layer.params, 3)),
          epsilon_(layer.params.get_float(2, 1e-4F)),
          guard_(static_cast<Guard>(int_in(layer.params, 9, 0, {0, 2}))) {
        check_counts(layer, 1);
    }

    void load_weights(WeightReader& weights) override {
        scale_ = weights.raw({scale_count_}, Role::Positive);
        if (shares_scale_) scale_ = scale_.sliced(0, 0, 1);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value x = with_dims(builder, inputs[0], std::max(inputs[0].rank() - 1, 3));
        const unsigned axes = (across_channels_ ? 1U << 1 : 0) | (across_space_ ? axes_from(2, x.rank()) : 0);
        if (axes == 0) return {inputs[0]};
        const Value y = builder.map(Op::mul, {to_unit_length(builder, x, axes), along(builder, scale_, x, 1)});
        return {builder.reshape(y, inputs[0].shape)};
    }

private:
    /// What epsilon is to the sum of squares.
    enum class Guard : uint8_t { Added, LeastNorm, LeastSum };

    Value to_unit_length(Builder& builder, const Value& x, unsigned axes) const {
        if (guard_ == Guard::Added) {
            float count = 1;
            for (int axis = 0; axis < x.rank(); axis++) count *= (axes >> axis & 1) != 0 ? x.shape[axis] : 1;
            return affine(builder, builder.normalize(x, {Kind::RootMeanSquare, axes, epsilon_ / count}),
                          1 / std::sqrt(count));
        }
        const Value sum = builder.reduce(x, {op::Reduce::Kind::SquareSum, axes});
        const Value norm = guard_ == Guard::LeastSum ? builder.map(Op::sqrt, {builder.map(Op::max, {sum, epsilon_})})
                                                     : builder.map(Op::max, {builder.map(Op::sqrt, {sum}), epsilon_});
        return builder.map(Op::div, {x, norm});
    }

    bool across_space_, across_channels_, shares_scale_;
    int scale_count_;
    float epsilon_;
    Guard guard_;
    Tensor scale_;
};

Value channel_energy(Builder& builder, const Value& x, int size) {
    const auto others = static_cast<int>(x.shape[1] - 1);
    return builder.add(op::ChannelEnergy{std::min(size / 2, others), std::min((size - 1) / 2, others)}, {x.id},
                       x.shape);
}

Value mean_window_energy(Builder& builder, const Value& x, int size) {
    op::Pool pool{op::Pool::Kind::Average, op::Windows::filled(2, {size, 1, 1, size / 2})};
    for (const int axis : {2, 3}) pool.counted.push_back({-size, static_cast<int>(x.shape[axis]) + size});
    return builder.pool(builder.map(Op::square, {x}), pool, {x.shape[2], x.shape[3]});
}

}  // namespace

LayerPtr make_layer_norm(const LayerDeclaration& layer) { return std::make_unique<LayerNorm>(layer, Kind::Standard); }
LayerPtr make_rms_norm(const LayerDeclaration& layer) {
    return std::make_unique<LayerNorm>(layer, Kind::RootMeanSquare);
}
LayerPtr make_instance_norm(const LayerDeclaration& layer) { return std::make_unique<InstanceNorm>(layer); }
LayerPtr make_group_norm(const LayerDeclaration& layer) { return std::make_unique<GroupNorm>(layer); }
LayerPtr make_normalize(const LayerDeclaration& layer) { return std::make_unique<Normalize>(layer); }

LayerPtr make_softmax(const LayerDeclaration& layer) {
    const int axis = layer.params.get_int(0);
    require(axis == 0 || flag(layer.params, 1),
            "the axis is from a converter that numbered it wrongly: convert the model again");
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        return builder.normalize(x, {Kind::Softmax, 1U << blob_axis(axis, x.rank())});
    });
}

LayerPtr make_lrn(const LayerDeclaration& layer) {
    const bool within_channel = int_in(layer.params, 0, 0, {0, 1}) == 1;
    const int size = int_in(layer.params, 1, 5, {1, 1 << 15});
    const float alpha = layer.params.get_float(2, 1) / static_cast<float>(within_channel ? 1 : size);
    const float beta = layer.params.get_float(3, 0.75F);
    const float bias = layer.params.get_float(4, 1);
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, 3);
        const Value energy = within_channel ? mean_window_energy(builder, x, size) : channel_energy(builder, x, size);
        const Value factor = builder.map(Op::pow, {affine(builder, energy, alpha, bias), -beta});
        return builder.reshape(builder.map(Op::mul, {x, factor}), input.shape);
    });
}

LayerPtr make_mvn(const LayerDeclaration& layer) {
    const bool divides = flag(layer.params, 0);
    const int first_axis = flag(layer.params, 1) ? 1 : 2;
    const float epsilon = layer.params.get_float(2, 1e-4F);
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, std::max(input.rank() - 1, 3));
        const unsigned axes = axes_from(first_axis, x.rank());
        return divides ? builder.normalize(x, {Kind::Deviation, axes, epsilon})
                       : builder.map(Op::sub, {x, builder.reduce(x, {op::Reduce::Kind::Mean, axes})});
    });
}

}  // namespace tessera::layers
