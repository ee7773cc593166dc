#include <algorithm>

#include "graph/passes.h"

namespace tessera {
namespace {

/// Keeps shaders small, and the work on a very long chain linear.
constexpr int kMaxSteps = 24;

bool takes_epilogue(const Node& node) {
    return !node.is_view() && !node.is<op::Concat>() && !node.is<op::Input>() && !node.is<op::Constant>();
}

class Fuser {
public:
    Fuser(Graph& graph, int max_reads)
        : graph_(graph), max_reads_(max_reads), uses_(count_uses(graph)), depths_(graph.nodes.size()) {}

    void run() {
        for (NodeId id = 0; id < graph_.size(); id++) {
            if (uses_[id] == 0) continue;
            while (graph_[id].is<op::Map>() && absorb_one(id)) {
            }
            const Node& node = graph_[id];
            for_each_read(node, [&](NodeId read) { depths_[id] = std::max(depths_[id], depths_[read]); });
            if (takes_epilogue(node)) depths_[id]++;
        }
    }

private:
    /// Other Maps come first, since absorbing them can leave a shared producer with this one reader. Among the rest,
    /// the one that finishes last is taken, so that nothing waits longer than before.
    bool absorb_one(NodeId map) {
        NodeId best = -1;
        const auto priority = [&](NodeId id) { return std::pair{graph_[id].is<op::Map>(), depths_[id]}; };
        for (const NodeId side : graph_[map].epilogue.sides) {
            if (can_absorb(graph_[map], side) && (best < 0 || priority(side) > priority(best))) best = side;
        }
        if (best < 0) return false;

        // The producer moves down to the Map's place, after everything that either reads.
        Node& node = graph_[map];
        Node fused = std::move(graph_[best]);
        graph_[best] = {op::Map{}};
        for (const NodeId side : node.epilogue.sides) {
            if (side == best || std::ranges::count(fused.epilogue.sides, side) > 0) uses_[side]--;
        }
        fused.epilogue = chain(std::move(fused.epilogue), node.epilogue, best);
        fused.origin.features.fp16_storage &= node.origin.features.fp16_storage;
        fused.origin.features.bf16_storage &= node.origin.features.bf16_storage;
        node = std::move(fused);
        return true;
    }

    bool can_absorb(const Node& map, NodeId side) const {
        const Node& producer = graph_[side];
        if (uses_[side] != 1 || !takes_epilogue(producer) || producer.shape != map.shape) return false;
        // It may yet be expanded, if its values turn out not to suit fp16.
        if (producer.is<op::Attention>()) return false;
        const auto sides = std::ssize(producer.epilogue.sides) + std::ssize(map.epilogue.sides) - 1;
        return sides <= kMaxSides && sides + std::ssize(producer.inputs) <= max_reads_ &&
               std::ssize(producer.epilogue.steps) + std::ssize(map.epilogue.steps) <= kMaxSteps;
    }

    Graph& graph_;
    int max_reads_;
    std::vector<int> uses_;
    std::vector<int> depths_;
};

}  // namespace

void fuse_maps(Graph& graph, int max_reads) {
    Fuser(graph, max_reads).run();
    remove_dead_nodes(graph);
}

}  // namespace tessera
