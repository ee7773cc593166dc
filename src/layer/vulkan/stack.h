#pragma once

#include "plan/plan.h"

namespace tessera {

/// Where rows of one part lie in a stack: its row i is the stack's `first + i / run * stride + i % run`.
struct StackedRows {
    int64_t first, run, stride;

    int64_t operator()(int64_t row) const { return first + row / run * stride + row % run; }
};
StackedRows stacked_rows(const op::Stack& stack, size_t part);

/// For weights that are `first`, or else the stack's parts if it has any.
Dims stacked_shape(const Tensor& first, const op::Stack& stack);
Tensor stacked_values(const Tensor& first, const PackedConstant::Transform& transform);

/// The size of the stack's integers, or 0 if it has floats.
int packed_bits(const op::Stack& stack);

}  // namespace tessera
