#include "graph/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tessera {
namespace {

/// The shape that both broadcast to on their first `axes` axes; the rest are `a`'s.
Dims common_shape(const Dims& a, const Dims& b, int axes) {
    require(a.size() == b.size(), "shapes ", a, " and ", b, " differ in rank");
    Dims shape = a;
    for (int axis = 0; axis < axes; axis++) {
        require(a[axis] == b[axis] || a[axis] == 1 || b[axis] == 1, "shapes ", a, " and ", b, " do not broadcast");
        shape[axis] = std::max(a[axis], b[axis]);
    }
    return shape;
}

Dims with_extent(Dims shape, int axis, int64_t extent) {
    shape[axis] = extent;
    return shape;
}

Dims spatial_shape(const Value& x, int64_t channels, const Dims& output_size) {
    require(!output_size.empty() && output_size.size() <= 3 && x.rank() == output_size.size() + 2, "expected ",
            output_size.size(), " spatial axes after batch and channels, found shape ", x.shape);
    Dims shape{x.shape[0], channels};
    for (const int64_t extent : output_size) {
        require(extent > 0, "the input ", x.shape, " is smaller than the window");
        shape.push_back(extent);
    }
    return shape;
}

void check_windows(const op::Windows& windows, const Dims& output_size) {
    require(windows.size() == output_size.size(), "expected one window for each spatial axis");
    for (const op::Window& window : windows) {
        require(window.size > 0 && window.stride > 0 && window.dilation > 0,
                "kernel, stride and dilation must be positive, found ", window.size, ", ", window.stride, " and ",
                window.dilation);
    }
}

void check_axes(const Value& x, unsigned axes) {
    require(axes >> x.rank() == 0, "an axis is out of range for shape ", x.shape);
}

}  // namespace

Value Builder::add(op::Operation operation, std::vector<NodeId> inputs, const Dims& shape) {
    check_shape(shape);
    for (const NodeId id : inputs) require(id >= 0, "a required input is missing");
    return append({std::move(operation), std::move(inputs), shape, {}, origin_});
}

Value Builder::append(Node node) {
    graph_.nodes.push_back(std::move(node));
    return value(graph_.size() - 1);
}

const Tensor* Builder::constant_value(const Value& x) const {
    const auto* constant = x.present() ? graph_[x.id].as<op::Constant>() : nullptr;
    return constant ? &constant->value : nullptr;
}

Graph Builder::finish(std::span<const Value> outputs) {
    for (const Value& output : outputs) graph_.outputs.push_back(output.id);
    return std::exchange(graph_, {});
}

Value Builder::input(const Dims& shape) {
    const Value value = add(op::Input{static_cast<int>(graph_.inputs.size())}, {}, shape);
    graph_.inputs.push_back(value.id);
    return value;
}

Value Builder::constant(const Tensor& value) { return add(op::Constant{value}, {}, value.shape); }

Value Builder::reshape(const Value& x, const Dims& shape) {
    if (shape == x.shape) return x;
    check_shape(shape);
    require(volume(shape) == volume(x.shape), "cannot reshape ", x.shape, " to ", shape);
    if (const Tensor* value = constant_value(x); value && value->is_dense()) return constant(value->reshaped(shape));
    if (x.present() && graph_[x.id].is<op::Reshape>()) {
        return reshape(value(graph_[x.id].inputs[0]), shape);
    }
    return add(op::Reshape{}, {x.id}, shape);
}

Value Builder::permute(const Value& x, const Dims& order) {
    unsigned seen = 0;
    for (const int64_t axis : order) seen |= axis >= 0 && axis < x.rank() ? 1U << axis : 0;
    require(order.size() == x.rank() && seen + 1 == 1U << x.rank(), order, " is no order of the axes of ", x.shape);
    if (std::is_sorted(order.begin(), order.end())) return x;
    if (const Tensor* value = constant_value(x)) return constant(value->permuted(order));
    return add(op::Permute{order}, {x.id}, permuted(x.shape, order));
}

