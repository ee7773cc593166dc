#pragma once

#include <initializer_list>
#include <span>

#include "graph/graph.h"

namespace tessera {

/// A tensor in a graph that is being built. A default one stands for an optional input that was left out.
struct Value {
    NodeId id = -1;
    Dims shape;
    /// The values are already quantised, so an int8 layer takes them as they are. Only layers look at it.
    bool is_int8 = false;

    bool present() const { return id >= 0; }
    int rank() const { return shape.size(); }
};

/// An operand of an element-wise function: a tensor or a number.
struct Term {
    Term(const Value& value) : id(value.id) {}  // NOLINT(google-explicit-constructor)
    Term(float number) : scalar(number) {}      // NOLINT(google-explicit-constructor)

    NodeId id = -1;
    float scalar = 0;
};

/// Appends operations to a graph and holds their shape rules: each call checks its operands and throws if they do
/// not fit, so back ends can trust every graph. Views of constants are constants, and views that change nothing
/// return their operand.
class Builder {
public:
    void reserve(size_t nodes) { graph_.nodes.reserve(nodes); }
    /// Later nodes are marked as coming from this layer.
    void set_origin(const Origin& origin) { origin_ = origin; }
    const Origin& origin() const { return origin_; }
    /// The rest of this layer's nodes work in fp32, as coordinates and running sums must.
    void keep_full_precision() {
        origin_.features.fp16_storage = origin_.features.fp16_arithmetic = origin_.features.bf16_storage = false;
    }

    Value input(const Dims& shape);
    Value constant(const Tensor& value);

    Value reshape(const Value& x, const Dims& shape);
    Value permute(const Value& x, const Dims& order);
    Value slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step = 1);
    Value broadcast(const Value& x, const Dims& shape);
    /// Pieces with a batch (axis 0) of 1 are shared by all items, unless that is the joined axis.
    Value concat(std::span<const Value> pieces, int axis);

    /// Tensor operands have one rank, and broadcast against each other.
    Value map(ElementOp function, std::initializer_list<Term> operands);

    Value convolution(const Value& x, const Value& weights, const op::Convolution& operation, const Dims& output_size);
    Value matmul(const Value& a, const Value& b, const op::MatMul& operation = {});
    Value pool(const Value& x, const op::Pool& operation, const Dims& output_size);
    Value reduce(const Value& x, const op::Reduce& operation);
    Value normalize(const Value& x, const op::Normalize& operation);
    Value attention(const Value& q, const Value& k, const Value& v, const Value& mask, float scale);
    Value rotate(const Value& x, const Value& cosines, const Value& sines, const op::Rotate& operation);
    Value resize(const Value& x, const op::Resize& operation, int64_t height, int64_t width);
    Value sample(const Value& x, const Value& points, const op::Sample& operation);
    Value pad(const Value& x, const op::Pad& operation, const Dims& after);

    /// Appends any operation. The caller has checked its operands.
    Value add(op::Operation operation, std::vector<NodeId> inputs, const Dims& shape);

    /// For passes, which take finished nodes over. References are valid until the next node is added.
    Value append(Node node);
    Node& node(NodeId id) { return graph_[id]; }
    Value value(NodeId id) const { return {id, graph_[id].shape}; }

    /// The values of `x` if it is a constant, else null. Valid until the next node is added.
    const Tensor* constant_value(const Value& x) const;

    /// Hands over the graph, and leaves the builder empty.
    Graph finish(std::span<const Value> outputs);

private:
    Graph graph_;
    Origin origin_;
};

}  // namespace tessera
