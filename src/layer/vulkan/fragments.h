#pragma once

#include "layer/vulkan/matmul.h"

namespace tessera {

/// The steps of 32 along K that packed weights have.
constexpr int64_t fragment_steps(int64_t k) { return ceil_div(k, 32); }

/// Uploads a product's constant weights in the order that shader/matmul/fragments.glsl reads them. `k` is the depth of
/// one problem.
TensorRef upload_fragments(Lowering& lowering, const Product& product, int64_t k, bool integers);

}  // namespace tessera
