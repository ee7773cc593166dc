#pragma once

#include "plan/plan.h"

namespace tessera {

/// Where a plan's weights outgrow the device's cache, they push the shaders' code out of it on every run. This has one
/// workgroup of each product's shader run beside an earlier step, on memory that nothing reads, to fetch that code.
void add_rehearsals(Plan& plan, const Capabilities& device);

}  // namespace tessera
