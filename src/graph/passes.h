#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/graph.h"

/// Rewrites that keep what a graph computes. Each has a file of its own.
namespace tessera {

/// How often each node is read, by other nodes or as an output.
std::vector<int> count_uses(const Graph& graph);

/// Drops what no output depends on. Inputs stay.
void remove_dead_nodes(Graph& graph);

/// Works a node out from the tensors that it reads, in the order of `for_each_read`.
using Evaluator = Tensor (*)(const Node&, std::span<const Tensor>);
/// Replaces nodes that read only constants by their values, unless those would be far larger.
void fold_constants(Graph& graph, Evaluator evaluate);

/// Turns zero padding in front of a convolution into the convolution's own.
void fold_padding(Graph& graph);

/// Turns attention into two products and a softmax, wherever `keep` says no.
void expand_attention(Graph& graph, const std::function<bool(const Node&)>& keep);

/// Turns rotations into Maps.
void expand_rotations(Graph& graph);

/// Tells each attention over a long mask which keys its queries see, in two more inputs [..., S, 1]: how many of the
/// first keys are hidden from each query, and how many of the last.
void bound_attention(Graph& graph);

/// Cuts products and table look-ups whose constants have more than `most_values` into some that have fewer.
void split_large_weights(Graph& graph, int64_t most_values);

/// Where a Concat only adds a piece to an earlier one, as in DenseNet, has it read that one, so that both share memory.
void nest_concats(Graph& graph);

/// Moves Maps up through views and Concats, to where they can be fused.
void hoist_maps(Graph& graph);

/// Merges Maps into each other and into the epilogues of the nodes that they read, as long as no node then reads
/// more than `max_reads` tensors.
void fuse_maps(Graph& graph, int max_reads);

/// Clears `Origin::has_int8_operands` but for products of constants with what is seen to be quantised in this graph.
void confirm_int8(Graph& graph);

struct ProjectionLimits {
    int max_reads = 0;
    int64_t most_weights = 0;
    /// The longest row that a product can normalise for itself.
    int64_t longest_row = 0;
};
/// Turns products that share a left operand into one `op::Projection`, which may also take over the RMS norm before it.
/// It comes after `fuse_maps`.
void fuse_projections(Graph& graph, const ProjectionLimits& limits);

/// The most side tensors that `fuse_maps` gives an epilogue.
inline constexpr int kMaxSides = 6;

}  // namespace tessera
