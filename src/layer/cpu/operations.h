#pragma once

#include <span>

#include "graph/graph.h"
#include "layer/cpu/context.h"

/// The CPU implementation of each operation that computes. Each returns new memory without gaps, in whichever order
/// of axes suits it; those with windows work with channels last.
namespace tessera::cpu {

struct Call {
    const Context& context;
    std::span<const Tensor> inputs;
    const Dims& shape;  ///< of the result
};

Tensor compute(const op::Concat& concat, const Call& call);
Tensor compute(const op::Convolution& convolution, const Call& call);
Tensor compute(const op::MatMul& matmul, const Call& call);
Tensor compute(const op::Pool& pool, const Call& call);
Tensor compute(const op::Reduce& reduce, const Call& call);
Tensor compute(const op::Normalize& normalize, const Call& call);
Tensor compute(const op::ChannelEnergy& energy, const Call& call);
Tensor compute(const op::Scan& scan, const Call& call);
Tensor compute(const op::Attention& attention, const Call& call);
Tensor compute(const op::Resize& resize, const Call& call);
Tensor compute(const op::Sample& sample, const Call& call);
Tensor compute(const op::Pad& pad, const Call& call);

/// A view where the strides allow one, else a copy.
Tensor reshape(const Tensor& x, const Dims& shape, const Context& context);

/// Runs `epilogue` in place on `result`, which has no gaps.
void run_epilogue(const Epilogue& epilogue, std::span<const Tensor> sides, const Tensor& result,
                  const Context& context);

}  // namespace tessera::cpu
