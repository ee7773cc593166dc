#include "graph/attend_in_place.h"

#include <algorithm>

#include "graph/passes.h"

namespace tessera {
namespace {

using Cached = op::CachedAttention;

bool keeps_columns(const Graph& graph, const Node& node) {
    return (node.is<op::Reshape>() || node.is<op::Broadcast>()) &&
           graph[node.inputs[0]].shape.back() == node.shape.back();
}

/// For each node, whether it is a mask, or a view of one with the same columns.
std::vector<bool> find_masks(const DecoderGraph& decoder) {
    const Graph& graph = decoder.graph;
    std::vector<bool> is_mask(graph.nodes.size());
    for (const int input : decoder.masks) is_mask[graph.inputs[input]] = true;
    for (NodeId id = 0; id < graph.size(); id++) {
        if (keeps_columns(graph, graph[id])) is_mask[id] = is_mask[graph[id].inputs[0]];
    }
    return is_mask;
}

/// A Reshape, or a Broadcast that only repeats whole runs of `run` elements, within each batch item.
bool keeps_runs(const Graph& graph, const Node& node, int64_t run) {
    if (!node.is<op::Reshape>() && !node.is<op::Broadcast>()) return false;
    const Dims& source = graph[node.inputs[0]].shape;
    int64_t unrepeated = 1;
    for (int axis = source.size() - 1; axis >= 0 && (node.is<op::Reshape>() || source[axis] == node.shape[axis]);
         axis--)
        unrepeated *= source[axis];
    return source[0] == node.shape[0] && unrepeated % run == 0;
}

bool is_append(const Graph& graph, NodeId id) {
    const auto* concat = graph[id].as<op::Concat>();
    const std::vector<NodeId>& pieces = graph[id].inputs;
    return concat && concat->axis == 2 && pieces.size() == 2 && graph[pieces[0]].is<op::Input>();
}

bool attends_to_caches(const Graph& graph, const Node& node) {
    return node.is<op::Attention>() && is_append(graph, node.inputs[1]) && is_append(graph, node.inputs[2]);
}

/// Puts an input in front of the other nodes, whose ids so grow by one.
NodeId add_length(Graph& graph) {
    for (Node& node : graph.nodes) for_each_read(node, [](NodeId& read) { read++; });
    for (auto* ids : {&graph.inputs, &graph.outputs}) {
        for (NodeId& id : *ids) id++;
    }
    graph.nodes.insert(graph.nodes.begin(), {op::Input{static_cast<int>(graph.inputs.size())}, {}, {1, 1}});
    return graph.inputs.emplace_back(0);
}

class Converter {
public:
    Converter(const Graph& graph, const std::vector<bool>& has_fixed_shape)
        : decoder_{graph}, graph_(decoder_.graph), is_fixed_(has_fixed_shape), length_(add_length(graph_)) {
        is_fixed_.insert(is_fixed_.begin(), true);
        uses_ = count_uses(graph_);
    }

    std::optional<DecoderGraph> run() {
        for (Node& node : graph_.nodes) {
            if (attends_to_caches(graph_, node) && !convert(node)) return std::nullopt;
        }
        remove_dead_nodes(graph_);
        return has_other_mask_readers() ? std::nullopt : std::optional(std::move(decoder_));
    }

private:
    bool convert(Node& node) {
        const NodeId keys = node.inputs[1], values = node.inputs[2];
        Cached cached{node.as<op::Attention>()->scale, node.inputs.size() > 3};
        if (decoder_.caches.empty()) {
            decoder_.tokens = node.shape[2];
            total_ = graph_[keys].shape[2];
        }
        if (node.shape[2] != decoder_.tokens || !take_cache(keys) || !take_cache(values) ||
            (cached.has_mask && !take_mask(node.inputs[3])))
            return false;

        std::vector<NodeId> inputs{node.inputs[0],         graph_[keys].inputs[1],   graph_[values].inputs[1],
                                   graph_[keys].inputs[0], graph_[values].inputs[0], length_};
        if (cached.has_mask) inputs.push_back(node.inputs[3]);
        absorb_rotations(cached, inputs);
        node.operation = cached;
        node.inputs = std::move(inputs);
        return true;
    }

