#pragma once

#include <span>

#include "kernel/capabilities.h"

namespace tessera {

/// The shape with fp16 operands that covers an m x n x k product most cheaply, or null if there is none. It sums in
/// `sum` where the device offers that, and otherwise in fp32.
const MatrixShape* choose_matrix_shape(std::span<const MatrixShape> shapes, int64_t m, int64_t n, int64_t k,
                                       NumberType sum);

}  // namespace tessera
