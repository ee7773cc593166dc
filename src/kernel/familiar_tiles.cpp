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

void FamiliarTiles::add(const MatmulProblem& problem, const Tile& tile) {
    const std::scoped_lock lock(mutex_);
    std::vector<Tile>& familiar = tiles_[without_input_sizes(problem)];
    if (std::ranges::find(familiar, tile) == familiar.end()) familiar.push_back(tile);
}

std::optional<Tile> FamiliarTiles::instead_of(const Tiling& best, const MatmulProblem& problem,
                                              const Capabilities& device) {
    const std::scoped_lock lock(mutex_);
    const auto familiar = tiles_.find(without_input_sizes(problem));
    if (familiar == tiles_.end() || best.tile.threads == 0) return std::nullopt;

    constexpr double kSpareShare = 1.06, kSpareCycles = 3000;
    double lowest = kSpareShare * best.cycles + kSpareCycles;
    std::optional<Tile> chosen;
    for (const Tile& tile : familiar->second) {
        if (tile == best.tile) return std::nullopt;
        if (tile.loop != best.tile.loop || !tile.can_serve(problem, device)) continue;
        if (const double cycles = estimate_cycles(tile, problem, device); cycles < lowest) {
            lowest = cycles;
            chosen = tile;
        }
    }
    return chosen;
}

}  // namespace tessera
