#pragma once

#include <map>
#include <mutex>
#include <set>

#include "kernel/tile_choice.h"

namespace tessera {

/// The tiles that a model's products have used so far. A new input size keeps to them where that costs little, since
/// a new tile is a new shader, and compiling one takes as long as a thousand runs. Thread-safe.
class FamiliarTiles {
public:
    /// The tile to use in place of `best`, if any. A problem always gets the same answer, so that its sums are always
    /// added in the same order.
    std::optional<Tile> instead_of(const Tiling& best, const MatmulProblem& problem, const Capabilities& device);
    /// Until this is called every problem gets its best tile, since most models only ever see one input size.
    void end_first_plan();

private:
    std::mutex mutex_;
    bool in_first_plan_ = true;
    std::set<MatmulProblem> first_problems_;
    std::map<MatmulProblem, std::vector<Tile>> tiles_;
};

}  // namespace tessera
