#pragma once

#include <map>
#include <mutex>

#include "kernel/tile_choice.h"

namespace tessera {

/// The tiles that a model's products have used so far. A new input size keeps to them where that costs little, since
/// a new tile is a new shader, and compiling one takes as long as a thousand runs. Thread-safe.
class FamiliarTiles {
public:
    void add(const MatmulProblem& problem, const Tile& tile);
    std::optional<Tile> instead_of(const Tiling& best, const MatmulProblem& problem, const Capabilities& device);

private:
    std::mutex mutex_;
    std::map<MatmulProblem, std::vector<Tile>> tiles_;
};

}  // namespace tessera
