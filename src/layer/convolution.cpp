#include <cmath>
#include <optional>

#include "layer/factories.h"
#include "layer/geometry.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

/// Every convolution and deconvolution.
class Convolution final : public Layer {
public:
    Convolution(const LayerDeclaration& layer, ConvolutionForm form)
        : form_(form),
          has_bias_(flag(layer.params, 5)),
          groups_(form.grouped ? positive(layer.params, 7, 1) : 1),
          activation_(layer.params) {
        const Params& params = layer.params;
        const bool weights_are_inputs = form.axes < 3 && flag(params, form.transposed ? 28 : 19);
        check_counts(layer, !weights_are_inputs ? 1 : has_bias_ ? 3 : 2);
        geometry_ = Geometry::of_convolution(params, form.axes, !weights_are_inputs);
        if (form.transposed) {
            extra_outputs_ = per_axis(params, form.axes, 18, 1, 0, {0, kMaxWindowParameter});
            output_size_ = per_axis(params, form.axes, form.axes == 3 ? 25 : 20, 1, 0, {0, INT_MAX});
        } else {
            pad_value_ = params.get_float(18);
        }
        if (!weights_are_inputs) filters_.emplace(describe(params));
    }

    void load_weights(WeightReader& weights) override {
        if (filters_) filters_->load(weights);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        if (!filters_) return {with_weight_inputs(builder, inputs)};
        const Filters::Description& filters = filters_->description();
        Dims shape{filters.outputs, filters.depth / geometry_.taps()};
        for (const Geometry::Axis& axis : geometry_.axes) shape.push_back(axis.size);

        Value x = filters_->before(builder, inputs[0]);
        const bool is_inner_product = form_.axes == 2 && !form_.transposed && x.rank() == 2 &&
                                      x.shape[1] == filters.depth && geometry_.taps() == 1;
        x = is_inner_product ? builder.reshape(x, {x.shape[0], x.shape[1], 1, 1})
                             : with_dims(builder, x, form_.axes + 1);
        const Value sums =
            convolve(builder, x, builder.constant(filters_->weights().reshaped(shape)), geometry_, groups_);
        Value result = filters_->after(builder, sums, 1, activation_);
        if (is_inner_product) result = flatten(builder, result);
        result.is_int8 = filters.int8_output;
        return {result};
    }

private:
    Filters::Description describe(const Params& params) {
        Filters::Description filters = describe_filters(params, geometry_);
        exact_quotient(filters.outputs, groups_, "the number of outputs");

        if (const int int8 = form_.axes == 2 && !form_.transposed ? params.get_int(8) : 0; int8 != 0) {
            require(!form_.grouped || int8 == 1 || int8 == 2 || int8 == 101 || int8 == 102, "parameter 8: ", int8,
                    " is no known quantisation");
            filters.int8_scales = !form_.grouped ? filters.outputs : int8 % 100 == 1 ? groups_ : 1;
            filters.int8_output = int8 > 100;
            pad_value_ = std::trunc(pad_value_);
        }
        return filters;
    }

    /// Items that each have their own weights become groups of one item.
    Value with_weight_inputs(Builder& builder, Inputs inputs) const {
        Value x = with_dims(builder, inputs[0], form_.axes + 1);
        Value weights = with_dims(builder, inputs[1], form_.axes + 2);
        const int64_t sets = weights.shape[0];
        const int64_t groups = sets * groups_;
        require(groups <= INT_MAX, "too many groups");
        Dims shape = weights.shape;
        shape.erase(0);
        shape[0] *= sets;
        if (form_.transposed) {
            // These weights come as [inputs, outputs in a group, window...].
            const int64_t group_inputs = exact_quotient(shape[0], groups, "the number of input channels");
            weights = swap_axes(
                builder, builder.reshape(weights, {groups, group_inputs, shape[1], volume(shape, 2, shape.size())}), 1,
                2);
            shape[0] = groups * shape[1];
            shape[1] = group_inputs;
        }
        Geometry geometry = geometry_;
        for (int i = 0; i < form_.axes; i++) geometry.axes[i].size = static_cast<int>(shape[2 + i]);

        const auto regroup = [&](const Value& blob, int64_t items) {
            Dims regrouped = blob.shape;
            regrouped[0] = items;
            regrouped[1] = blob.shape[0] * blob.shape[1] / items;
            return builder.reshape(blob, regrouped);
        };
        if (sets > 1) x = regroup(with_batch(builder, x, sets), 1);
        Value sums = convolve(builder, x, builder.reshape(weights, shape), geometry, static_cast<int>(groups));
        if (sets > 1) sums = regroup(sums, sets);
        if (has_bias_) {
            Dims bias_shape = Dims::filled(sums.rank(), 1);
            bias_shape[0] = inputs[2].shape[0];
            bias_shape[1] = sums.shape[1];
            sums = builder.map(Op::add, {sums, builder.reshape(inputs[2], bias_shape)});
        }
        return activation_.apply(builder, sums);
    }