    bool take_cache(NodeId append) {
        const NodeId past = graph_[append].inputs[0];
        const Dims& shape = graph_[append].shape;
        const auto output = std::ranges::find(graph_.outputs, append);
        if (is_fixed_[append] || is_fixed_[past] || uses_[append] != 2 || uses_[past] != 1 ||
            output == graph_.outputs.end() || shape[2] != total_ || graph_[past].shape[2] + decoder_.tokens != total_)
            return false;
        *output = past;
        decoder_.caches.push_back(
            {graph_[past].as<op::Input>()->index, static_cast<int>(output - graph_.outputs.begin())});
        decoder_.widest_head = std::max(decoder_.widest_head, shape[3]);
        return true;
    }

    bool take_mask(NodeId id) {
        while (!is_fixed_[id] && keeps_columns(graph_, graph_[id])) id = graph_[id].inputs[0];
        const auto* input = graph_[id].as<op::Input>();
        if (!input || is_fixed_[id]) return false;
        if (std::ranges::count(decoder_.masks, input->index) == 0) decoder_.masks.push_back(input->index);
        return true;
    }

    /// If the queries and the new keys have just been rotated alike. The keys' heads may be repeated after that.
    void absorb_rotations(Cached& cached, std::vector<NodeId>& inputs) {
        NodeId* key = &inputs[Cached::kNewKeys];
        const int64_t head = volume(graph_[*key].shape, 2, 4);
        while (uses_[*key] == 1 && keeps_runs(graph_, graph_[*key], head)) key = graph_[*key].inputs.data();
        const Node &queries = graph_[inputs[Cached::kQueries]], &keys = graph_[*key];
        const auto *rotation = queries.as<op::Rotate>(), *key_rotation = keys.as<op::Rotate>();
        if (!rotation || !key_rotation || rotation->interleaved != key_rotation->interleaved ||
            queries.shape[3] % 8 != 0 ||
            !std::ranges::all_of(std::array{0, 2, 3},
                                 [&](int axis) { return queries.shape[axis] == keys.shape[axis]; }) ||
            !is_same_table(queries.inputs[1], keys.inputs[1]) || !is_same_table(queries.inputs[2], keys.inputs[2]))
            return;
        cached.rotation = *rotation;
        inputs[Cached::kQueries] = queries.inputs[0];
        *key = keys.inputs[0];
        inputs.insert(inputs.end(), queries.inputs.begin() + 1, queries.inputs.end());
    }

    bool is_same_table(NodeId a, NodeId b) const {
        const Node &first = graph_[a], &second = graph_[b];
        return a == b || (first.is<op::Reshape>() && second.is<op::Reshape>() && first.inputs == second.inputs &&
                          first.shape == second.shape);
    }

    /// Such as an attention whose caches were not fed.
    bool has_other_mask_readers() const {
        const std::vector<bool> is_mask = find_masks(decoder_);
        bool found = false;
        for (NodeId id = 0; id < graph_.size(); id++) {
            if (is_mask[id] || graph_[id].is<Cached>()) continue;
            for_each_read(graph_[id], [&](NodeId read) { found |= is_mask[read]; });
        }
        return found;
    }

    DecoderGraph decoder_;
    Graph& graph_;
    std::vector<bool> is_fixed_;
    NodeId length_;
    std::vector<int> uses_;
    int64_t total_ = 0;  ///< rows of every cache after the step
};

}  // namespace

Graph DecoderGraph::with_room(int64_t room) const {
    Graph roomy = graph;
    for (const Cache& cache : caches) roomy[roomy.inputs[cache.input]].shape[2] = room;
    const std::vector<bool> is_mask = find_masks(*this);
    for (NodeId id = 0; id < roomy.size(); id++) {
        if (is_mask[id]) roomy[id].shape.back() = room;
    }
    return roomy;
}

std::optional<DecoderGraph> attend_in_place(const Graph& graph, const std::vector<bool>& has_fixed_shape) {
    if (std::ranges::none_of(graph.nodes, [&](const Node& node) { return attends_to_caches(graph, node); }))
        return std::nullopt;
    return Converter(graph, has_fixed_shape).run();
}

}  // namespace tessera
