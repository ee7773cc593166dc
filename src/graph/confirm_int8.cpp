#include <algorithm>

#include "graph/passes.h"

namespace tessera {
namespace {

using Operand = Epilogue::Operand;

bool is_byte(float value) {
    return value >= -128 && value <= 127 && value == static_cast<float>(static_cast<int>(value));
}

/// Knows which nodes give whole numbers from -128 to 127.
class Bytes {
public:
    explicit Bytes(const Graph& graph) {
        for (const Node& node : graph.nodes) {
            const auto last = static_cast<int>(node.epilogue.steps.size()) - 1;
            known_.push_back(operand(node, last < 0 ? Operand{} : Operand{Operand::Kind::Step, last}));
        }
    }

    bool operator[](NodeId id) const { return known_[id]; }

private:
    bool result(const Node& node) const {
        const auto* pad = node.as<op::Pad>();
        const bool moves = node.is_view() || node.is<op::Concat>() || (pad && is_byte(pad->value));
        return moves && std::ranges::all_of(node.inputs, [&](NodeId id) { return known_[id]; });
    }

    bool operand(const Node& node, const Operand& value) const {
        if (value.kind == Operand::Kind::Result) return result(node);
        if (value.kind == Operand::Kind::Side) return known_[node.epilogue.sides[value.index]];
        if (value.kind == Operand::Kind::Scalar) return is_byte(value.scalar);
        const Epilogue::Step& step = node.epilogue.steps[value.index];
        const Operand& first = step.operands[0];
        if (step.op == ElementOp::identity || step.op == ElementOp::relu) return operand(node, first);
        if (step.op != ElementOp::round_away || first.kind != Operand::Kind::Step) return false;
        const Epilogue::Step& rounded = node.epilogue.steps[first.index];
        return rounded.op == ElementOp::clamp && operand(node, rounded.operands[1]) &&
               operand(node, rounded.operands[2]);
    }

    std::vector<bool> known_;
};

}  // namespace

void confirm_int8(Graph& graph) {
    if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.origin.has_int8_operands; })) return;
    const Bytes bytes(graph);
    for (Node& node : graph.nodes) {
        const auto* convolution = node.as<op::Convolution>();
        const bool multiplies =
            node.is<op::MatMul>() || node.is<op::Projection>() || (convolution && !convolution->transposed);
        node.origin.has_int8_operands &=
            multiplies && bytes[node.inputs[0]] && graph[node.inputs[1]].is<op::Constant>();
    }
}

}  // namespace tessera