    Value convolve(Builder& builder, Value x, const Value& weights, Geometry geometry, int groups) const {
        if (form_.transposed) {
            const Dims size = crop_transposed(geometry, x.shape);
            return builder.convolution(x, weights, {geometry.windows(), groups, true}, size);
        }
        geometry = geometry.fitted(x.shape);
        if (pad_value_ != 0) x = geometry.take_padding(builder, x, pad_value_);
        return builder.convolution(x, weights, {geometry.windows(), groups}, geometry.outputs(x.shape));
    }

    /// A deconvolution's pads cut its output. Works out automatic ones, and returns the size that is left.
    Dims crop_transposed(Geometry& geometry, const Dims& input) const {
        const bool has_size = std::ranges::count(output_size_, 0) == 0 && geometry.same != Geometry::Same::No;
        Dims size;
        for (int i = 0; i < form_.axes; i++) {
            Geometry::Axis& axis = geometry.axes[i];
            const int64_t full = (input[2 + i] - 1) * axis.stride + axis.span() + extra_outputs_[i];
            if (has_size) {
                require(output_size_[i] <= full, "cannot cut an output of ", full, " to ", output_size_[i]);
                axis.share(full - output_size_[i], geometry.same);
            }
            size.push_back(full - axis.before - axis.after);
        }
        return size;
    }

    ConvolutionForm form_;
    bool has_bias_;
    int groups_;
    FusedActivation activation_;
    Geometry geometry_;
    float pad_value_ = 0;
    Dims extra_outputs_, output_size_;
    std::optional<Filters> filters_;
};

}  // namespace

LayerPtr convolution(const LayerDeclaration& layer, ConvolutionForm form) {
    return std::make_unique<Convolution>(layer, form);
}

LayerPtr make_unfold(const LayerDeclaration& layer) {
    const Geometry given = Geometry::of_convolution(layer.params, 2);
    const float pad_value = layer.params.get_float(18);
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        Value x = with_dims(builder, input, 3);
        Geometry geometry = given.fitted(x.shape);
        x = geometry.take_padding(builder, x, pad_value);
        const Dims size = geometry.outputs(x.shape);
        // [n, c, taps down, taps across, h, w].
        x = builder.reshape(x, {x.shape[0], x.shape[1], 1, 1, x.shape[2], x.shape[3]});
        const auto gather = [&](const Value& from, int i, const std::function<Value(const Value&)>& finish_tap) {
            const Geometry::Axis& axis = geometry.axes[i];
            std::vector<Value> taps(axis.size);
            for (int tap = 0; tap < axis.size; tap++)
                taps[tap] = finish_tap(builder.slice(from, 4 + i, int64_t{tap} * axis.dilation, size[i], axis.stride));
            return builder.concat(taps, 2 + i);
        };
        const auto across = [&](const Value& from) { return gather(from, 1, std::identity{}); };
        // A copy for each tap makes one pass; with many taps, a pass for each axis takes far fewer copies.
        constexpr int64_t kFewTaps = 64;
        x = geometry.taps() <= kFewTaps ? gather(x, 0, across) : across(gather(x, 0, std::identity{}));
        return builder.reshape(x, {x.shape[0], volume(x.shape, 1, 4), volume(size)});
    });
}

LayerPtr make_fold(const LayerDeclaration& layer) {
    const Geometry geometry = Geometry::of_convolution(layer.params, 2);
    const Dims size = per_axis(layer.params, 2, 20, 1, 0, {1, INT_MAX});
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        Value x = with_dims(builder, input, 2);
        const int64_t batch = x.shape[0];
        const int64_t channels = exact_quotient(x.shape[1], geometry.taps(), "the number of rows");
        const Dims windows = geometry.outputs({batch, channels, size[0], size[1]});
        require(x.shape[2] == volume(windows), "expected ", volume(windows), " windows, found ", x.shape[2]);
        const Geometry::Axis& down = geometry.axes[0];
        const Geometry::Axis& across = geometry.axes[1];
        x = builder.reshape(x, {batch * channels * down.size, across.size, windows[0], windows[1], 1});
        x = overlap_add(builder, x, across, size[1]);
        x = overlap_add(builder, builder.reshape(x, {batch * channels, down.size, 1, windows[0], size[1]}), down,
                        size[0]);
        return builder.reshape(x, {batch, channels, size[0], size[1]});
    });
}

}  // namespace tessera::layers
