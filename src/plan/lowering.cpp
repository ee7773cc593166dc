#include "plan/lowering.h"

#include "graph/passes.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

/// Split-K's partial sums and counters.
constexpr int kSplitBuffers = 2;
/// As in shader/lib/epilogue.glsl.
constexpr size_t kMostOffshoots = 3;

void define_steps(DispatchBuilder& kernel, std::string_view name, std::string_view column_loads, std::string_view loads,
                  size_t sides, std::string_view steps, size_t step_count) {
    kernel.constant(text(name, "_COLUMN_SIDE_LOADS"), column_loads);
    kernel.constant(text(name, "_SIDE_LOADS"), loads);
    kernel.constant(text(name, "_SIDE_COUNT"), sides);
    kernel.constant(text(name, "_STEPS"), steps);
    kernel.constant(text(name, "_STEP_COUNT"), step_count);
}

}  // namespace

bool can_store_halves(const Capabilities& device) {
    return device.fp16_storage && (uses_addresses(device) || device.max_bindings >= 5);
}

bool takes_half_operands(const Origin& layer, const Capabilities& device, const PlanOptions& options) {
    return can_store_halves(device) && layer.features.fp16_storage && !options.probe_range &&
           !options.wide.operands.contains(layer.name);
}

int64_t max_tensor_bytes(const Capabilities& device) {
    // Shaders work out byte offsets in 32 bits.
    return std::min(uses_addresses(device) ? int64_t{1} << 32 : device.max_binding_bytes, device.max_buffer_bytes);
}

int max_reads(const Capabilities& device) {
    constexpr int kEnough = 10;
    return uses_addresses(device) ? kEnough
                                  : std::min(kEnough, device.max_bindings - (can_store_halves(device) ? 2 : 1));
}

Lowering::Lowering(const PlanContext& context, const Node& node, NodeId id, std::vector<Source> reads, TensorRef output,
                   const Lowering* producer, int link)
    : context_(context),
      node_(node),
      id_(id),
      reads_(std::move(reads)),
      output_(output),
      link_(link),
      joined_reads_(static_cast<int>(reads_.size()) + (producer ? producer->joined_reads_ - 1 : 0)),
      joined_sides_(static_cast<int>(node.epilogue.sides.size()) + (producer ? producer->joined_sides_ : 0)),
      first_layer_(producer ? producer->first_layer_ : node.origin.name),
      device_(context.device),
      options_(context.options),
      plan_(context.plan) {}

bool Lowering::allows_halves() const { return can_store_halves(device_) && node_.origin.features.fp16_storage; }

NumberType Lowering::operand_type() const {
    return takes_half_operands(node_.origin, device_, options_) ? NumberType::F16 : NumberType::F32;
}

NumberType Lowering::scratch_type() const {
    return options_.wide.stores.contains(node_.origin.name) ? NumberType::F32 : operand_type();
}

bool Lowering::may_shuffle() const { return node_.origin.features.subgroup_ops && can_run(Loop::Subgroup, device_); }

int Lowering::spare_buffers() const {
    return uses_addresses(device_) ? kSplitBuffers : device_.max_bindings - joined_reads_ - (allows_halves() ? 2 : 1);
}

int Lowering::plain_threads() const { return device_.software ? 64 : 128; }

int Lowering::add_storage(const Storage& storage) {
    plan_.storages.push_back(storage);
    return static_cast<int>(plan_.storages.size()) - 1;
}

void Lowering::offer_offshoot(const Node& map, NodeId id, std::vector<Source> reads, const TensorRef& output,
                              int link) {
    const int sides = offshoot_sides_ + static_cast<int>(reads.size()) - 1;
    const int rank = node_.shape.size();
    // A kernel's stores are only quick along its own result's order, and not across the bus.
    const bool lies_alike =
        plan_.storages[output.storage].space == Space::Arena &&
        (output.layout == output_.layout ||
         (output.layout.is_plain() && output.layout.axis_order(rank) == output_.layout.axis_order(rank)));
    const int buffers = joined_reads_ + sides + static_cast<int>(offshoots_.size()) + 1;
    if (!lies_alike || !uses_addresses(device_) || offshoots_.size() == kMostOffshoots ||
        joined_sides_ + sides > kMaxSides || buffers > max_reads(device_))
        return;
    offshoots_.emplace_back(context_, map, id, std::move(reads), output, nullptr, link);
    offshoot_sides_ = sides;
}

