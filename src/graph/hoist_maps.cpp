#include <algorithm>
#include <optional>
#include <utility>

#include "graph/passes.h"
#include "graph/rewriter.h"

namespace tessera {
namespace {

/// The most views and Concats that one Map passes.
constexpr int kMaxDepth = 4;

bool is_passable(const Node& node) { return node.is<op::Reshape>() || node.is<op::Permute>() || node.is<op::Concat>(); }

/// The shape that a side of shape `side`, which broadcasts to `after`, has before a reshape from `before`. Empty if
/// the reshape mixes axes along which the side repeats with others.
Dims shape_before_reshape(const Dims& side, const Dims& after, const Dims& before) {
    if (side == after) return before;
    Dims result = Dims::filled(before.size(), 1);
    // Each round takes the fewest axes of both shapes that hold the same elements.
    for (int from = 0, to = 0; from < before.size();) {
        const int first_from = from, first_to = to;
        do {
            const bool is_short = volume(before, first_from, from) < volume(after, first_to, to) || from == first_from;
            (is_short ? from : to)++;
        } while (volume(before, first_from, from) != volume(after, first_to, to));
        const int64_t kept = volume(side, first_to, to);
        if (kept != 1 && kept != volume(after, first_to, to)) return {};
        if (kept != 1) std::copy(before.begin() + first_from, before.begin() + from, result.begin() + first_from);
    }
    return result;
}

class Hoister {
public:
    explicit Hoister(Builder& builder) : builder_(builder) {}

    /// Applies `epilogue` as far above side number `through` as single uses allow.
    Value apply(Epilogue epilogue, int through) {
        const NodeId id = epilogue.sides[through];
        const Node above = is_passable(builder_.node(id)) && is_single_use(id) ? builder_.node(id) : Node{};
        const Dims shape = builder_.node(id).shape;

        const auto is_computed = [&](NodeId side) { return side != id && !builder_.node(side).is<op::Constant>(); };
        if (const auto* concat = above.as<op::Concat>(); concat && std::ranges::none_of(epilogue.sides, is_computed)) {
            std::vector<Value> pieces;
            int64_t start = 0;
            for (const NodeId piece : above.inputs) {
                const int64_t count = builder_.node(piece).shape[concat->axis];
                pieces.push_back(apply_above(epilogue, through, piece, [&](const Value& side) {
                    return side.shape[concat->axis] == 1 ? side : builder_.slice(side, concat->axis, start, count);
                }));
                start += count;
            }
            return builder_.concat(pieces, concat->axis);
        }
        if (const auto* permute = above.as<op::Permute>()) {
            const auto undo = [&](const Value& side) {
                return builder_.permute(side, inverse_permutation(permute->order));
            };
            return builder_.permute(apply_above(epilogue, through, above.inputs[0], undo), permute->order);
        }
        if (above.is<op::Reshape>()) {
            const Dims before = builder_.node(above.inputs[0]).shape;
            const auto side_shape = [&](NodeId side) {
                return shape_before_reshape(builder_.node(side).shape, shape, before);
            };
            if (std::ranges::none_of(epilogue.sides, [&](NodeId side) { return side_shape(side).empty(); })) {
                const auto undo = [&](const Value& side) { return builder_.reshape(side, side_shape(side.id)); };
                return builder_.reshape(apply_above(epilogue, through, above.inputs[0], undo), shape);
            }
        }
        const Value result = builder_.add(op::Map{}, {}, shape);
        builder_.node(result.id).epilogue = std::move(epilogue);
        return result;
    }

    /// Nodes that hoisting makes have one use, unless they take the place of a node that had more.
    void note_shared(NodeId id) {
        shared_.resize(std::max<size_t>(shared_.size(), id + 1));
        shared_[id] = true;
    }
    bool is_single_use(NodeId id) const { return std::cmp_greater_equal(id, shared_.size()) || !shared_[id]; }

private:
    template <class Undo>
    Value apply_above(Epilogue epilogue, int through, NodeId source, Undo&& undo) {
        for (int i = 0; i < std::ssize(epilogue.sides); i++) {
            epilogue.sides[i] = i == through ? source : undo(builder_.value(epilogue.sides[i])).id;
        }
        if (++depth_ > kMaxDepth) note_shared(source);
        const Value result = apply(std::move(epilogue), through);
        depth_--;
        return result;
    }

    Builder& builder_;
    std::vector<bool> shared_;
    int depth_ = 0;
};

/// The side that a Map can be hoisted through, or -1. If others are computed too, it must be the last to be, and only
/// fusing with a product or a Map behind it makes that worth the views of those others.
template <class Nodes>
int hoistable_side(const Node& map, Nodes&& node_at) {
    const std::vector<NodeId>& sides = map.epilogue.sides;
    int found = -1, computed = 0;
    for (int i = 0; i < std::ssize(sides); i++) {
        if (node_at(sides[i]).template is<op::Constant>()) continue;
        if (computed++ == 0 || sides[i] > sides[found]) found = i;
    }
    if (found < 0 || !is_passable(node_at(sides[found])) || node_at(sides[found]).shape != map.shape) return -1;
    const Node* source = &node_at(sides[found]);
    for (int depth = 0; depth < kMaxDepth && !source->inputs.empty() && source->is_view(); depth++)
        source = &node_at(source->inputs[0]);
    return computed == 1 || source->is<op::MatMul>() || source->is<op::Map>() ? found : -1;
}

}  // namespace

void hoist_maps(Graph& graph) {
    const auto is_hoistable = [&](const Node& node) {
        return node.is<op::Map>() && hoistable_side(node, [&](NodeId id) -> const Node& { return graph[id]; }) >= 0;
    };
    if (std::ranges::none_of(graph.nodes, is_hoistable)) return;

    const std::vector<int> uses = count_uses(graph);
    std::optional<Hoister> hoister;
    rewrite(graph, [&](Builder& builder, Node& node, NodeId id) {
        if (!hoister) hoister.emplace(builder);
        const int side = node.is<op::Map>()
                             ? hoistable_side(node, [&](NodeId read) -> const Node& { return builder.node(read); })
                             : -1;
        const Value result = side >= 0 ? hoister->apply(node.epilogue, side) : builder.append(std::move(node));
        if (uses[id] > 1) hoister->note_shared(result.id);
        return result;
    });
}

}  // namespace tessera
