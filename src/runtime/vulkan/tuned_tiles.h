#pragma once

#include <map>
#include <string>

#include "core/text.h"
#include "gpu/device.h"
#include "kernel/tile.h"

namespace tessera {

/// The tiles that measured fastest on a device, as its disk cache keeps them.
class TunedTiles {
public:
    explicit TunedTiles(Device& device);

    std::optional<Tile> find(const MatmulProblem& problem) const;
    void set(const MatmulProblem& problem, const Tile& tile) { tiles_[text(problem)] = tile; }
    void save(Device& device) const;

private:
    std::map<std::string, Tile> tiles_;
};

}  // namespace tessera
