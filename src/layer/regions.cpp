#include <array>
#include <cmath>
#include <optional>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

using Kind = op::Resize::Kind;
using Border = op::Sample::Border;
using Combine = op::Sample::Combine;

constexpr int kMostSamplesAskedFor = 32;
/// No bin has twice as many samples as the input has elements along that axis.
constexpr int kLongestSide = op::Sample::kMaxCount / 2;

/// Each bin's samples along y and x. The values broadcast to [n, 1, bin, axis].
struct Lattice {
    Value start, step, count;
    /// If set, the samples are only this share of the bin's, whose others are zero.
    std::optional<Value> share = std::nullopt;
};

/// A region that is cut into equal bins. Both axes are worked out together, in values like those of a `Lattice`.
struct Bins {
    Builder& builder;
    Value indices;  ///< each bin's row and column
    Value counts;   ///< of the bins
    Value extent;   ///< of the input
    Value low, high;

    Value size(float least) const {
        return builder.map(Op::div, {builder.map(Op::max, {builder.map(Op::sub, {high, low}), least}), counts});
    }
    Value start(const Value& size) const { return builder.map(Op::fma, {indices, size, low}); }
    Value clamp(const Value& position) const { return builder.map(Op::clamp, {position, 0.F, extent}); }

    /// These take a number that is whole but for rounding as whole, so that every device finds the same bins.
    Value floor(const Value& x) const { return builder.map(Op::floor, {affine(builder, x, 1, kRounding)}); }
    Value ceil(const Value& x) const { return builder.map(Op::ceil, {affine(builder, x, 1, -kRounding)}); }

    /// Every element that a bin touches.
    Lattice elements(float least_size) const {
        const Value bin = size(least_size);
        // The three share no later value, so that each is one step and none waits for another.
        const Value from = start(bin);
        const Value count = builder.map(Op::sub, {clamp(ceil(builder.map(Op::add, {from, bin}))), clamp(floor(from))});
        return {clamp(floor(start(bin))), builder.map(Op::greater, {builder.broadcast(bin, count.shape), 0.F}), count};
    }

    /// `count` samples, each in the middle of an equal part of its bin.
    Lattice spread(const Value& from, const Value& bin, const Value& count) const {
        const Value step = builder.map(Op::div, {bin, builder.map(Op::max, {count, 1.F})});
        return {builder.map(Op::fma, {step, 0.5F, from}), step, count};
    }

    /// Leaves out samples far outside the input, so that the work is bounded however large the region is.
    Lattice near_input(const Lattice& all) const {
        // Only a lone sample has a shorter step.
        const Value step = builder.map(Op::max, {all.step, 0.5F});
        const auto samples_before = [&](const Term& position) {
            const Value steps = builder.map(Op::div, {builder.map(Op::sub, {position, all.start}), step});
            return builder.map(Op::max, {builder.map(Op::min, {ceil(steps), all.count}), 0.F});
        };
        const Value skipped = samples_before(-2.F);
        const Value count = builder.map(Op::sub, {samples_before(affine(builder, extent, 1, 1)), skipped});
        return {builder.map(Op::fma, {skipped, all.step, all.start}), all.step, count,
                builder.map(Op::div, {count, builder.map(Op::max, {all.count, 1.F})})};
    }

    static constexpr float kRounding = 2e-4F;
};

/// A layer that pools one region, (left, top, right, bottom) in its second input, to a fixed size.
class RegionLayer final : public Layer {
public:
    struct Method {
        Kind kind;
        Border border;
        Combine combine;
        std::function<Lattice(Bins)> lattice;
        /// If set, the input has this many channels for each bin, and each bin reads its own.
        int channels_per_bin = 0;
        /// If set, a bin has this many samples along an axis whatever its size.
        int fixed_count = 0;
    };

