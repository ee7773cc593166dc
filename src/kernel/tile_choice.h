#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernel/cost_model.h"
#include "kernel/tile_lists.h"

namespace tessera {

/// How a product is covered. With a remainder, `tile` takes the rows that it fills, and `remainder` the rest.
struct Tiling {
    Tile tile;
    std::optional<Tile> remainder;
    double cycles = 0;  ///< estimated, without the launch
};

/// Chooses tiles as a pure function of the device and the problem.
class TileChooser {
public:
    /// A `forced` loop serves every problem that allows it. Throws if the device cannot run it.
    explicit TileChooser(const Capabilities& device, std::optional<Loop> forced = {}, bool thorough = false);

    const Capabilities& device() const { return device_; }

    /// Some tile of the `khr` or `nv` loop, if one is in use, for kernels that need its kind of matrices.
    std::optional<Tile> subgroup_matrices() const;

    /// The largest K of a `normalized` problem.
    int64_t longest_normalized_row() const;

    /// Its estimate is infinite if the problem has a window stage that no tile can hold.
    Tiling choose(const MatmulProblem& problem) const;
    /// Every tile that can serve the problem, from the lowest estimate to the highest.
    std::vector<Tiling> ranked(const MatmulProblem& problem) const;

private:
    const std::vector<Tile>& float_tiles_of(const MatmulProblem& problem) const;
    const std::vector<Tile>& tiles_of(const MatmulProblem& problem) const;
    template <class Visitor>
    void for_each_candidate(const MatmulProblem& problem, Visitor&& visit) const;
    Tiling best_single(const MatmulProblem& problem) const;

    Capabilities device_;
    std::vector<Tile> fragment_tiles_;
    std::vector<Tile> matrix_tiles_;
    std::vector<Tile> shuffle_tiles_;
    std::vector<Tile> shared_tiles_;
    std::vector<Tile> vector_tiles_;
    std::array<std::vector<Tile>, std::size(kLoopNames)> integer_tiles_;  ///< for each loop
    bool prefers_shuffles_;
    bool is_forced_;
};

}  // namespace tessera
