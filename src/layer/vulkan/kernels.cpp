#include "layer/vulkan/kernels.h"

#include "graph/passes.h"
#include "layer/cpu/evaluate.h"
#include "layer/vulkan/attention.h"

namespace tessera {
namespace {

void lower_node(Lowering& lowering) {
    std::visit(
        [&](const auto& operation) {
            if constexpr (requires { lower(operation, lowering); }) {
                lower(operation, lowering);
            } else {
                fail(operation.kName, " has no Vulkan kernel");
            }
        },
        lowering.node().operation);
}

Dims preferred_order(const Node& node) {
    const int rank = node.shape.size();
    if (node.is<op::Convolution>() || node.is<op::Pool>() || node.is<op::Resize>() || node.is<op::Sample>() ||
        node.is<op::ChannelEnergy>())
        return channels_last(rank);
    if (node.is<op::Attention>() || node.is<op::CachedAttention>()) return {0, 2, 1, 3};
    return node.is<op::MatMul>() || node.is<op::Projection>() ? axis_range(0, rank) : Dims{};
}

}  // namespace

const Kernels kVulkanKernels{lower_node, preferred_order};

bool is_still_prepared(const Graph& graph, const PlanOptions& options) {
    return std::ranges::all_of(graph.nodes, [&](const Node& node) {
        return !node.is<op::Attention>() || suits_flash_attention(graph, node, options);
    });
}

void prepare_for_vulkan(Graph& graph, const PlanOptions& options) {
    const bool fuse = options.join_nodes;
    const Capabilities& device = options.tiles->device();
    // Any layer may have to run in fp32, and padding takes some room.
    const int64_t most_weights = max_tensor_bytes(device) / 5;
    expand_rotations(graph);
    expand_attention(graph, [&](const Node& node) { return fuse && suits_flash_attention(graph, node, options); });
    split_large_weights(graph, most_weights);
    if (fuse) {
        if (max_reads(device) >= 6) bound_attention(graph);
        fold_padding(graph);
        nest_concats(graph);
        hoist_maps(graph);
    }
    fold_constants(graph, evaluate_on_cpu);
    if (fuse) {
        fuse_maps(graph, max_reads(device));
        fuse_projections(graph, {max_reads(device), most_weights, options.tiles->longest_normalized_row()});
    } else {
        remove_dead_nodes(graph);
    }
    confirm_int8(graph);
}

}  // namespace tessera
