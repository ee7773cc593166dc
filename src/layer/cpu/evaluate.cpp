#include "layer/cpu/evaluate.h"

#include <algorithm>

#include "layer/cpu/operations.h"

namespace tessera {
namespace {

struct Evaluator {
    const cpu::Call& call;
    std::span<const Tensor> sides;

    Tensor operator()(const op::Input& /*input*/) const { fail("an input has no value of its own"); }
    Tensor operator()(const op::Constant& constant) const { return constant.value; }
    Tensor operator()(const op::Reshape& /*reshape*/) const {
        return cpu::reshape(call.inputs[0], call.shape, call.context);
    }
    Tensor operator()(const op::Permute& permute) const { return call.inputs[0].permuted(permute.order); }
    Tensor operator()(const op::Slice& slice) const {
        return call.inputs[0].sliced(slice.axis, slice.start, call.shape[slice.axis], slice.step);
    }
    Tensor operator()(const op::Broadcast& /*broadcast*/) const { return call.inputs[0].broadcast(call.shape); }
    /// The result is laid out like the largest operand.
    Tensor operator()(const op::Map& /*map*/) const {
        if (sides.empty()) return call.context.allocate(call.shape);
        return call.context.allocate(call.shape,
                                     cpu::memory_order(*std::ranges::max_element(sides, {}, &Tensor::size)));
    }
    Tensor operator()(const auto& operation) const {
        if constexpr (requires { cpu::compute(operation, call); }) {
            return cpu::compute(operation, call);
        } else {
            fail(operation.kName, " has no CPU kernel");
        }
    }
};

}  // namespace

Tensor evaluate_on_cpu(const Node& node, std::span<const Tensor> reads) { return evaluate_on_cpu(node, reads, {}); }

Tensor evaluate_on_cpu(const Node& node, std::span<const Tensor> reads, const cpu::Context& context) {
    const std::span<const Tensor> sides = reads.subspan(node.inputs.size());
    const cpu::Call call{context, reads.first(node.inputs.size()), node.shape};
    Tensor result = std::visit(Evaluator{call, sides}, node.operation);
    if (node.epilogue.steps.empty()) return result;

    if (node.is_view() || node.is<op::Constant>()) {
        const Tensor shared = std::move(result);
        result = context.allocate(node.shape, cpu::memory_order(shared));
        context.copy(shared, result);
    }
    cpu::run_epilogue(node.epilogue, sides, result, context);
    return result;
}

}  // namespace tessera
