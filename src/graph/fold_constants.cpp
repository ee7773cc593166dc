#include "graph/passes.h"

namespace tessera {

void fold_constants(Graph& graph, Evaluator evaluate) {
    for (Node& node : graph.nodes) {
        if (node.is<op::Input>() || node.is<op::Constant>()) continue;
        bool all_constant = true;
        for_each_read(node, [&](NodeId id) { all_constant &= graph[id].is<op::Constant>(); });
        if (!all_constant) continue;

        std::vector<Tensor> reads;
        for_each_read(node, [&](NodeId id) { reads.push_back(graph[id].as<op::Constant>()->value); });
        node = {op::Constant{evaluate(node, reads)}, {}, node.shape, {}, node.origin};
    }
}

}  // namespace tessera
