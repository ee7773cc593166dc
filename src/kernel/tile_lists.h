#pragma once

#include <vector>

#include "kernel/tile.h"

namespace tessera {

bool can_run(Loop loop, const Capabilities& device);

/// The tiles of a device for one loop, unsplit. `thorough` adds ways of buffering that only pay on rare shapes.
std::vector<Tile> tiles_for(Loop loop, const Capabilities& device, bool thorough);

}  // namespace tessera