    RegionLayer(const LayerDeclaration& layer, int default_bins, Method method)
        : bins_{positive(layer.params, 1, default_bins), positive(layer.params, 0, default_bins)},
          method_(std::move(method)) {
        check_counts(layer, 2);
        check_shape(bins_);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const int64_t batch = std::max(inputs[0].shape[0], inputs[1].shape[0]);
        Value x = with_batch(builder, with_dims(builder, inputs[0], 3), batch);
        require(std::max(x.shape[2], x.shape[3]) <= kLongestSide, "expected an input of at most ", kLongestSide,
                " rows and columns, found ", x.shape[2], " x ", x.shape[3]);
        builder.keep_full_precision();
        const Lattice lattice =
            method_.lattice(cut(builder, with_batch(builder, flatten(builder, inputs[1]), batch), x.shape));
        const int64_t count = volume(bins_);
        std::array numbers{lattice.start, lattice.step, lattice.count};
        for (Value& number : numbers) number = builder.broadcast(number, {batch, 1, count, 2});
        const Value points =
            builder.reshape(builder.permute(builder.concat(numbers, 1), {0, 2, 3, 1}), {batch, count, 6});
        const int samples = method_.fixed_count * method_.fixed_count;
        const op::Sample sample{method_.kind,
                                method_.border,
                                method_.combine,
                                {{}, {}},
                                samples > 0 ? samples : ceil_div(x.shape[2] * x.shape[3], count)};
        if (method_.channels_per_bin == 0) {
            Value y = builder.sample(x, points, sample);
            for (int axis = 0; axis < 2 && lattice.share; axis++)
                y = builder.map(Op::mul,
                                {y, builder.reshape(builder.slice(*lattice.share, 3, axis, 1), {batch, 1, count})});
            return {builder.reshape(y, {batch, x.shape[1], bins_[0], bins_[1]})};
        }

        const int64_t channels = method_.channels_per_bin;
        require(x.shape[1] == channels * count, "expected ", channels * count, " channels, found ", x.shape[1]);
        x = swap_axes(builder, builder.reshape(x, {batch, channels, count, x.shape[2], x.shape[3]}), 1, 2);
        x = builder.reshape(x, {batch * count, channels, x.shape[3], x.shape[4]});
        const Value y = builder.sample(x, builder.reshape(points, {batch * count, 1, points.shape[2]}), sample);
        return {builder.permute(builder.reshape(y, {batch, bins_[0], bins_[1], channels}), {0, 3, 1, 2})};
    }

private:
    Bins cut(Builder& builder, const Value& region, const Dims& input) const {
        const auto along = [&](int axis) {
            Dims shape{1, 1, 1};
            shape[axis] = bins_[axis];
            return builder.constant(
                constants_.counting(bins_[axis]).reshaped(shape).broadcast({bins_[0], bins_[1], 1}));
        };
        const auto pair = [&](const Dims& sizes) {
            return builder.constant(constants_.get(sizes, [&] {
                return tabulate({1, 1, 1, 2},
                                [&](int64_t axis) { return static_cast<float>(sizes[static_cast<int>(axis)]); });
            }));
        };
        const auto corner = [&](int y_place) {
            return builder.reshape(builder.slice(region, 1, y_place, 2, -1), {region.shape[0], 1, 1, 2});
        };
        const Value indices = builder.concat(std::array{along(0), along(1)}, 2);
        return {builder,     builder.reshape(indices, {1, 1, volume(bins_), 2}),
                pair(bins_), pair({input[2], input[3]}),
                corner(1),   corner(3)};
    }

    Dims bins_;
    Method method_;
    ConstantCache constants_;
};

}  // namespace

LayerPtr make_roi_pooling(const LayerDeclaration& layer) {
    const auto lattice = [scale = layer.params.get_float(2, 1)](Bins bins) {
        Builder& builder = bins.builder;
        bins.low = builder.map(Op::round_away, {affine(builder, bins.low, scale)});
        bins.high = affine(builder, builder.map(Op::round_away, {affine(builder, bins.high, scale)}), 1, 1);
        return bins.elements(1);
    };
    return std::make_unique<RegionLayer>(layer, 0,
                                         RegionLayer::Method{Kind::Nearest, Border::Clamp, Combine::Max, lattice});
}

LayerPtr make_psroi_pooling(const LayerDeclaration& layer) {
    const auto lattice = [scale = layer.params.get_float(2, 0.0625F)](Bins bins) {
        Builder& builder = bins.builder;
        bins.low = affine(builder, builder.map(Op::round_away, {bins.low}), scale);
        bins.high = affine(builder, builder.map(Op::round_away, {affine(builder, bins.high, 1, 1)}), scale);
        return bins.elements(0.1F);
    };
    const RegionLayer::Method method{Kind::Nearest, Border::Clamp, Combine::Mean, lattice, positive(layer.params, 3)};
    return std::make_unique<RegionLayer>(layer, 7, method);
}

LayerPtr make_roi_align(const LayerDeclaration& layer) {
    const float scale = layer.params.get_float(2, 1);
    const auto given_count = static_cast<float>(int_in(layer.params, 3, 0, {-1, kMostSamplesAskedFor}));
    const bool is_aligned = flag(layer.params, 4);
    // Version 0 cuts each bin to the input, and version 1, Detectron2's, lets samples fall outside.
    const bool cuts_bins = int_in(layer.params, 5, 0, {0, 1}) == 0;
    const auto lattice = [=](Bins bins) {
        Builder& builder = bins.builder;
        for (Value* edge : {&bins.low, &bins.high}) *edge = affine(builder, *edge, scale, is_aligned ? -0.5F : 0);
        const Value bin = bins.size(is_aligned ? -INFINITY : 1);
        Value from = bins.start(bin);
        Value covered = bin;
        if (cuts_bins) {
            const Value to = bins.clamp(builder.map(Op::add, {from, bin}));
            from = bins.clamp(from);
            covered = builder.map(Op::sub, {to, from});
        }
        if (given_count > 0) {
            const Value is_sampled = builder.map(Op::greater, {covered, cuts_bins ? 0 : -INFINITY});
            return bins.spread(from, bin, affine(builder, is_sampled, given_count));
        }
        const Lattice all = bins.spread(from, bin, bins.ceil(covered));
        return cuts_bins ? all : bins.near_input(all);
    };
    const RegionLayer::Method method{.kind = Kind::Linear,
                                     .border = cuts_bins ? Border::Clamp : Border::NarrowClamp,
                                     .combine = Combine::Mean,
                                     .lattice = lattice,
                                     .fixed_count = std::max(static_cast<int>(given_count), 0)};
    return std::make_unique<RegionLayer>(layer, 0, method);
}

}  // namespace tessera::layers
