#include "graph/passes.h"

namespace tessera {

namespace {

/// A Map that combines a row with a column is sooner worked out where it is used than stored and read.
bool is_large_table(const Graph& graph, const Node& node) {
    constexpr int64_t kMostGrowth = 64;
    int64_t read = 0;
    for_each_read(node, [&](NodeId id) { read += volume(graph[id].shape); });
    return node.is<op::Map>() && volume(node.shape) > kMostGrowth * read;
}

}  // namespace

void fold_constants(Graph& graph, Evaluator evaluate) {
    for (Node& node : graph.nodes) {
        if (node.is<op::Input>() || node.is<op::Constant>()) continue;
        bool all_constant = true;
        for_each_read(node, [&](NodeId id) { all_constant &= graph[id].is<op::Constant>(); });
        if (!all_constant || is_large_table(graph, node)) continue;

        std::vector<Tensor> reads;
        for_each_read(node, [&](NodeId id) { reads.push_back(graph[id].as<op::Constant>()->value); });
        node = {op::Constant{evaluate(node, reads)}, {}, node.shape, {}, node.origin};
    }
}

}  // namespace tessera
