// Products of dense matrices.

#include "layer/vulkan/kernels.h"
#include "layer/vulkan/matmul.h"

namespace tessera {
namespace {

Dims batch_then(int rank, int64_t axis) {
    Dims axes = axis_range(0, rank - 2);
    axes.push_back(axis);
    return axes;
}

TensorRef over_batch(const TensorRef& tensor, Dims shape) {
    for (const int axis : {shape.size() - 2, shape.size() - 1}) shape[axis] = tensor.shape[axis];
    return tensor.broadcast(shape);
}

/// All but the right operand. If one of those serves the whole batch, that folds into the rows.
Product left_side(Lowering& lowering, bool folds_batch) {
    const Dims& shape = lowering.node().shape;
    const int rank = shape.size();
    Product product;
    product.x = over_batch(lowering.read(0, axis_range(0, rank)), shape);
    product.m = volume(shape, folds_batch ? 0 : rank - 2, rank - 1);
    product.n = shape[rank - 1];
    product.channels = product.x.shape[rank - 1];
    product.batch = folds_batch ? 1 : volume(shape, 0, rank - 2);
    product.x_rows = product.y_rows = batch_then(rank, rank - 2);
    product.x_cols = product.y_cols = {rank - 1};
    return product;
}

}  // namespace

void lower(const op::Projection& operation, Lowering& lowering) {
    Product product = left_side(lowering, true);
    const op::Stack& stack = operation.weights;
    product.weights = stack.parts[0].values;
    product.stack = stack;
    if (stack.interleaved) product.n *= 2;
    product.weights_fixed = true;
    product.w_rows = {0};
    product.w_cols = {1};
    product.epsilon = operation.epsilon;
    if (operation.epsilon) product.row_scale = lowering.read(2);
    add_product(lowering, product);
}

void lower(const op::MatMul& operation, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    const int rank = shape.size();
    const Tensor* weights = lowering.source(1).constant;
    const bool shared = volume(lowering.source(1).tensor.shape, 0, rank - 2) == 1;
    if (weights && shared) return lower(as_projection(operation, *weights), lowering);

    Product product = left_side(lowering, shared);
    product.weights_fixed = weights != nullptr;
    product.w_rows = batch_then(rank, rank - 1);
    product.w_cols = {rank - 2};
    Dims order = product.w_rows;
    order.push_back(rank - 2);
    product.w = weights ? lowering.constant(*weights, weights->shape, padded_strides(weights->shape, order),
                                            lowering.operand_type())
                        : lowering.read(1);
    // Every tile of rows would gather the columns element by element.
    constexpr double kWorthAStep = 2e6;
    const double work = static_cast<double>(volume(shape)) * static_cast<double>(product.channels);
    if (product.w.alignment(product.w_cols) < 4 && product.m > 128 &&
        work > kWorthAStep * lowering.device().compute_units)
        product.w = lowering.rearranged(product.w, order);
    if (!shared) product.w = over_batch(product.w, shape);
    add_product(lowering, product);
}

}  // namespace tessera
