#pragma once

#include "plan/lowering.h"

namespace tessera {

/// The steps of 32 along K that packed weights have.
constexpr int64_t fragment_steps(int64_t k) { return ceil_div(k, 32); }

/// Uploads weights [groups * n, channels, window...] in the order that shader/matmul/fragments.glsl reads them.
/// `convolution` is null for a plain product, and `k` is the depth of one problem.
TensorRef upload_fragments(Lowering& lowering, const Tensor& weights, int64_t groups, int64_t k,
                           const op::Convolution* convolution);

}  // namespace tessera
