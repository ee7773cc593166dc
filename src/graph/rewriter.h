#pragma once

#include <vector>

#include "graph/builder.h"

namespace tessera {

/// Builds a new graph from an old one, node by node. `replace(builder, node, old_id)` sees each node with what it
/// reads already renumbered, and returns the value that stands for it, or an absent one to keep it as it is.
template <class Replace>
void rewrite(Graph& graph, Replace&& replace) {
    Builder builder;
    builder.reserve(graph.nodes.size() + graph.nodes.size() / 4);
    std::vector<NodeId> new_ids(graph.nodes.size());
    for (NodeId id = 0; id < graph.size(); id++) {
        Node& node = graph[id];
        for_each_read(node, [&](NodeId& read) { read = new_ids[read]; });
        builder.set_origin(node.origin);
        const Value replacement = replace(builder, node, id);
        new_ids[id] = replacement.present() ? replacement.id : builder.append(std::move(node)).id;
    }
    graph.nodes = builder.finish({}).nodes;
    for (NodeId& id : graph.inputs) id = new_ids[id];
    for (NodeId& id : graph.outputs) id = new_ids[id];
}

}  // namespace tessera
