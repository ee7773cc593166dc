#include <algorithm>

#include "layer/cpu/operations.h"
#include "layer/cpu/vector_kernels.h"

namespace tessera::cpu {
namespace {

/// Whether the last two axes can be given to a matrix product as they lie.
bool is_matrix(const Tensor& x) {
    const int rows = x.shape.size() - 2;
    const int columns = rows + 1;
    return (x.strides[columns] == 1 && x.strides[rows] >= x.shape[columns]) ||
           (x.strides[rows] == 1 && x.strides[columns] >= x.shape[rows]);
}

Tensor as_matrices(const Tensor& x, const Context& context) { return is_matrix(x) ? x : context.dense(x); }

/// Matrix number `index` of `x`, from `row` and `column` on.
MatrixView matrix_at(const Tensor& x, int64_t index, int64_t row = 0, int64_t column = 0) {
    const int rows = x.shape.size() - 2;
    const int64_t offset =
        offset_of(x.shape, x.strides, rows, index) + row * x.strides[rows] + column * x.strides.back();
    return {x.data.get() + offset, x.strides[rows], x.strides.back()};
}

/// `x` with the leading axes of `shape`.
Tensor with_batch_of(const Tensor& x, Dims shape) {
    const int rank = shape.size();
    shape[rank - 2] = x.shape[rank - 2];
    shape[rank - 1] = x.shape[rank - 1];
    return x.broadcast(shape);
}

}  // namespace

Tensor compute(const op::MatMul& /*matmul*/, const Call& call) {
    const Context& context = call.context;
    const int rank = call.shape.size();
    Tensor a = call.inputs[0];
    Tensor b = is_matrix(call.inputs[1]) ? call.inputs[1] : context.dense_weights(call.inputs[1]);
    const int64_t k = a.shape.back();
    const int64_t n = b.shape.back();
    if (volume(b.shape, 0, rank - 2) == 1) {
        // One right operand serves the whole batch, which then only adds rows.
        a = as_matrices(reshape(a, {a.size() / k, k}, context), context);
        b = {b.data, {k, n}, {b.strides[rank - 2], b.strides.back()}};
    } else {
        a = with_batch_of(as_matrices(a, context), call.shape);
        b = with_batch_of(b, call.shape);
    }
    const int64_t m = a.shape[a.shape.size() - 2];
    const int64_t batch = volume(call.shape) / (m * n);

    Tensor result = context.allocate(call.shape);
    const int64_t longer = std::max(m, n);
    const int64_t parts = std::min(ceil_div(int64_t{context.threads}, batch), ceil_div(longer, 16));
    context.parallel_for(batch * parts, std::max<int64_t>(m / 16, 1) * n * k / parts, [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; task++) {
            const int64_t item = task / parts;
            const int64_t first = longer * (task % parts) / parts;
            const int64_t count = longer * (task % parts + 1) / parts - first;
            const int64_t row = m > n ? first : 0;
            const int64_t column = m > n ? 0 : first;
            vector_kernels().multiply(m > n ? count : m, m > n ? n : count, k, matrix_at(a, item, row),
                                      matrix_at(b, item, 0, column), result.data.get() + (item * m + row) * n + column,
                                      n);
        }
    });
    return result;
}

Tensor compute(const op::Attention& attention, const Call& call) {
    const Context& context = call.context;
    const Tensor q = as_matrices(call.inputs[0], context);
    const Tensor k = as_matrices(call.inputs[1], context).permuted({0, 1, 3, 2});
    const Tensor v = as_matrices(call.inputs[2], context);
    const Tensor mask = call.inputs.size() > 3 ? with_batch_of(call.inputs[3], call.shape) : Tensor{};
    const int64_t queries = q.shape[2];
    const int64_t keys = v.shape[2];
    const int64_t depth = q.shape[3];
    const int64_t width = v.shape[3];
    const int64_t heads_per_key = q.shape[1] / k.shape[1];

    // Scores exist for a block of queries at a time, so memory grows with the sequence and not with its square.
    const int64_t block = std::min<int64_t>(queries, 128);
    const int64_t blocks = ceil_div(queries, block);
    Tensor result = context.allocate(call.shape);
    context.parallel_for(q.shape[0] * q.shape[1] * blocks, block * keys * depth / 4, [&](int64_t begin, int64_t end) {
        const Tensor scores = context.allocate({block, keys});
        for (int64_t task = begin; task < end; task++) {
            const int64_t head = task / blocks;
            const int64_t first = task % blocks * block;
            const int64_t count = std::min(block, queries - first);
            vector_kernels().multiply(count, keys, depth, matrix_at(q, head, first), matrix_at(k, head / heads_per_key),
                                      scores.data.get(), keys);
            for (int64_t i = 0; i < count; i++) {
                float* row = scores.data.get() + i * keys;
#pragma omp simd
                for (int64_t j = 0; j < keys; j++) row[j] *= attention.scale;
                if (!mask.empty()) {
                    const MatrixView added = matrix_at(mask, head, first + i);
                    for (int64_t j = 0; j < keys; j++) row[j] += added.data[j * added.column_stride];
                }
                vector_kernels().softmax(row, row, keys);
            }
            vector_kernels().multiply(count, width, keys, {scores.data.get(), keys, 1},
                                      matrix_at(v, head / heads_per_key),
                                      result.data.get() + (head * queries + first) * width, width);
        }
    });
    return result;
}

}  // namespace tessera::cpu
