#pragma once

#include "plan/lowering.h"

namespace tessera {

/// If this mean starts a squeeze-and-excitation block, adds the whole block as two dispatches. Returns whether it did.
bool try_gate(const op::Reduce& operation, Lowering& lowering);

}  // namespace tessera
