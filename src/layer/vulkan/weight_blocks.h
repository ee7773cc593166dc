#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Uploads the blocks of an [n, k] matrix as they are, in the order of shader/matmul/weight_blocks.glsl.
TensorRef upload_blocks(Lowering& lowering, const op::WeightBlocks& blocks, int64_t n, int64_t k);

}  // namespace tessera
