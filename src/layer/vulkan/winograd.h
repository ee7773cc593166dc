#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Adds the convolution as Winograd's F(2, 3) or F(4, 3) if that applies, is accurate enough and is estimated to be
/// faster than the direct product. Returns whether it did.
bool try_winograd(const op::Convolution& convolution, Lowering& lowering);

}  // namespace tessera
