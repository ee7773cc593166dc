#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace tessera {

/// One step of generation, for KV caches of any length. Its graph has the same inputs as the one that it was made from,
/// followed by that length. Each cache is both an input and an output, and is written in place.
struct DecoderGraph {
    struct Cache {
        int input, output;
    };

    /// With caches of that many rows, and masks of that many columns.
    Graph with_room(int64_t room) const;

    Graph graph;
    std::vector<Cache> caches;
    std::vector<int> masks;  ///< inputs
    int64_t tokens = 0;      ///< that a step adds
    int64_t widest_head = 0;
};

/// Empty unless the graph appends to caches of one length, and nothing else depends on that length.
/// `has_fixed_shape` marks the nodes whose shapes it may depend on without reading them.
std::optional<DecoderGraph> attend_in_place(const Graph& graph, const std::vector<bool>& has_fixed_shape);

}  // namespace tessera
