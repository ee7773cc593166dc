#pragma once

#include "plan/plan.h"

namespace tessera {

/// Gives every storage but the constants an offset in the buffer of its space, and sets the plan's buffer sizes. In
/// the arena, storages share memory unless some level uses both. The steps must be in order.
void assign_offsets(Plan& plan, int guard_bytes);

/// Offsets are multiples of this, which satisfies every device's rule for descriptors.
inline constexpr int64_t kStorageAlignment = 256;

}  // namespace tessera
