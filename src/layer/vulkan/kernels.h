#pragma once

#include "plan/lowering.h"

namespace tessera {

/// How every operation runs on Vulkan.
extern const Kernels kVulkanKernels;

/// Applies the passes that Vulkan's kernels need, and if the options join nodes those that they gain from.
void prepare_for_vulkan(Graph& graph, const PlanOptions& options);
/// Whether a prepared graph also suits these options. If not, it can be prepared again.
bool is_still_prepared(const Graph& graph, const PlanOptions& options);

/// One for each operation that computes. Each adds the node's dispatches.
void lower(const op::Map& operation, Lowering& lowering);
void lower(const op::Convolution& operation, Lowering& lowering);
void lower(const op::MatMul& operation, Lowering& lowering);
void lower(const op::Projection& operation, Lowering& lowering);
void lower(const op::Attention& operation, Lowering& lowering);
void lower(const op::CachedAttention& operation, Lowering& lowering);
void lower(const op::Pool& operation, Lowering& lowering);
void lower(const op::Reduce& operation, Lowering& lowering);
void lower(const op::Normalize& operation, Lowering& lowering);
void lower(const op::ChannelEnergy& operation, Lowering& lowering);
void lower(const op::Scan& operation, Lowering& lowering);
void lower(const op::Resize& operation, Lowering& lowering);
void lower(const op::Sample& operation, Lowering& lowering);
void lower(const op::Pad& operation, Lowering& lowering);

}  // namespace tessera
