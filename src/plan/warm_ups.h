#pragma once

#include "plan/plan.h"

namespace tessera {

/// Where a plan's weights are too large to stay in the device's cache, they push each other and the shaders' code out of
/// it on every run. This adds dispatches that fetch both ahead of their use, while memory would otherwise be idle.
void add_warm_ups(Plan& plan, const Capabilities& device);

}  // namespace tessera