Value Builder::slice(const Value& x, int axis, int64_t start, int64_t count, int64_t step) {
    require(axis >= 0 && axis < x.rank(), "axis ", axis, " is out of range for shape ", x.shape);
    const int64_t extent = x.shape[axis];
    const int64_t last = start + (count - 1) * step;
    require(count > 0 && step != 0 && std::min(start, last) >= 0 && std::max(start, last) < extent, "cannot take ",
            count, " elements from index ", start, " of an axis of ", extent);
    if (count == extent && step == 1) return x;
    if (const Tensor* value = constant_value(x)) return constant(value->sliced(axis, start, count, step));
    return add(op::Slice{axis, start, step}, {x.id}, with_extent(x.shape, axis, count));
}

Value Builder::broadcast(const Value& x, const Dims& shape) {
    if (shape == x.shape) return x;
    require(common_shape(x.shape, shape, x.rank()) == shape, "cannot broadcast ", x.shape, " to ", shape);
    if (const Tensor* value = constant_value(x)) return constant(value->broadcast(shape));
    return add(op::Broadcast{}, {x.id}, shape);
}

Value Builder::concat(std::span<const Value> pieces, int axis) {
    require(!pieces.empty(), "nothing to join");
    Dims shape = pieces[0].shape;
    require(axis >= 0 && axis < shape.size(), "axis ", axis, " is out of range for shape ", shape);
    if (pieces.size() == 1) return pieces[0];
    for (const Value& piece : pieces) shape[0] = std::max(shape[0], piece.shape[0]);

    std::vector<NodeId> inputs;
    shape[axis] = 0;
    for (const Value& piece : pieces) {
        const Dims wanted = with_extent(shape, axis, piece.shape[axis]);
        require(piece.shape == wanted || piece.shape == with_extent(wanted, 0, 1), "cannot join ", pieces[0].shape,
                " and ", piece.shape, " along axis ", axis);
        inputs.push_back(broadcast(piece, wanted).id);
        shape[axis] += piece.shape[axis];
    }
    return add(op::Concat{axis}, std::move(inputs), shape);
}

Value Builder::map(ElementOp function, std::initializer_list<Term> operands) {
    using Kind = Epilogue::Operand::Kind;
    require(std::cmp_equal(operands.size(), info(function).arity), "wrong operand count for ", info(function).name);
    Epilogue epilogue{{}, {{function, {}}}};
    Dims shape;
    auto operand = epilogue.steps[0].operands.begin();
    for (const Term& term : operands) {
        if (term.id < 0) {
            *operand++ = {Kind::Scalar, 0, term.scalar};
            continue;
        }
        const Dims& side_shape = graph_[term.id].shape;
        shape = epilogue.sides.empty() ? side_shape : common_shape(shape, side_shape, shape.size());
        const auto side = std::ranges::find(epilogue.sides, term.id);
        *operand++ = {Kind::Side, static_cast<int>(side - epilogue.sides.begin())};
        if (side == epilogue.sides.end()) epilogue.sides.push_back(term.id);
    }
    require(!epilogue.sides.empty(), "a required input is missing");
    const Value result = add(op::Map{}, {}, shape);
    graph_[result.id].epilogue = std::move(epilogue);
    return result;
}

Value Builder::convolution(const Value& x, const Value& weights, const op::Convolution& operation,
                           const Dims& output_size) {
    check_windows(operation.windows, output_size);
    require(weights.rank() == output_size.size() + 2, "the weights ", weights.shape, " have the wrong rank");
    const Dims shape = spatial_shape(x, weights.shape[0], output_size);
    require(operation.groups > 0 && weights.shape[0] % operation.groups == 0, weights.shape[0],
            " outputs do not divide into ", operation.groups, " groups");
    require(x.shape[1] == weights.shape[1] * operation.groups, "expected ", weights.shape[1] * operation.groups,
            " input channels, found ", x.shape[1]);
    for (int i = 0; i < output_size.size(); i++) {
        require(weights.shape[2 + i] == operation.windows[i].size, "the weights ", weights.shape,
                " do not fit the kernel");
    }
    return add(operation, {x.id, weights.id}, shape);
}

Value Builder::matmul(const Value& a, const Value& b, const op::MatMul& operation) {
    const int rank = a.rank();
    require(rank >= 2 && b.rank() == rank && a.shape[rank - 1] == b.shape[rank - 2], "cannot multiply ", a.shape,
            " by ", b.shape);
    return add(operation, {a.id, b.id},
               with_extent(common_shape(a.shape, b.shape, rank - 2), rank - 1, b.shape[rank - 1]));
}

