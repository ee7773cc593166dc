#include "layer/factories.h"
#include "layer/geometry.h"

namespace tessera::layers {
namespace {

using Kind = op::Pool::Kind;

Kind pooling_kind(const Params& params) { return int_in(params, 0, 0, {0, 1}) == 0 ? Kind::Max : Kind::Average; }

op::Reduce::Kind reduction_kind(Kind kind) {
    return kind == Kind::Max ? op::Reduce::Kind::Max : op::Reduce::Kind::Mean;
}

/// One window over the whole input is a reduction, whose work is shared out.
Value pool_or_reduce(Builder& builder, const Value& x, const op::Pool& pool, const Dims& outputs) {
    bool is_global = std::ranges::count(outputs, 1) == outputs.size();
    for (int i = 0; i < pool.windows.size(); i++) {
        const op::Window& window = pool.windows[i];
        is_global &= window.size == x.shape[2 + i] && window.pad_before == 0 && pool.counted[i].begin <= 0 &&
                     pool.counted[i].end >= window.size;
    }
    return is_global ? builder.reduce(x, {reduction_kind(pool.kind), axes_from(2, x.rank())})
                     : builder.pool(x, pool, outputs);
}

LayerPtr global_pooling(const LayerDeclaration& layer, int axes) {
    const auto kind = reduction_kind(pooling_kind(layer.params));
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        return flatten(builder, builder.reduce(with_dims(builder, x, axes + 1), {kind, axes_from(2, axes + 2)}));
    });
}

LayerPtr adaptive_pooling(const LayerDeclaration& layer, int axes) {
    const op::Pool pool{.kind = pooling_kind(layer.params), .adaptive = true};
    const Dims given = per_axis(layer.params, axes, 8, 10, 0, {kUnset, INT_MAX});
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, axes + 1);
        Dims size = given;
        for (int i = 0; i < axes; i++) {
            if (size[i] == kUnset) size[i] = x.shape[2 + i];
        }
        return pool_or_reduce(builder, x, pool, size);
    });
}

LayerPtr window_pooling(const LayerDeclaration& layer, int axes) {
    enum PadMode : uint8_t { kRoundUp, kRoundDown, kSameExtraAfter, kSameExtraBefore };
    const Kind kind = pooling_kind(layer.params);
    const int mode = int_in(layer.params, 5, kRoundUp, {kRoundUp, kSameExtraBefore});
    const bool counts_padding = flag(layer.params, 6);
    Geometry given = Geometry::of_pooling(layer.params, axes);
    if (mode >= kSameExtraAfter)
        given.same = mode == kSameExtraAfter ? Geometry::Same::ExtraAfter : Geometry::Same::ExtraBefore;

    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, axes + 1);
        Geometry geometry = given.fitted(x.shape);
        op::Pool pool{kind, geometry.windows()};
        for (int i = 0; i < axes; i++) {
            Geometry::Axis& axis = geometry.axes[i];
            const auto extent = static_cast<int>(x.shape[2 + i]);
            // An average leaves out the pads that the parameters give, and so counts automatic ones.
            op::Pool::Counted counted{given.axes[i].before - axis.before, extent + axis.after - given.axes[i].after};
            const auto left_over = static_cast<int>((axis.padded(extent) - axis.size) % axis.stride);
            if (mode == kRoundUp && left_over != 0) axis.after += axis.stride - left_over;
            if (counts_padding) counted = {-axis.before, extent + axis.after};
            pool.counted.push_back(counted);
        }
        return pool_or_reduce(builder, x, pool, geometry.outputs(x.shape));
    });
}

}  // namespace

LayerPtr pooling(const LayerDeclaration& layer, int axes) {
    if (flag(layer.params, 4)) return global_pooling(layer, axes);
    return flag(layer.params, 7) ? adaptive_pooling(layer, axes) : window_pooling(layer, axes);
}

LayerPtr make_spp(const LayerDeclaration& layer) {
    const auto kind = reduction_kind(pooling_kind(layer.params));
    const int levels = int_in(layer.params, 1, 1, {1, 15});
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        Value x = with_dims(builder, input, 3);
        std::vector<Value> pyramid(levels);
        for (int level = levels - 1; level >= 0; level--) {
            const int bins = 1 << level;
            Value binned = x;
            for (const int axis : {2, 3}) {
                const int64_t missing = round_up(x.shape[axis], bins) - x.shape[axis];
                binned = pad_axis(builder, binned, axis, ceil_div(missing, 2), missing / 2);
            }
            binned = builder.reshape(
                binned, {x.shape[0], x.shape[1], bins, binned.shape[2] / bins, bins, binned.shape[3] / bins});
            const Value pooled = builder.reduce(binned, {kind, 1U << 3 | 1U << 5});
            pyramid[level] = flatten(builder, pooled);
            // Bins that needed no padding make up the coarser ones.
            if (volume(binned.shape) == volume(x.shape))
                x = builder.reshape(pooled, {x.shape[0], x.shape[1], bins, bins});
        }
        return builder.concat(pyramid, 1);
    });
}

}  // namespace tessera::layers
