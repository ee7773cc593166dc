#include "graph/graph.h"

#include <algorithm>

namespace tessera {

Epilogue chain(Epilogue first, const Epilogue& second, NodeId link) {
    using Operand = Epilogue::Operand;
    const int first_steps = static_cast<int>(first.steps.size());
    const Operand linked = first_steps > 0 ? Operand{Operand::Kind::Step, first_steps - 1} : Operand{};
    constexpr size_t kUsualSteps = 8;
    first.steps.reserve(kUsualSteps);
    for (Epilogue::Step step : second.steps) {
        for (Operand& operand : step.operands) {
            if (operand.kind == Operand::Kind::Step) operand.index += first_steps;
            if (operand.kind != Operand::Kind::Side) continue;
            const NodeId side = second.sides[operand.index];
            const auto found = std::ranges::find(first.sides, side);
            operand = side == link ? linked : Operand{operand.kind, static_cast<int>(found - first.sides.begin())};
            if (side != link && found == first.sides.end()) first.sides.push_back(side);
        }
        first.steps.push_back(step);
    }
    return first;
}

std::string_view Node::operation_name() const {
    return std::visit([](const auto& operation) { return operation.kName; }, operation);
}

}  // namespace tessera