TensorRef Lowering::read(int index, const Dims& order) {
    const Source& source = reads_[index];
    if (!source.constant) return source.tensor;
    Tensor distinct = *source.constant;
    for (int axis = 0; axis < distinct.shape.size(); axis++) {
        if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
    }
    const Dims strides = order.empty() ? dense_strides(distinct.shape) : padded_strides(distinct.shape, order);
    return constant(distinct, distinct.shape, strides, NumberType::F32).broadcast(source.tensor.shape);
}

TensorRef Lowering::constant(const Tensor& source, const Dims& shape, const Dims& strides, NumberType type,
                             const PackedConstant::Transform& transform) {
    const Layout layout = Layout::strided(shape, strides);
    const int64_t bytes = round_up(layout.end(), type == NumberType::I8 ? 16 : 8) * bytes_of(type);
    const int storage = add_storage({Space::Constant, static_cast<int>(plan_.constants.size()), type, bytes});
    plan_.constants.push_back({source, transform, strides, type, bytes, node_.origin.name});
    return {storage, type, shape, layout};
}

TensorRef Lowering::scratch(const Dims& shape, const Dims& order, NumberType type) {
    const Layout layout = Layout::padded(shape, order);
    return {add_storage({Space::Arena, 0, type, round_up(layout.end(), 8) * bytes_of(type)}), type, shape, layout};
}

void Lowering::bind_partials(DispatchBuilder& kernel, int64_t numbers, int64_t teams) {
    kernel.buffer("partials", scratch({numbers}, {0}, NumberType::F32).storage, true);
    kernel.buffer("counters", add_storage({Space::Counters, 0, NumberType::I32, teams * 4}), true);
}

DispatchBuilder Lowering::begin(std::string_view file, int threads) const {
    constexpr int kResultAndFlags = 2;
    const int for_offshoots = static_cast<int>(offshoots_.size()) + offshoot_sides_;
    return {device_, file, threads, joined_reads_ + kResultAndFlags + kSplitBuffers + for_offshoots};
}

void Lowering::bind_steps(DispatchBuilder& kernel, std::string_view name, const Dims& row_axes, const Dims& col_axes,
                          int64_t col_granule) {
    const Epilogue& epilogue = node_.epilogue;
    Dims order = row_axes;
    for (const int64_t axis : col_axes) order.push_back(axis);
    if (order.size() != node_.shape.size()) order = {};

    std::string column_loads, loads;
    for (int i = 0; i < std::ssize(epilogue.sides); i++) {
        const int index = static_cast<int>(node_.inputs.size()) + i;
        if (index == link_) continue;
        const std::string side = kernel.new_side();
        const TensorRef values = read(index, order).broadcast(node_.shape);
        kernel.tensor(side, values, Access::Read, {{"row", row_axes}, {"col", col_axes}}, col_granule);
        const bool is_same_in_all_rows = std::ranges::all_of(
            values.layout.factors_of(row_axes), [](const Layout::Factor& factor) { return factor.stride == 0; });
        (is_same_in_all_rows ? column_loads : loads) += text("LOAD_SIDE(", i, ", ", side, ") ");
    }

    // The shader's steps[0] is the operation's result, so ours count from 1.
    std::string steps;
    for (size_t i = 0; i < epilogue.steps.size(); i++) {
        const Epilogue::Step& step = epilogue.steps[i];
        steps += text("STEP(", i + 1, ") = op_", info(step.op).name, "(");
        for (int j = 0; j < info(step.op).arity; j++) {
            using Kind = Epilogue::Operand::Kind;
            const Epilogue::Operand& operand = step.operands[j];
            if (j > 0) steps += ", ";
            if (operand.kind == Kind::Scalar) {
                const std::string scalar = kernel.new_scalar();
                kernel.argument(scalar, operand.scalar);
                steps += text("vec4(", scalar, ")");
            } else if (operand.kind == Kind::Side && std::ssize(node_.inputs) + operand.index != link_) {
                steps += text("SIDE(", operand.index, ")");
            } else if (operand.kind == Kind::Result && operand.index == 1) {
                steps += "SECOND_RESULT";
            } else {
                steps += text("STEP(", operand.kind == Kind::Step ? operand.index + 1 : 0, ")");
            }
        }
        steps += "); ";
    }
    define_steps(kernel, name, column_loads, loads, epilogue.sides.size(), steps, epilogue.steps.size());
}