Value Builder::pool(const Value& x, const op::Pool& operation, const Dims& output_size) {
    if (!operation.adaptive) check_windows(operation.windows, output_size);
    return add(operation, {x.id}, spatial_shape(x, x.shape[1], output_size));
}

Value Builder::reduce(const Value& x, const op::Reduce& operation) {
    check_axes(x, operation.axes);
    Dims shape = x.shape;
    for (int axis = 0; axis < x.rank(); axis++) {
        if (operation.axes >> axis & 1) shape[axis] = 1;
    }
    if (operation.kind == op::Reduce::Kind::Moments) shape[std::countr_zero(operation.axes)] = 2;
    return add(operation, {x.id}, shape);
}

Value Builder::normalize(const Value& x, const op::Normalize& operation) {
    check_axes(x, operation.axes);
    return add(operation, {x.id}, x.shape);
}

Value Builder::attention(const Value& q, const Value& k, const Value& v, const Value& mask, float scale) {
    require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q.shape[3] == k.shape[3] && k.shape[1] == v.shape[1] &&
                k.shape[2] == v.shape[2] && q.shape[1] % k.shape[1] == 0,
            "query ", q.shape, ", key ", k.shape, " and value ", v.shape, " do not fit together");
    const int64_t batch = std::max({q.shape[0], k.shape[0], v.shape[0], mask.present() ? mask.shape[0] : 1});
    std::vector<NodeId> inputs;
    for (const Value* x : {&q, &k, &v}) inputs.push_back(broadcast(*x, with_extent(x->shape, 0, batch)).id);
    if (mask.present()) {
        const Dims scores{batch, q.shape[1], q.shape[2], k.shape[2]};
        require(mask.rank() == 4 && mask.shape[2] == scores[2] && mask.shape[3] == scores[3] &&
                    common_shape(mask.shape, scores, 2) == scores,
                "the mask ", mask.shape, " does not fit the scores ", scores);
        inputs.push_back(mask.id);
    }
    return add(op::Attention{scale}, std::move(inputs), {batch, q.shape[1], q.shape[2], v.shape[3]});
}

Value Builder::rotate(const Value& x, const Value& cosines, const Value& sines, const op::Rotate& operation) {
    require(x.rank() == 4 && x.shape[3] % 2 == 0, "expected heads of an even width, found shape ", x.shape);
    Dims shape = x.shape;
    for (const Value* table : {&cosines, &sines}) {
        shape = common_shape(shape, table->shape, 1);
        require(table->shape[2] >= shape[2] && 2 * table->shape[3] >= shape[3], "the table ", table->shape,
                " is too small for ", shape);
    }
    return add(operation, {broadcast(x, shape).id, cosines.id, sines.id}, shape);
}

Value Builder::resize(const Value& x, const op::Resize& operation, int64_t height, int64_t width) {
    require(x.rank() == 4, "expected an image, found shape ", x.shape);
    return add(operation, {x.id}, {x.shape[0], x.shape[1], height, width});
}

Value Builder::sample(const Value& x, const Value& points, const op::Sample& operation) {
    const int numbers = operation.axes.size() * (operation.combine == op::Sample::Combine::None ? 1 : 3);
    require(x.rank() == operation.axes.size() + 2 && points.rank() == 3 && points.shape[2] == numbers, "the points ",
            points.shape, " do not fit the input ", x.shape);
    const int64_t batch = std::max(x.shape[0], points.shape[0]);
    const Value each_x = broadcast(x, with_extent(x.shape, 0, batch));
    const Value each_points = broadcast(points, with_extent(points.shape, 0, batch));
    return add(operation, {each_x.id, each_points.id}, {batch, x.shape[1], points.shape[1]});
}

Value Builder::pad(const Value& x, const op::Pad& operation, const Dims& after) {
    require(operation.before.size() == x.rank() && after.size() == x.rank(), "expected padding for each axis");
    Dims shape = x.shape;
    for (int axis = 0; axis < x.rank(); axis++) {
        const auto [least, most] = std::minmax(operation.before[axis], after[axis]);
        require(least >= 0, "padding cannot be negative, found ", least);
        require(operation.kind != op::Pad::Kind::Reflect || most < x.shape[axis], "cannot reflect ", most,
                " elements of an axis of ", x.shape[axis]);
        shape[axis] += least + most;
    }
    return shape == x.shape ? x : add(operation, {x.id}, shape);
}

}  // namespace tessera
