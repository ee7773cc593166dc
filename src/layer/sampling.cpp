#include "layer/expression.h"
#include "layer/factories.h"
#include "layer/geometry.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

using Kind = op::Resize::Kind;
using Border = op::Sample::Border;
using Combine = op::Sample::Combine;

class Interp {
public:
    explicit Interp(const LayerDeclaration& layer)
        : kind_(static_cast<Kind>(int_in(layer.params, 0, 0, {1, 3}) - 1)),
          y_{layer.params.get_float(1, 1), layer.params.get_int(3)},
          x_{layer.params.get_float(2, 1), layer.params.get_int(4)},
          has_reference_(flag(layer.params, 5)),
          aligns_corners_(flag(layer.params, 6)),
          expression_(layer.params.get_string(9), layer.input_count) {
        check_counts(layer, !expression_.empty() ? Range{1, INT_MAX} : has_reference_ ? 2 : 1);
    }

    Outputs operator()(Builder& builder, Inputs inputs) const {
        const Value& x = inputs[0];
        const Extents in(x.shape);
        const auto [height, width] = output_size(inputs);
        if (x.rank() == 2)
            return {builder.broadcast(builder.reshape(x, {in.n, in.w, 1, 1}), {in.n, in.w, height, width})};
        if (x.rank() > 3) return {resize(builder, with_dims(builder, x, 3), height, width)};
        // Each row of a matrix is resized on its own.
        return {builder.reshape(resize(builder, insert_axis(builder, x, 2), 1, width), {in.n, in.h, width})};
    }

private:
    struct Target {
        float scale;
        int size;
    };

    std::pair<int64_t, int64_t> output_size(Inputs inputs) const {
        Extents in(inputs[0].shape);
        if (!expression_.empty()) {
            const std::vector<int> sizes = expression_.evaluate(inputs);
            require(sizes.size() <= 2, "parameter 9: expected a width and at most a height");
            return {sizes.size() == 2 ? sizes[1] : in.h, sizes[0]};
        }
        if (has_reference_) return {Extents(inputs[1].shape).h, inputs[1].shape.back()};
        if (x_.size != 0 && (y_.size != 0 || inputs[0].rank() == 3)) return {y_.size, x_.size};
        if (inputs[0].rank() == 2) in.w = 1;
        const auto scaled = [](int64_t extent, float scale) {
            const float size = static_cast<float>(extent) * scale;
            require(size >= 0 && size < static_cast<float>(kMaxElements), "cannot scale ", extent, " elements by ",
                    scale);
            return static_cast<int64_t>(size);
        };
        return {scaled(in.h, y_.scale), scaled(in.w, x_.scale)};
    }

    op::Resize::Axis mapping(int64_t from, int64_t to, const Target& target) const {
        const float ratio = static_cast<float>(from) / static_cast<float>(to);
        const bool is_scaled = target.size == 0 && expression_.empty();
        const auto scaled_step = [&] {
            require(target.scale > 0 && static_cast<float>(to) / target.scale <= static_cast<float>(kMaxElements),
                    "cannot scale ", from, " elements by ", target.scale);
            return 1 / target.scale;
        };
        if (kind_ == Kind::Nearest)
            return {is_scaled && (!has_reference_ || target.scale != 1) && to > 1 ? scaled_step() : ratio};
        if (!aligns_corners_) {
            const bool uses_scale = is_scaled && !has_reference_ && (from != to || kind_ == Kind::Cubic);
            const float step = uses_scale ? scaled_step() : ratio;
            return {step, (step - 1) / 2};
        }
        return {to == 1 ? 0 : static_cast<float>(from - 1) / static_cast<float>(to - 1)};
    }