bool Lowering::checks_output() const {
    return output_.type == NumberType::F16 ||
           (options_.probe_range && allows_halves() && plan_.storages[output_.storage].space == Space::Arena);
}

bool Lowering::bind_offshoots(DispatchBuilder& kernel, const Dims& row_axes, const Dims& col_axes,
                              int64_t col_granule) {
    if (offshoots_.empty()) return false;
    std::string stores;
    for (int i = 0; Lowering& offshoot : offshoots_) {
        const std::string name = text("offshoot", i++);
        kernel.tensor(name, offshoot.output_, Access::Write, {{"row", row_axes}, {"col", col_axes}}, col_granule);
        offshoot.bind_steps(kernel, name, row_axes, col_axes, col_granule);
        kernel.argument(text(name, "_FLAG"), int64_t{2} * (offshoot.id_ - id_));
        plan_.flag_layers[offshoot.id_].fill(offshoot.node_.origin.name);
        stores += text("STORE_OFFSHOOT(", name, ", ", offshoot.checks_output() ? "true" : "false", ") ");
    }
    kernel.constant("OFFSHOOT_STORES", stores);
    return std::ranges::any_of(offshoots_, &Lowering::checks_output);
}

void Lowering::bind_result(DispatchBuilder& kernel, const TensorRef* scratch, const Dims& row_axes,
                           const Dims& col_axes, int64_t col_granule, bool checks_operands) {
    const TensorRef& result = scratch ? *scratch : output_;
    kernel.tensor("y", result, Access::Write, {{"row", row_axes}, {"col", col_axes}}, col_granule);
    if (scratch) {
        define_steps(kernel, "last", "", "", 0, "", 0);
    } else {
        bind_steps(kernel, "last", row_axes, col_axes, col_granule);
    }

    const bool checks_offshoots = !scratch && bind_offshoots(kernel, row_axes, col_axes, col_granule);
    const bool checks_stores = scratch ? scratch->type == NumberType::F16 : checks_output();
    if (checks_stores) kernel.constant("CHECK_STORES", 1);
    if (checks_stores || checks_offshoots || checks_operands) {
        // A probe leaves room for later inputs that are somewhat larger.
        kernel.constant("HALF_LIMIT", options_.probe_range && allows_halves() ? "32768.0" : "65504.0");
        kernel.buffer("flags", plan_.flags_storage, true);
        kernel.argument("FIRST_FLAG", int64_t{2} * id_);
        plan_.flag_layers[id_] = {node_.origin.name, first_layer_};
    }
}

Step& Lowering::add(DispatchBuilder& kernel, int64_t workgroups, TensorRef* scratch) {
    Step& step = plan_.steps.emplace_back(Step{kernel.finish(workgroups), id_});
    TensorRef& result = scratch ? *scratch : output_;
    result.ready = std::max(result.ready, step.dispatch.level + 1);
    step.bytes = kernel.bytes_touched();
    if (scratch) return step;
    for (Lowering& offshoot : offshoots_) {
        offshoot.output_.ready = output_.ready;
        step.offshoots.push_back(offshoot.id_);
    }
    return step;
}

Step& Lowering::add_items(DispatchBuilder& kernel, int64_t rows, int64_t cols, bool cols_fixed, TensorRef* scratch,
                          int quads_each) {
    const int64_t shares = ceil_div(cols, 4 * quads_each);
    kernel.argument("COLS", cols, cols_fixed);
    kernel.constant("QUADS_EACH", quads_each);
    kernel.divisor("SHARES", shares, cols_fixed);
    kernel.argument("ITEMS", rows * shares);
    return add(kernel, ceil_div(rows * shares, plain_threads()), scratch);
}

int Lowering::quads_each(int64_t rows, int64_t cols, int64_t reads) const {
    // They share the work of finding their row, and keep more loads in flight.
    const int64_t quads = ceil_div(cols, 4);
    constexpr int kShortestRun = 4;
    for (const int each : {4, 2}) {
        const bool fills_device = rows * quads * reads >= int64_t{2048} * each * device_.compute_units;
        if (fills_device && quads % each == 0 && quads / each >= kShortestRun) return each;
    }
    return 1;
}

}  // namespace tessera
