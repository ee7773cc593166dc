#include "plan/lowering.h"

#include "graph/passes.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

/// Split-K's partial sums and counters.
constexpr int kSplitBuffers = 2;

constexpr std::string_view kSideNames[kMaxSides] = {"side0", "side1", "side2", "side3", "side4", "side5"};

}  // namespace

bool can_store_halves(const Capabilities& device) {
    return device.fp16_storage && (uses_addresses(device) || device.max_bindings >= 5);
}

int max_reads(const Capabilities& device) {
    constexpr int kEnough = 10;
    return uses_addresses(device) ? kEnough
                                  : std::min(kEnough, device.max_bindings - (can_store_halves(device) ? 2 : 1));
}

Lowering::Lowering(const Node& node, NodeId id, std::span<const Source> reads, TensorRef output,
                   const Capabilities& device, const PlanOptions& options, Plan& plan)
    : node_(node), id_(id), reads_(reads), output_(output), device_(device), options_(options), plan_(plan) {}

bool Lowering::allows_halves() const { return can_store_halves(device_) && node_.origin.features.fp16_storage; }

NumberType Lowering::operand_type() const {
    const bool wide = options_.probe_range || options_.wide.operands.contains(node_.origin.name);
    return allows_halves() && !wide ? NumberType::F16 : NumberType::F32;
}

NumberType Lowering::scratch_type() const {
    return options_.wide.stores.contains(node_.origin.name) ? NumberType::F32 : operand_type();
}

bool Lowering::may_shuffle() const { return node_.origin.features.subgroup_ops && can_run(Loop::Subgroup, device_); }

int Lowering::spare_buffers() const {
    return uses_addresses(device_) ? kSplitBuffers
                                   : device_.max_bindings - static_cast<int>(reads_.size()) - (allows_halves() ? 2 : 1);
}

int Lowering::plain_threads() const { return device_.software ? 64 : 128; }

int Lowering::add_storage(const Storage& storage) {
    plan_.storages.push_back(storage);
    return static_cast<int>(plan_.storages.size()) - 1;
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
                             PackedConstant::Transform transform) {
    const Layout layout = Layout::strided(shape, strides);
    const int64_t bytes = round_up(layout.end(), 8) * bytes_of(type);
    const int storage = add_storage({Space::Constant, static_cast<int>(plan_.constants.size()), type, bytes});
    plan_.constants.push_back({source, transform, strides, type, bytes, node_.origin.name});
    return {storage, type, shape, layout};
}

TensorRef Lowering::scratch(const Dims& shape, const Dims& order, NumberType type) {
    const Layout layout = Layout::padded(shape, order);
    return {add_storage({Space::Arena, 0, type, round_up(layout.end(), 8) * bytes_of(type)}), type, shape, layout};
}

int Lowering::counters(int64_t count) { return add_storage({Space::Counters, 0, NumberType::I32, count * 4}); }

DispatchBuilder Lowering::begin(std::string_view file, int threads) const {
    constexpr int kResultAndFlags = 2;
    return {device_, file, threads, static_cast<int>(reads_.size()) + kResultAndFlags + kSplitBuffers};
}

void Lowering::bind_epilogue(DispatchBuilder& kernel, const Dims& row_axes, const Dims& col_axes, int64_t col_granule) {
    const Epilogue& epilogue = node_.epilogue;
    Dims order = row_axes;
    for (const int64_t axis : col_axes) order.push_back(axis);
    if (order.size() != node_.shape.size()) order = {};

    std::string loads;
    for (int i = 0; i < std::ssize(epilogue.sides); i++) {
        const TensorRef side = read(static_cast<int>(node_.inputs.size()) + i, order).broadcast(node_.shape);
        kernel.tensor(kSideNames[i], side, Access::Read, {{"row", row_axes}, {"col", col_axes}}, col_granule);
        loads += text("LOAD_SIDE(", i, ", ", kSideNames[i], ") ");
    }
    kernel.constant("SIDE_LOADS", loads);
    kernel.constant("SIDE_COUNT", epilogue.sides.size());

    // The shader's steps[0] is the operation's result, so ours count from 1.
    std::string steps;
    int scalars = 0;
    for (size_t i = 0; i < epilogue.steps.size(); i++) {
        const Epilogue::Step& step = epilogue.steps[i];
        steps += text("STEP(", i + 1, ") = op_", info(step.op).name, "(");
        for (int j = 0; j < info(step.op).arity; j++) {
            using Kind = Epilogue::Operand::Kind;
            const Epilogue::Operand& operand = step.operands[j];
            if (j > 0) steps += ", ";
            if (operand.kind == Kind::Scalar) {
                const std::string name = text("SCALAR_", scalars++);
                kernel.argument(name, operand.scalar);
                steps += text("vec4(", name, ")");
            } else if (operand.kind == Kind::Side) {
                steps += text("SIDE(", operand.index, ")");
            } else {
                steps += text("STEP(", operand.kind == Kind::Step ? operand.index + 1 : 0, ")");
            }
        }
        steps += "); ";
    }
    kernel.constant("STEPS", steps);
    kernel.constant("STEP_COUNT", epilogue.steps.size());
}

void Lowering::bind_result(DispatchBuilder& kernel, const TensorRef* scratch, const Dims& row_axes,
                           const Dims& col_axes, int64_t col_granule, bool checks_operands) {
    const TensorRef& result = scratch ? *scratch : output_;
    kernel.tensor("y", result, Access::Write, {{"row", row_axes}, {"col", col_axes}}, col_granule);
    if (!scratch) bind_epilogue(kernel, row_axes, col_axes, col_granule);

    const bool probes = options_.probe_range && allows_halves();
    const bool checks_stores =
        result.type == NumberType::F16 || (probes && !scratch && plan_.storages[result.storage].space == Space::Arena);
    if (checks_stores) kernel.constant("CHECK_STORES", 1);
    if (checks_stores || checks_operands) {
        // A probe leaves room for later inputs that are somewhat larger.
        kernel.constant("HALF_LIMIT", probes ? "32768.0" : "65504.0");
        kernel.buffer("flags", plan_.flags_storage, true);
        kernel.argument("FIRST_FLAG", int64_t{2} * id_);
    }
}

Step& Lowering::add(DispatchBuilder& kernel, int64_t workgroups, TensorRef* scratch) {
    Step& step = plan_.steps.emplace_back(Step{kernel.finish(workgroups), id_});
    TensorRef& result = scratch ? *scratch : output_;
    result.ready = std::max(result.ready, step.dispatch.level + 1);
    step.bytes = kernel.bytes_touched();
    return step;
}

Step& Lowering::add_items(DispatchBuilder& kernel, int64_t rows, int64_t cols, bool cols_fixed, TensorRef* scratch) {
    const int64_t quads = ceil_div(cols, 4);
    kernel.argument("COLS", cols, cols_fixed);
    kernel.divisor("QUADS", quads, cols_fixed);
    kernel.argument("ITEMS", rows * quads);
    return add(kernel, ceil_div(rows * quads, plain_threads()), scratch);
}

}  // namespace tessera
