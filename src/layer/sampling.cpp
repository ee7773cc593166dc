#include "layer/expression.h"
#include "layer/factories.h"

namespace tessera::layers {
namespace {

using Kind = op::Resize::Kind;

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
        if (kind_ == Kind::Nearest) {
            const bool is_scaled = target.size == 0 && expression_.empty() && (!has_reference_ || target.scale != 1);
            return {is_scaled && to > 1 ? 1 / target.scale : ratio};
        }
        if (!aligns_corners_) return {ratio, (ratio - 1) / 2};
        return {to == 1 ? 0 : static_cast<float>(from - 1) / static_cast<float>(to - 1)};
    }

    Value resize(Builder& builder, const Value& x, int64_t height, int64_t width) const {
        const Extents in(x.shape);
        if (height == in.h && width == in.w) return x;
        const op::Resize resize{kind_, mapping(in.h, height, y_), mapping(in.w, width, x_)};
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

}  // namespace

LayerPtr make_interp(const LayerDeclaration& layer) { return layer_from(Interp(layer)); }

}  // namespace tessera::layers
