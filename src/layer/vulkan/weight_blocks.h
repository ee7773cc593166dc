#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Binds a stack of blocks for shader/matmul/weight_blocks.glsl. They are uploaded unexpanded, unless `uploaded` is
/// set.
void bind_blocks(DispatchBuilder& kernel, Lowering& lowering, const op::Stack& stack, TensorRef& uploaded);

}  // namespace tessera
