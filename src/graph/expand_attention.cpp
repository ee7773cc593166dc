#include <algorithm>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

Value attend(Builder& builder, const Node& node) {
    const Value q = builder.value(node.inputs[0]);
    const Value k = builder.value(node.inputs[1]);
    const Value v = builder.value(node.inputs[2]);
    // The heads that share a key head get an axis of their own, along which keys and values broadcast.
    const auto grouped = [&](const Value& x) {
        const int64_t groups = std::min(x.shape[1], k.shape[1]);
        return builder.reshape(x, {x.shape[0], groups, x.shape[1] / groups, x.shape[2], x.shape[3]});
    };

    Value scores = builder.matmul(grouped(q), builder.permute(grouped(k), {0, 1, 2, 4, 3}));
    scores = builder.map(ElementOp::mul, {scores, node.as<op::Attention>()->scale});
    if (node.inputs.size() > 3) scores = builder.map(ElementOp::add, {scores, grouped(builder.value(node.inputs[3]))});
    const Value weights = builder.normalize(scores, {op::Normalize::Kind::Softmax, 1U << 4});
    return builder.reshape(builder.matmul(weights, grouped(v)), node.shape);
}

}  // namespace

void expand_attention(Graph& graph, const std::function<bool(const Node&)>& keep) {
    std::vector<bool> expanded;
    for (const Node& node : graph.nodes) expanded.push_back(node.is<op::Attention>() && !keep(node));
    if (std::ranges::count(expanded, true) == 0) return;
    rewrite(graph, [&](Builder& builder, const Node& node, NodeId id) {
        return expanded[id] ? attend(builder, node) : Value{};
    });
}

}  // namespace tessera
