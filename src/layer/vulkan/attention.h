#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Whether this Attention node can run as one kernel. The others are expanded into products and a softmax.
bool suits_flash_attention(const Graph& graph, const Node& node, const PlanOptions& options);

}  // namespace tessera
