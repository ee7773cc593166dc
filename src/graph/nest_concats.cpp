#include <map>

#include "graph/passes.h"

namespace tessera {

void nest_concats(Graph& graph) {
    std::map<std::pair<int, std::vector<NodeId>>, NodeId> earlier;
    for (NodeId id = 0; id < graph.size(); id++) {
        const auto* concat = graph[id].as<op::Concat>();
        if (!concat) continue;
        std::vector<NodeId>& pieces = graph[id].inputs;
        const auto start = earlier.find({concat->axis, {pieces.begin(), pieces.end() - 1}});
        earlier.try_emplace({concat->axis, pieces}, id);
        if (start != earlier.end()) pieces = {start->second, pieces.back()};
    }
}

}  // namespace tessera
