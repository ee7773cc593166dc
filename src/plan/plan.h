#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "kernel/dispatch.h"
#include "kernel/tile_choice.h"

namespace tessera {

/// The buffers that a plan's memory lies in.
enum class Space : uint8_t {
    Arena,     ///< reused between steps
    Input,     ///< `index` says which
    Output,    ///< `index` says which
    Constant,  ///< `index` is into `Plan::constants`
    Counters,  ///< words that are zero between runs
    Flags,     ///< two words for each node; see `Plan::flag_layers`
};

struct Storage {
    Space space = Space::Arena;
    int index = 0;
    NumberType type = NumberType::F32;
    int64_t bytes = 0;
    int64_t offset = 0;  ///< in bytes, within the buffer of its space
};

/// Host values as a shader wants them. Equal ones are uploaded once for a Net.
struct PackedConstant {
    struct Transform {
        using Parameters = SmallVector<int64_t, 12>;

        Tensor (*apply)(const Tensor&, const Transform&) = nullptr;
        Parameters parameters;
        op::Stack stack;  ///< if it has parts, the source is only the first
    };

    Tensor source;
    Transform transform;  ///< applied first, if any
    Dims strides;         ///< on the device
    NumberType type = NumberType::F32;
    int64_t bytes = 0;
    std::string_view layer;
};

/// How an input or output of the graph is laid out in its storage.
struct Edge {
    NumberType type = NumberType::F32;
    Layout layout;
    /// For an output: the input that it is, or whose Concat with more it is, and that already lies in place; else -1.
    int extends = -1;
};

struct Step {
    Dispatch dispatch;
    NodeId node = -1;
    std::optional<MatmulProblem> problem;  ///< set for the matrix multiply
    Tile tile;                             ///< and for attention
    double flops = 0;
    double bytes = 0;
    std::vector<NodeId> offshoots;  ///< see `Lowering::offer_offshoot`
};

/// A graph as dispatches over storages. It holds no Vulkan handle.
struct Plan {
    std::vector<Storage> storages;
    std::vector<PackedConstant> constants;
    /// Ordered by level. A barrier goes between two levels.
    std::vector<Step> steps;
    /// Ordered by level. They run beside the steps, and only fill caches; see rehearsals.h.
    std::vector<Dispatch> rehearsals;
    /// The storage and format of each of the graph's inputs and outputs.
    std::vector<int> input_storages, output_storages;
    std::vector<Edge> inputs, outputs;
    std::vector<Dims> output_shapes;
    /// The layers of each pair of flag words. A shader sets the first if a value that it stores does not suit fp16, and
    /// the second if a matrix operand does not.
    std::vector<std::array<std::string_view, 2>> flag_layers;
    int flags_storage = -1;

    int64_t arena_bytes = 0;
    int64_t input_bytes = 0;
    int64_t output_bytes = 0;  ///< with the flags, which the host reads too
    int64_t counter_bytes = 0;
};

/// The layers whose values were found not to suit fp16.
struct WideLayers {
    std::set<std::string_view> stores;
    std::set<std::string_view> operands;
    bool inputs = false;

    bool empty() const { return stores.empty() && operands.empty() && !inputs; }
};

struct PlanOptions {
    /// Replaces `tiles->choose`.
    using TileOverride = std::function<Tiling(const MatmulProblem&)>;

    const TileChooser* tiles = nullptr;
    TileOverride tile_override;
    WideLayers wide;
    /// Runs wholly in fp32, and raises the flags for values that come near fp16's limit.
    bool probe_range = false;
    /// Formats that the caller fixes, one for each input or output. Where these are empty, edges are dense and
    /// row-major, in fp32 but for large inputs that only convolutions read.
    std::vector<Edge> inputs, outputs;
    /// Outputs lie across the bus, where shaders should only write whole runs.
    bool outputs_on_host = true;

    /// Lets one dispatch do the work of several nodes.
    bool join_nodes = true;

    /// For tests: joins a product and the window after it wherever they can be, whatever it costs.
    bool forced_joins = false;
    /// For tests: gives inner tensors ncnn's layout with this elempack wherever their channels divide by it.
    int forced_elempack = 0;
    /// For tests: takes Winograd's F(n, 3) wherever it applies, whatever it costs.
    int forced_winograd = 0;
    /// For tests: gives every storage memory of its own, with this many unused bytes after it.
    int guard_bytes = 0;
};

class Lowering;

/// What the planner needs to know of operations, which layer/vulkan/ provides.
struct Kernels {
    /// Appends the dispatches of one node.
    void (*lower)(Lowering&);
    /// The order of axes, outermost first, in which a node is best stored. Empty: as the tensor that it reads.
    Dims (*preferred_order)(const Node&);
};

/// Whether tensors can be stored in fp16, which also takes a binding for the range flags.
bool can_store_halves(const Capabilities& device);
/// Whether a layer's weights and matrix operands may be fp16.
bool takes_half_operands(const Origin& layer, const Capabilities& device, const PlanOptions& options);
/// The size of the largest tensor that a shader can reach.
int64_t max_tensor_bytes(const Capabilities& device);
/// The most tensors that a node may read.
int max_reads(const Capabilities& device);

Plan make_plan(const Graph& graph, const Capabilities& device, const Kernels& kernels, const PlanOptions& options);

}  // namespace tessera
