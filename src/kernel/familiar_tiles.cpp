#include "kernel/familiar_tiles.h"

#include <algorithm>

namespace tessera {
namespace {

MatmulProblem without_input_sizes(MatmulProblem problem) {
    problem.m = 0;
    if (!problem.packable) problem.n = problem.k = 0;
    if (auto& stage = problem.then) stage->x.input = stage->x.output = stage->y.input = stage->y.output = 0;
    if (problem.image) problem.image = WindowStage{};
    return problem;
}

}  // namespace

std::optional<Tile> FamiliarTiles::instead_of(const Tiling& best, const MatmulProblem& problem,
                                              const Capabilities& device) {
    if (best.tile.threads == 0 || best.remainder) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    std::vector<Tile>& familiar = tiles_[without_input_sizes(problem)];
    if (in_first_plan_) first_problems_.insert(problem);
    if (!first_problems_.contains(problem)) {
        // The first that will do, since the list grows.
        constexpr double kSpareShare = 1.06, kSpareCycles = 3000;
        for (const Tile& tile : familiar) {
            if (tile.loop == best.tile.loop && tile.can_serve(problem, device) &&
                estimate_cycles(tile, problem, device) < kSpareShare * best.cycles + kSpareCycles) {
                return tile;
            }
        }
    }
    if (std::ranges::find(familiar, best.tile) == familiar.end()) familiar.push_back(best.tile);
    return std::nullopt;
}

void FamiliarTiles::end_first_plan() {
    const std::scoped_lock lock(mutex_);
    in_first_plan_ = false;
}

}  // namespace tessera
