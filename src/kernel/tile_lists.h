#pragma once

#include <vector>

#include "kernel/tile.h"

namespace tessera {

bool can_run(Loop loop, const Capabilities& device);
/// Its loop, in the integer form if it has that.
bool can_run(const Tile& tile, const Capabilities& device);

/// The tiles of a device for one loop, unsplit. `thorough` adds ways of buffering that only pay on rare shapes.
std::vector<Tile> tiles_for(Loop loop, const Capabilities& device, bool thorough);

/// Those that multiply int8 as such, on matrix units or with dot products. Empty if the device cannot in this loop.
std::vector<Tile> integer_tiles_for(Loop loop, const Capabilities& device, bool thorough);

}  // namespace tessera