    Value resize(Builder& builder, const Value& x, int64_t height, int64_t width) const {
        const Extents in(x.shape);
        const op::Resize resize{kind_, mapping(in.h, height, y_), mapping(in.w, width, x_)};
        const bool keeps_places =
            kind_ != Kind::Cubic || aligns_corners_ || (resize.y.scale == 1 && resize.x.scale == 1);
        if (height == in.h && width == in.w && keeps_places) return x;
        const auto repeats = [](int64_t from, int64_t to, float scale) {
            return to % from == 0 && scale == static_cast<float>(from) / static_cast<float>(to);
        };
        if (kind_ != Kind::Nearest || !repeats(in.h, height, resize.y.scale) || !repeats(in.w, width, resize.x.scale))
            return builder.resize(x, resize, height, width);
        const Value spread = builder.broadcast(builder.reshape(x, {in.n, in.c, in.h, 1, in.w, 1}),
                                               {in.n, in.c, in.h, height / in.h, in.w, width / in.w});
        return builder.reshape(spread, {in.n, in.c, height, width});
    }

    Kind kind_;
    Target y_, x_;
    bool has_reference_, aligns_corners_;
    Expression expression_;
};

/// Looks up the rows of a table. The input holds int32 indices, which are clamped into it.
class Embed final : public Layer {
public:
    explicit Embed(const LayerDeclaration& layer)
        : width_(positive(layer.params, 0)),
          rows_(int_in(layer.params, 1, 0, {1, kMaxRows})),
          has_bias_(flag(layer.params, 2)),
          int8_(flag(layer.params, 18)) {
        check_counts(layer, 1);
        require(layer.params.get_int(3) == rows_ * width_, "parameter 3: expected ", rows_ * width_, " weights, found ",
                layer.params.get_int(3));
    }

    void load_weights(WeightReader& weights) override {
        table_.read(weights, rows_, width_, {int8_});
        if (has_bias_) bias_ = weights.raw({width_});
        table_.read_scales(weights, 1);
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Origin origin = builder.origin();
        builder.keep_full_precision();
        const Value indices = builder.map(Op::from_int32, {insert_axis(builder, with_dims(builder, inputs[0], 1), 2)});
        builder.set_origin(origin);
        const Value table = transpose(builder, builder.constant(table_.values().reshaped({1, rows_, width_})));
        Value y = builder.sample(table, indices, {Kind::Nearest, Border::Clamp, Combine::None, {op::Resize::Axis{}}});
        if (int8_) y = affine(builder, y, *table_.steps().data);
        if (has_bias_) y = builder.map(Op::add, {y, along(builder, bias_, y, 1)});
        return {transpose(builder, y)};
    }

private:
    /// Up to here, fp32 holds an index plus a half.
    static constexpr int kMaxRows = 1 << 23;

    int64_t width_, rows_;
    bool has_bias_, int8_;
    WeightMatrix table_;
    Tensor bias_;
};

/// Samples every tap of every window, and then sums each window's taps as a convolution.
class DeformableConvolution final : public Layer {
public:
    explicit DeformableConvolution(const LayerDeclaration& layer)
        : geometry_(Geometry::of_convolution(layer.params, 2)),
          activation_(layer.params),
          filters_(describe_filters(layer.params, geometry_)) {
        check_counts(layer, {2, 3});
    }

    void load_weights(WeightReader& weights) override { filters_.load(weights); }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value x = with_dims(builder, inputs[0], 3);
        const Geometry geometry = geometry_.fitted(x.shape);
        const Dims size = geometry.outputs(x.shape);
        const int64_t taps = geometry.taps();
        const int64_t windows = volume(size);
        // From a channel for each tap and number to [n, window * tap, number].
        const auto by_tap = [&](const Value& given, int64_t numbers) {
            const Dims wanted{given.shape[0], taps * numbers, size[0], size[1]};
            require(with_dims(builder, given, 3).shape == wanted, "expected offsets or a mask of shape ", wanted,
                    ", found ", given.shape);
            return builder.reshape(builder.permute(builder.reshape(given, wanted), {0, 2, 3, 1}),
                                   {wanted[0], windows * taps, numbers});
        };

