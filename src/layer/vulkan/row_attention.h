#pragma once

#include "plan/lowering.h"

namespace tessera {

/// Up to here, shader/row_attention.comp is faster than matrix products.
inline constexpr int64_t kFewQueries = 4;
/// Of the keys and values that it can take.
inline constexpr int64_t kWidestHead = 256;

/// Whether the device can run an `op::CachedAttention` of this many new tokens and this width.
bool suits_cached_attention(const Capabilities& device, int64_t tokens, int64_t width);

void add_row_attention(const op::Attention& operation, Lowering& lowering);

}  // namespace tessera
