#pragma once

#include <vector>

#include "plan/plan.h"

namespace tessera {

/// A tensor that a node reads: a constant, whose layout on the device the reader chooses, or a computed one.
struct Source {
    const Tensor* constant = nullptr;
    TensorRef tensor;  ///< for a constant, only the shape
};

class Lowering;

/// What every node's lowering shares.
struct PlanContext {
    const Capabilities& device;
    const PlanOptions& options;
    Plan& plan;
    /// For `Lowering::reader`.
    std::function<Lowering*(const Lowering&)> find_reader;
    /// For `Lowering::rearranged`.
    std::function<TensorRef(const TensorRef& from, const TensorRef& to, NodeId)> copy;
};

/// What turning one node into dispatches has to work with.
class Lowering {
public:
    /// With a `producer`, read number `link` is that one's result.
    Lowering(const PlanContext& context, const Node& node, NodeId id, std::vector<Source> reads, TensorRef output,
             const Lowering* producer = nullptr, int link = -1);

    const Node& node() const { return node_; }
    NodeId id() const { return id_; }
    const Capabilities& device() const { return device_; }
    const PlanOptions& options() const { return options_; }
    /// Its `ready` grows as dispatches that write it are added.
    const TensorRef& output() const { return output_; }

    /// Whether weights and matrix operands may be fp16, and whether intermediate results may.
    NumberType operand_type() const;
    NumberType scratch_type() const;
    bool may_shuffle() const;
    /// How many buffers a dispatch can take besides what the node reads, its result and its flags.
    int spare_buffers() const;
    /// A workgroup size for kernels that have no needs of their own.
    int plain_threads() const;

    /// The one node that reads this one's result, perhaps reshaped, if one dispatch could do the work of both; else
    /// null. Adding a dispatch that writes a reader's output settles every node up to it.
    Lowering* reader() const { return context_.find_reader(*this); }
    /// Which of a reader's sources is its producer's result, and so only has a shape.
    int link() const { return link_; }
    /// The tensors, and the sides among them, that this node and the producers that it is joined to read.
    int joined_reads() const { return joined_reads_; }
    int joined_sides() const { return joined_sides_; }

    /// An offshoot is a Map of this node's result and of constants, which the dispatches that store the result store
    /// too. That saves a step where the result has other readers, so that the Map cannot be its epilogue.
    /// One that does not suit is left out.
    void offer_offshoot(const Node& map, NodeId id, std::vector<Source> reads, const TensorRef& output, int link);
    const std::vector<Lowering>& offshoots() const { return offshoots_; }

    /// In the order of `for_each_read`.
    const Source& source(int index) const { return reads_[index]; }
    /// A constant is uploaded in fp32, with its axes nested in `order` or else row-major.
    TensorRef read(int index, const Dims& order = {});
    /// Uploads `transform(source)`, of that shape, with the given strides.
    TensorRef constant(const Tensor& source, const Dims& shape, const Dims& strides, NumberType type,
                       const PackedConstant::Transform& transform = {});
    /// Memory for passing results between this node's dispatches, with its axes nested in `order`.
    TensorRef scratch(const Dims& shape, const Dims& order, NumberType type);
    /// A copy in such memory, made by a dispatch of its own. Call it before `reader`.
    TensorRef rearranged(const TensorRef& tensor, const Dims& order) {
        return context_.copy(tensor, scratch(tensor.shape, order, tensor.type), id_);
    }
    /// Binds the memory of shader/lib/partials.glsl, for that many numbers and teams of workgroups.
    void bind_partials(DispatchBuilder& kernel, int64_t numbers, int64_t teams);

    DispatchBuilder begin(std::string_view file, int threads) const;
    /// Binds `y` for shader/lib/epilogue.glsl: the node's output with its epilogue, or else plain `scratch`.
    /// `checks_operands` is for shaders that round fp32 operands to fp16, or would.
    void bind_result(DispatchBuilder& kernel, const TensorRef* scratch, const Dims& row_axes, const Dims& col_axes,
                     int64_t col_granule = 8, bool checks_operands = false);
    /// Binds the node's element-wise steps for shader/lib/steps.glsl. In a Map, the linked side becomes the result.
    void bind_steps(DispatchBuilder& kernel, std::string_view name, const Dims& row_axes, const Dims& col_axes,
                    int64_t col_granule = 8);
    /// Adds the dispatch, and makes its result, `scratch` or else the output, ready after it.
    Step& add(DispatchBuilder& kernel, int64_t workgroups, TensorRef* scratch);
    /// Adds a dispatch of a kernel that uses shader/lib/items.glsl, begun with `plain_threads`.
    Step& add_items(DispatchBuilder& kernel, int64_t rows, int64_t cols, bool cols_fixed, TensorRef* scratch = nullptr,
                    int quads_each = 1);
    /// How many quads of a row an invocation should take, if the kernel can, when it reads each `reads` times.
    int quads_each(int64_t rows, int64_t cols, int64_t reads = 1) const;

private:
    int add_storage(const Storage& storage);
    bool allows_halves() const;
    bool checks_output() const;
    /// Returns whether any is checked for its range.
    bool bind_offshoots(DispatchBuilder& kernel, const Dims& row_axes, const Dims& col_axes, int64_t col_granule);

    const PlanContext& context_;
    const Node& node_;
    NodeId id_;
    std::vector<Source> reads_;
    TensorRef output_;
    int link_;
    int joined_reads_, joined_sides_;
    std::vector<Lowering> offshoots_;
    int offshoot_sides_ = 0;
    std::string_view first_layer_;  ///< of the nodes that are joined
    const Capabilities& device_;
    const PlanOptions& options_;
    Plan& plan_;
};

}  // namespace tessera
