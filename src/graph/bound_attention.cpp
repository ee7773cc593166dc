#include <algorithm>
#include <map>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

/// Beside a key whose mask is above this, one whose mask is below it has a weight of exactly zero.
constexpr float kHidden = -1e30F;
/// With fewer queries or keys there are too few blocks to skip.
constexpr int64_t kShortest = 256;

/// A query that sees no key has none counted as hidden.
std::array<NodeId, 2> count_hidden(Builder& builder, const Value& mask) {
    builder.keep_full_precision();
    const Value rank = builder.map(ElementOp::neg, {builder.map(ElementOp::greater, {kHidden, mask})});
    const int64_t keys = mask.shape[3];
    const op::Reduce first_visible{op::Reduce::Kind::ArgMax, 1U << 3};
    return {builder.reduce(rank, first_visible).id,
            builder.reduce(builder.slice(rank, 3, keys - 1, keys, -1), first_visible).id};
}

}  // namespace

void bound_attention(Graph& graph) {
    const auto has_long_mask = [](const Node& node) {
        return node.is<op::Attention>() && node.inputs.size() == 4 && node.shape[2] >= kShortest;
    };
    if (std::ranges::none_of(graph.nodes, has_long_mask)) return;

    // Each layer has its own view of the mask that all share.
    std::map<std::array<int64_t, 4>, std::array<NodeId, 2>> counts;
    rewrite(graph, [&](Builder& builder, Node& node, NodeId) {
        if (!has_long_mask(node)) return Value{};
        const Value mask = builder.value(node.inputs[3]);
        if (mask.shape[3] < kShortest) return Value{};
        const Node& view = builder.node(mask.id);
        const auto [entry, is_new] = counts.try_emplace(
            {view.is<op::Reshape>() ? view.inputs[0] : mask.id, mask.shape[0], mask.shape[1], mask.shape[2]});
        if (is_new) entry->second = count_hidden(builder, mask);
        node.inputs.insert(node.inputs.end(), entry->second.begin(), entry->second.end());
        return Value{};
    });
}

}  // namespace tessera