        const Origin origin = builder.origin();
        builder.keep_full_precision();
        const Tensor lattice = lattices_.get({x.shape[2], x.shape[3]}, [&] { return tap_positions(geometry, size); });
        const Value points = builder.map(Op::add, {by_tap(inputs[1], 2), builder.constant(lattice)});
        builder.set_origin(origin);
        Value samples = builder.sample(x, points, {Kind::Linear, Border::Zero, Combine::None, {{}, {}}});
        if (inputs.size() == 3) samples = builder.map(Op::mul, {samples, transpose(builder, by_tap(inputs[2], 1))});

        const int64_t batch = samples.shape[0];
        const Filters::Description& filters = filters_.description();
        const Value weights =
            builder.constant(filters_.weights().reshaped({filters.outputs, filters.depth / taps, 1, taps}));
        const Value sums = builder.convolution(builder.reshape(samples, {batch, x.shape[1], windows, taps}), weights,
                                               {{{}, {static_cast<int>(taps)}}}, {windows, 1});
        return {
            builder.reshape(filters_.after(builder, sums, 1, activation_), {batch, filters.outputs, size[0], size[1]})};
    }

private:
    static Tensor tap_positions(const Geometry& geometry, const Dims& size) {
        const int64_t taps = geometry.taps();
        return tabulate({1, volume(size) * taps, 2}, [&](int64_t i) {
            const bool across = i % 2 == 1;
            const auto digit = [&](int64_t index, int64_t width) { return across ? index % width : index / width; };
            const Geometry::Axis& axis = geometry.axes[across ? 1 : 0];
            return static_cast<float>(digit(i / 2 / taps, size[1]) * axis.stride +
                                      digit(i / 2 % taps, geometry.axes[1].size) * axis.dilation - axis.before);
        });
    }

    Geometry geometry_;
    FusedActivation activation_;
    Filters filters_;
    ConstantCache lattices_;
};

}  // namespace

LayerPtr make_interp(const LayerDeclaration& layer) { return layer_from(Interp(layer)); }

LayerPtr make_embed(const LayerDeclaration& layer) { return std::make_unique<Embed>(layer); }
LayerPtr make_deformable_convolution(const LayerDeclaration& layer) {
    return std::make_unique<DeformableConvolution>(layer);
}

/// The grid runs from -1 to 1 over the input, and holds x, y and perhaps z along its last axis or its channels.
LayerPtr make_grid_sample(const LayerDeclaration& layer) {
    check_counts(layer, 2);
    const bool aligns_corners = flag(layer.params, 2);
    const bool is_planar = flag(layer.params, 3);
    constexpr Kind kKinds[] = {Kind::Linear, Kind::Nearest, Kind::Cubic};
    const Border borders[] = {Border::Zero, Border::Clamp, aligns_corners ? Border::MirrorCentre : Border::MirrorEdge};
    const op::Sample given{kKinds[int_in(layer.params, 0, 1, {1, 3}) - 1],
                           borders[int_in(layer.params, 1, 1, {1, 3}) - 1]};
    return layer_from([=](Builder& builder, Inputs inputs) {
        const Value& x = inputs[0];
        const Value& grid = inputs[1];
        const int axes = x.rank() - 2;
        const int numbers_axis = is_planar ? 1 : grid.rank() - 1;
        require(axes >= 2 && grid.rank() == x.rank() && grid.shape[numbers_axis] == axes, "the grid ", grid.shape,
                " does not fit the input ", x.shape);
        op::Sample sample = given;
        for (int i = 0; i < axes; i++) {
            const auto extent = static_cast<float>(x.shape[2 + i]);
            sample.axes.push_back({(aligns_corners ? extent - 1 : extent) / 2, (extent - 1) / 2});
        }
        Dims shape = grid.shape;
        shape.erase(numbers_axis);
        const int64_t count = volume(shape, 1, shape.size());
        const Value points = is_planar ? transpose(builder, builder.reshape(grid, {shape[0], axes, count}))
                                       : builder.reshape(grid, {shape[0], count, axes});
        const Value y = builder.sample(x, builder.slice(points, 2, axes - 1, axes, -1), sample);
        shape[0] = y.shape[0];
        shape.insert(1, y.shape[1]);
        return Outputs{builder.reshape(y, shape)};
    });
}

}  // namespace tessera::layers
