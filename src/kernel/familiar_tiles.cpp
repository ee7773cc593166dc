#include "kernel/familiar_tiles.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tessera {
namespace {

MatmulProblem without_input_sizes(MatmulProblem problem) {
    problem.m = 0;
    if (auto& stage = problem.then) stage->x.input = stage->x.output = stage->y.input = stage->y.output = 0;
    if (problem.image) problem.image = WindowStage{};
    // Without constant weights N and K may grow too, as attention's do. Each doubling has a history.
    if (!problem.packable) {
        for (int64_t* size : {&problem.n, &problem.k}) *size = std::bit_width(static_cast<uint64_t>(*size));
    }
    return problem;
}

}  // namespace

const Tile* FamiliarTiles::History::known_answer(int64_t m) const {
    const auto above = answers.lower_bound(m);
    if (above == answers.end()) return nullptr;
    const bool known = above->first == m || (above != answers.begin() && std::prev(above)->second == above->second);
    return known ? &above->second : nullptr;
}

void FamiliarTiles::History::remember(int64_t m, const Tile& tile) {
    if (std::ranges::find(tiles, tile) == tiles.end()) tiles.push_back(tile);
    const auto [added, is_new] = answers.try_emplace(m, tile);
    if (!is_new) return;
    // Only the ends of a run of equal answers are kept.
    const auto drop_if_inner = [&](auto answer) {
        if (answer == answers.begin() || answer == answers.end() || std::next(answer) == answers.end()) return;
        if (std::prev(answer)->second == tile && answer->second == tile && std::next(answer)->second == tile)
            answers.erase(answer);
    };
    if (added != answers.begin()) drop_if_inner(std::prev(added));
    drop_if_inner(std::next(added));
}

Tiling FamiliarTiles::choose(const MatmulProblem& problem, const TileChooser& chooser) {
    const auto with = [&](const Tile& tile) {
        const bool serves = tile.threads > 0 && tile.can_serve(problem, chooser.device());
        return Tiling{tile, {}, serves ? estimate_cycles(tile, problem, chooser.device()) : INFINITY};
    };
    const std::scoped_lock lock(mutex_);
    History& history = histories_[without_input_sizes(problem)];
    if (const Tile* known = history.known_answer(problem.m)) {
        if (const Tiling tiling = with(*known); std::isfinite(tiling.cycles)) return tiling;
    }

    Tiling chosen = chooser.choose(problem);
    if (chosen.tile.threads == 0) return chosen;
    if (chosen.remainder) {
        // An answer that serves nothing keeps this M from falling between two equal ones later.
        history.answers.try_emplace(problem.m);
        return chosen;
    }
    if (!in_first_plan_) {
        // The oldest that will do, since the list grows.
        // A large model repeats each of its products many times, so there a better tile is worth more.
        // A small one that has several tiles already needs a better reason for yet another.
        const double with_small_weights = history.tiles.size() < 4 ? 1 : 2;
        const double patience = std::lerp(with_small_weights, 0.2, cold_share(problem));
        const double limit = chosen.cycles + patience * (0.06 * chosen.cycles + 3000);
        const auto will_do = [&](const Tile& tile) {
            return tile.loop == chosen.tile.loop && with(tile).cycles < limit;
        };
        if (const auto found = std::ranges::find_if(history.tiles, will_do); found != history.tiles.end())
            chosen = with(*found);
    }
    history.remember(problem.m, chosen.tile);
    return chosen;
}

void FamiliarTiles::end_first_plan() {
    const std::scoped_lock lock(mutex_);
    in_first_plan_ = false;
}

}  // namespace tessera
