#include <algorithm>
#include <map>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

using Operand = Epilogue::Operand;

/// A MatMul by one constant matrix.
bool is_linear(const Graph& graph, const Node& node) {
    if (!node.is<op::MatMul>()) return false;
    const Node& weights = graph[node.inputs[1]];
    return weights.is<op::Constant>() && volume(weights.shape, 0, weights.shape.size() - 2) == 1;
}

op::Projection projection_of(const Graph& graph, const Node& linear) {
    return as_projection(*linear.as<op::MatMul>(), graph[linear.inputs[1]].as<op::Constant>()->value);
}

int64_t weight_count(const Graph& graph, const Node& linear) { return volume(graph[linear.inputs[1]].shape); }

bool are_siblings(const Node& a, const Node& b) {
    const auto format = [](const Node& node) {
        const auto& blocks = node.as<op::MatMul>()->packed.blocks;
        return blocks ? std::pair{blocks->bits, blocks->block_size} : std::pair{0, 0};
    };
    return a.inputs[0] == b.inputs[0] && format(a) == format(b) && a.origin.features == b.origin.features &&
           a.origin.has_int8_operands == b.origin.has_int8_operands;
}

/// Where one product's epilogue reads another, as in a gated feed-forward block.
void interleave_pairs(Graph& graph, const ProjectionLimits& limits) {
    const std::vector<int> uses = count_uses(graph);
    for (Node& node : graph.nodes) {
        if (!is_linear(graph, node) || node.shape.back() % 2 != 0 ||
            2 * weight_count(graph, node) > limits.most_weights)
            continue;
        const auto partner = std::ranges::find_if(node.epilogue.sides, [&](NodeId side) {
            const Node& other = graph[side];
            const auto sides = std::ssize(node.epilogue.sides) + std::ssize(other.epilogue.sides) - 1;
            return uses[side] == 1 && is_linear(graph, other) && are_siblings(node, other) &&
                   other.shape == node.shape && sides <= std::min(kMaxSides, limits.max_reads - 2);
        });
        if (partner == node.epilogue.sides.end()) continue;

        op::Projection pair = projection_of(graph, node);
        pair.weights.parts.push_back(projection_of(graph, graph[*partner]).weights.parts[0]);
        pair.weights.interleaved = true;
        Epilogue first = graph[*partner].epilogue;
        if (first.steps.empty()) first.steps.emplace_back();
        for (Epilogue::Step& step : first.steps) {
            for (Operand& operand : step.operands) operand.index += operand.kind == Operand::Kind::Result ? 1 : 0;
        }
        node.epilogue = chain(std::move(first), node.epilogue, *partner);
        node.operation = std::move(pair);
    }
    remove_dead_nodes(graph);
}

/// Products with no epilogue, such as those for queries, keys and values, become slices of one.
void stack_siblings(Graph& graph, const ProjectionLimits& limits) {
    struct Family {
        op::Projection projection;
        NodeId first = -1;
        int64_t columns = 0, weights = 0;
        Value result;
    };
    std::map<NodeId, Family> families;  // by their left operand
    std::map<NodeId, std::pair<Family*, int64_t>> members;
    for (NodeId id = 0; id < graph.size(); id++) {
        const Node& node = graph[id];
        // Each slice must start on a vector, and an output is better written in its place.
        if (!is_linear(graph, node) || !node.epilogue.steps.empty() || node.shape.back() % 8 != 0 ||
            std::ranges::count(graph.outputs, id) > 0)
            continue;
        Family& family = families.try_emplace(node.inputs[0], Family{.first = id}).first->second;
        if (!are_siblings(node, graph[family.first]) ||
            family.weights + weight_count(graph, node) > limits.most_weights)
            continue;
        family.projection.weights.parts.push_back(projection_of(graph, node).weights.parts[0]);
        members[id] = {&family, family.columns};
        family.columns += node.shape.back();
        family.weights += weight_count(graph, node);
    }
    std::erase_if(members, [](const auto& member) { return member.second.first->projection.weights.parts.size() < 2; });
    if (members.empty()) return;

    rewrite(graph, [&](Builder& builder, const Node& node, NodeId id) {
        const auto member = members.find(id);
        if (member == members.end()) return Value{};
        const auto [family, start] = member->second;
        if (!family->result.present()) {
            Dims shape = node.shape;
            shape.back() = family->columns;
            family->result = builder.add(std::move(family->projection), node.inputs, shape);
        }
        return builder.slice(family->result, node.shape.size() - 1, start, node.shape.back());
    });
}

/// An RMS norm of one row, whose epilogue only multiplies by a constant row.
bool is_scaled_row_norm(const Graph& graph, const Node& node) {
    const auto* norm = node.as<op::Normalize>();
    const Epilogue& epilogue = node.epilogue;
    if (!norm || norm->kind != op::Normalize::Kind::RootMeanSquare || volume(node.shape) != node.shape.back() ||
        (norm->axes >> (node.shape.size() - 1) & 1) == 0 || epilogue.steps.size() != 1 || epilogue.sides.size() != 1)
        return false;
    const Node& scale = graph[epilogue.sides[0]];
    return epilogue.steps[0].op == ElementOp::mul && scale.is<op::Constant>() && scale.shape == node.shape;
}

void absorb_norms(Graph& graph, const ProjectionLimits& limits) {
    for (Node& node : graph.nodes) {
        const auto* projection = node.as<op::Projection>();
        if (projection ? projection->epsilon.has_value() : !is_linear(graph, node)) continue;
        const Node& norm = graph[node.inputs[0]];
        if (!is_scaled_row_norm(graph, norm) || norm.shape.back() % 8 != 0 || norm.shape.back() > limits.longest_row ||
            std::ssize(node.epilogue.sides) + 3 > limits.max_reads)
            continue;
        if (node.is<op::MatMul>()) node.operation = projection_of(graph, node);
        std::get<op::Projection>(node.operation).epsilon = norm.as<op::Normalize>()->epsilon;
        node.inputs = {norm.inputs[0], node.inputs[1], norm.epilogue.sides[0]};
    }
    remove_dead_nodes(graph);
}

}  // namespace

void fuse_projections(Graph& graph, const ProjectionLimits& limits) {
    std::vector<int> products(graph.nodes.size());
    bool has_siblings = false, has_norm = false;
    for (const Node& node : graph.nodes) {
        has_siblings |= is_linear(graph, node) && ++products[node.inputs[0]] > 1;
        has_norm |= is_scaled_row_norm(graph, node);
    }
    if (has_siblings) {
        interleave_pairs(graph, limits);
        stack_siblings(graph, limits);
    }
    if (has_norm) absorb_norms(graph, limits);
}

}  // namespace tessera
