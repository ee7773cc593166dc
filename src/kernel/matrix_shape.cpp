#include "kernel/matrix_shape.h"

#include "core/shape.h"

namespace tessera {

const MatrixShape* choose_matrix_shape(std::span<const MatrixShape> shapes, int64_t m, int64_t n, int64_t k,
                                       NumberType sum) {
    const MatrixShape* best = nullptr;
    double best_cost = 0;
    for (const MatrixShape& shape : shapes) {
        if (shape.operand != (sum == NumberType::I32 ? NumberType::I8 : NumberType::F16) || shape.sum != sum) continue;
        // A step costs its multiplications, padding included, and the moving of its three matrices.
        constexpr int kMoveCost = 4;
        const double steps = static_cast<double>(ceil_div(m, shape.m)) * static_cast<double>(ceil_div(n, shape.n)) *
                             static_cast<double>(ceil_div(k, shape.k));
        const int moved = shape.m * shape.k + shape.k * shape.n + shape.m * shape.n;
        const double cost = steps * (shape.m * shape.n * shape.k + kMoveCost * moved);
        if (!best || cost < best_cost) {
            best = &shape;
            best_cost = cost;
        }
    }
    return best || sum != NumberType::F16 ? best : choose_matrix_shape(shapes, m, n, k, NumberType::F32);
}

}  // namespace tessera
