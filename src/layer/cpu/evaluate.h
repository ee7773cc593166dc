#pragma once

#include <span>

#include "graph/graph.h"

namespace tessera {

namespace cpu {
struct Context;
}

/// Runs any node but an Input, epilogue included, on one thread. `reads` holds the node's inputs and then its
/// epilogue's sides, with any strides. The result may have any strides too, and may share the memory of a read.
Tensor evaluate_on_cpu(const Node& node, std::span<const Tensor> reads);

/// The same, with the threads and memory of `context`.
Tensor evaluate_on_cpu(const Node& node, std::span<const Tensor> reads, const cpu::Context& context);

}  // namespace tessera
