#include <algorithm>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

/// Pieces are multiples of this, so that they fill tiles.
constexpr int64_t kGrain = 32;

/// A constant input, and an axis of it that is also an axis of the result.
struct Cut {
    int input = -1;
    int axis = 0;
    int result_axis = 0;
};

Cut cut_of(const Node& node) {
    const int last = node.shape.size() - 1;
    const auto* convolution = node.as<op::Convolution>();
    if (convolution && convolution->groups == 1) return {1, 0, 1};
    if (node.is<op::MatMul>()) return {1, last, last};
    return node.is<op::Sample>() ? Cut{0, 1, 1} : Cut{};
}

Value in_pieces(Builder& builder, const Node& node, int64_t most_values) {
    const Cut cut = cut_of(node);
    const Value weights = builder.value(node.inputs[cut.input]);
    const int64_t extent = weights.shape[cut.axis];
    const int64_t fitting = std::max<int64_t>(most_values / (volume(weights.shape) / extent), 1);
    const int64_t length = fitting < kGrain ? fitting : fitting / kGrain * kGrain;
    std::vector<Value> pieces;
    for (int64_t first = 0; first < extent; first += length) {
        Node piece = node;
        piece.shape[cut.result_axis] = std::min(length, extent - first);
        piece.inputs[cut.input] = builder.slice(weights, cut.axis, first, piece.shape[cut.result_axis]).id;
        if (auto* product = std::get_if<op::MatMul>(&piece.operation)) product->packed.first += first;
        pieces.push_back(builder.append(std::move(piece)));
    }
    return builder.concat(pieces, cut.result_axis);
}

/// Without the repeats of a broadcast.
int64_t distinct_values(const Tensor& tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor.shape.size(); axis++) count *= tensor.strides[axis] == 0 ? 1 : tensor.shape[axis];
    return count;
}

}  // namespace

void split_large_weights(Graph& graph, int64_t most_values) {
    std::vector<bool> is_large;
    for (const Node& node : graph.nodes) {
        const int input = cut_of(node).input;
        const auto* weights = input < 0 ? nullptr : graph[node.inputs[input]].as<op::Constant>();
        is_large.push_back(weights && node.epilogue.steps.empty() && distinct_values(weights->value) > most_values);
    }
    if (std::ranges::count(is_large, true) == 0) return;
    rewrite(graph, [&](Builder& builder, const Node& node, NodeId id) {
        return is_large[id] ? in_pieces(builder, node, most_values) : Value{};
    });
}

}  // namespace tessera
