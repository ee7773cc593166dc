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
/// Replaces nodes that read only constants by their values.
void fold_constants(Graph& graph, Evaluator evaluate);

/// Turns zero padding in front of a convolution into the convolution's own.
void fold_padding(Graph& graph);

/// Turns attention into two products and a softmax, wherever `keep` says no.
void expand_attention(Graph& graph, const std::function<bool(const Node&)>& keep);

/// Moves Maps up through views and Concats, to where they can be fused.
void hoist_maps(Graph& graph);

/// Merges Maps into each other and into the epilogues of the nodes that they read, as long as no node then reads
/// more than `max_reads` tensors.
void fuse_maps(Graph& graph, int max_reads);

/// The most side tensors that `fuse_maps` gives an epilogue.
inline constexpr int kMaxSides = 6;

}  // namespace tessera
