#include "graph/passes.h"

namespace tessera {

std::vector<int> count_uses(const Graph& graph) {
    std::vector<int> uses(graph.nodes.size());
    for (const NodeId id : graph.outputs) uses[id]++;
    for (NodeId id = graph.size() - 1; id >= 0; id--) {
        if (uses[id] > 0) for_each_read(graph[id], [&](NodeId read) { uses[read]++; });
    }
    return uses;
}

void remove_dead_nodes(Graph& graph) {
    const std::vector<int> uses = count_uses(graph);
    std::vector<NodeId> new_ids(graph.nodes.size());
    NodeId kept = 0;
    for (NodeId id = 0; id < graph.size(); id++) {
        if (uses[id] == 0 && !graph[id].is<op::Input>()) continue;
        for_each_read(graph[id], [&](NodeId& read) { read = new_ids[read]; });
        if (kept != id) graph[kept] = std::move(graph[id]);
        new_ids[id] = kept++;
    }
    graph.nodes.resize(kept);
    graph.nodes.shrink_to_fit();
    for (NodeId& id : graph.inputs) id = new_ids[id];
    for (NodeId& id : graph.outputs) id = new_ids[id];
}

}  // namespace tessera
