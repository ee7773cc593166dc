#include <array>
#include <limits>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

using Kind = op::Reduce::Kind;

struct Reduction {
    Kind kind;
    Op then = Op::identity;
};

constexpr Reduction kReductions[] = {{Kind::Sum},
                                     {Kind::AbsoluteSum},
                                     {Kind::SquareSum},
                                     {Kind::Mean},
                                     {Kind::Max},
                                     {Kind::Min},
                                     {Kind::Product},
                                     {Kind::AbsoluteSum},
                                     {Kind::SquareSum, Op::sqrt},
                                     {Kind::Sum, Op::log},
                                     {Kind::ExpSum, Op::log}};

}  // namespace

LayerPtr make_reduction(const LayerDeclaration& layer) {
    const Params& params = layer.params;
    const Reduction reduction = kReductions[int_in(params, 0, 0, {0, std::size(kReductions) - 1})];
    const bool reduces_all = flag(params, 1, true);
    const float factor = params.get_float(2, 1);
    const std::vector<int> given = params.get_ints(3);
    const bool keeps_axes = flag(params, 4);
    require(given.empty() || flag(params, 5),
            "the axes are from a converter that numbered them wrongly: convert the model again");
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        unsigned axes = axes_from(1, x.rank());
        if (!reduces_all && x.rank() > 2) {
            require(!given.empty(), "parameter 3: expected the axes to reduce");
            axes = 0;
            for (const int axis : given) axes |= 1U << blob_axis(axis, x.rank());
        }
        Value y = builder.reduce(x, {reduction.kind, axes});
        if (reduction.then != Op::identity) y = builder.map(reduction.then, {y});
        return drop_axes(builder, affine(builder, y, factor), keeps_axes ? 0 : axes);
    });
}

LayerPtr make_statistics_pooling(const LayerDeclaration& layer) {
    return unary_layer(layer, [with_deviation = flag(layer.params, 0)](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, 4);
        const unsigned axes = axes_from(2, x.rank());
        if (!with_deviation) return flatten(builder, builder.reduce(x, {Kind::Mean, axes}));
        const Value moments = builder.reduce(x, {Kind::Moments, axes});
        const Value deviation = builder.map(Op::sqrt, {builder.slice(moments, 2, 1, 1)});
        return flatten(builder, builder.concat(std::array{builder.slice(moments, 2, 0, 1), deviation}, 1));
    });
}

/// Each round finds the largest value that is left.
LayerPtr make_arg_max(const LayerDeclaration& layer) {
    const bool with_values = flag(layer.params, 0);
    const int count = int_in(layer.params, 1, 1, {1, 1024});
    const auto constants = std::make_shared<ConstantCache>();
    return unary_layer(layer, [=](Builder& builder, const Value& input) {
        Value x = insert_axis(builder, flatten(builder, input), 1);
        require(count <= x.shape[2], "cannot find the ", count, " largest of ", x.shape[2], " values");
        std::vector<Value> values;
        std::vector<Value> positions;
        for (int round = 0; round < count; round++) {
            if (round > 0) {
                const Value offset =
                    builder.map(Op::sub, {along(builder, constants->counting(x.shape[2]), x, 2), positions.back()});
                x = builder.map(Op::select, {offset, x, -std::numeric_limits<float>::infinity()});
            }
            values.push_back(builder.reduce(x, {Kind::Max, 1U << 2}));
            positions.push_back(builder.reduce(x, {Kind::ArgMax, 1U << 2}));
        }
        const Value found = builder.concat(positions, 2);
        return with_values ? builder.concat(std::array{builder.concat(values, 2), found}, 1) : found;
    });
}

LayerPtr make_cumulative_sum(const LayerDeclaration& layer) {
    return unary_layer(layer, [given = layer.params.get_int(0)](Builder& builder, const Value& x) {
        builder.keep_full_precision();
        return builder.add(op::Scan{x.rank() == 2 ? 1 : blob_axis(given, x.rank())}, {x.id}, x.shape);
    });
}

}  // namespace tessera::layers
