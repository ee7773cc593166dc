#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "core/features.h"
#include "graph/element_op.h"
#include "graph/operations.h"

namespace tessera {

/// A node's position in its graph, which also names the tensor that the node gives.
using NodeId = int;

/// A straight-line element-wise program, run on each element of a node's result before it is stored.
struct Epilogue {
    struct Operand {
        enum class Kind : uint8_t { Result, Side, Step, Scalar };
        Kind kind = Kind::Result;
        int index = 0;  ///< into `sides` or `steps`; 1 for the second result of an `op::Projection`
        float scalar = 0;
    };
    struct Step {
        ElementOp op = ElementOp::identity;
        std::array<Operand, 3> operands{};  ///< the first `info(op).arity` count
    };

    /// Further tensors that steps read. They have the node's rank, and broadcast to its shape.
    std::vector<NodeId> sides;
    /// The last step gives the stored value. With no steps, that is the operation's own result.
    std::vector<Step> steps;
};

/// `first`, followed by `second` with its side `link` replaced by what `first` gives.
Epilogue chain(Epilogue first, const Epilogue& second, NodeId link);

/// The layer that a node came from.
struct Origin {
    std::string_view name;  ///< points into the model, which outlives its graphs
    Features features;
    /// For a product: its weights are int8. After `confirm_int8`, so is its other operand.
    bool has_int8_operands = false;
};

struct Node {
    op::Operation operation;
    std::vector<NodeId> inputs;
    Dims shape;
    Epilogue epilogue;
    Origin origin;

    template <class Operation>
    const Operation* as() const {
        return std::get_if<Operation>(&operation);
    }
    template <class Operation>
    bool is() const {
        return std::holds_alternative<Operation>(operation);
    }
    /// Reshape, Permute, Slice or Broadcast: moves no data where the layout allows.
    bool is_view() const { return is<op::Reshape>() || is<op::Permute>() || is<op::Slice>() || is<op::Broadcast>(); }
    std::string_view operation_name() const;
};

/// A computation for fixed input shapes. Every node comes after the nodes that it reads.
struct Graph {
    std::vector<Node> nodes;
    std::vector<NodeId> inputs;
    std::vector<NodeId> outputs;  ///< any nodes, inputs and constants included

    Node& operator[](NodeId id) { return nodes[id]; }
    const Node& operator[](NodeId id) const { return nodes[id]; }
    int size() const { return static_cast<int>(nodes.size()); }
};

/// Calls `visit` with a reference to each id that `node` reads, inputs first and then epilogue sides.
template <class NodeType, class Visitor>
void for_each_read(NodeType& node, Visitor&& visit) {
    for (auto& id : node.inputs) visit(id);
    for (auto& id : node.epilogue.sides) visit(id);
}

}  // namespace tessera
