#pragma once

#include <map>
#include <mutex>

#include "kernel/tile_choice.h"

namespace tessera {

/// The tiles that a model's products have used so far. A new input size keeps to them where that costs little, since
/// a new tile is a new shader, and compiling one takes as long as a thousand runs. Thread-safe.
class FamiliarTiles {
public:
    /// A problem always gets the same answer, so that its sums are always added in the same order. Every call must
    /// have the same `chooser`.
    Tiling choose(const MatmulProblem& problem, const TileChooser& chooser);
    /// Until this is called every problem gets its best tile, since most models only ever see one input size.
    void end_first_plan();

private:
    /// Of problems that differ only in what the input fixes.
    struct History {
        std::vector<Tile> tiles;  ///< the oldest first
        /// Answers by M. Between two equal ones, no search is needed.
        std::map<int64_t, Tile> answers;

        const Tile* known_answer(int64_t m) const;
        void remember(int64_t m, const Tile& tile);
    };

    std::mutex mutex_;
    bool in_first_plan_ = true;
    std::map<MatmulProblem, History> histories_;
};

}  // namespace tessera
