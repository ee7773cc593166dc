#include <algorithm>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

Tensor make_signs() {
    Tensor signs = Tensor::allocate({2});
    std::ranges::copy(std::array{-1.F, 1.F}, signs.data.get());
    return signs;
}

/// With an axis that runs over the two halves of each pair, the rotation is x * cos + flipped x * sin * (-1, 1).
Value rotate(Builder& builder, const Node& node) {
    static const Tensor kSigns = make_signs();
    const int pair_axis = node.as<op::Rotate>()->interleaved ? 4 : 3;
    const auto with_pairs = [&](Dims shape, int64_t extent) {
        shape.insert(pair_axis, extent);
        return shape;
    };
    Dims halved = node.shape;
    halved[3] /= 2;
    const auto table = [&](NodeId id) {
        Value used = builder.slice(builder.value(id), 1, 0, 1);
        for (const int axis : {2, 3}) used = builder.slice(used, axis, 0, halved[axis]);
        return builder.reshape(used, with_pairs(used.shape, 1));
    };
    const Value x = builder.reshape(builder.value(node.inputs[0]), with_pairs(halved, 2));
    const Value straight = builder.map(ElementOp::mul, {x, table(node.inputs[1])});
    const Value crossed = builder.map(ElementOp::mul, {builder.slice(x, pair_axis, 1, 2, -1), table(node.inputs[2])});
    const Value signs = builder.constant(kSigns.reshaped(with_pairs({1, 1, 1, 1}, 2)));
    return builder.reshape(builder.map(ElementOp::fma, {crossed, signs, straight}), node.shape);
}

}  // namespace

void expand_rotations(Graph& graph) {
    if (std::ranges::none_of(graph.nodes, &Node::is<op::Rotate>)) return;
    rewrite(graph, [](Builder& builder, const Node& node, NodeId) {
        return node.is<op::Rotate>() ? rotate(builder, node) : Value{};
    });
}

}  // namespace tessera
