#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Reduces `x` into the node's result, which has the same numbers for the axes that are kept.
void add_reduce(Lowering& lowering, TensorRef x, const op::Reduce& operation);

}  // namespace tessera
