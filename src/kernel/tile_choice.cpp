#include "kernel/tile_choice.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"

namespace tessera {
namespace {

constexpr int kMaxVectorRows = 8;
constexpr int kSplitCounts[] = {1, 2, 3, 4, 6, 8, 16};

}  // namespace

TileChooser::TileChooser(const Capabilities& device, std::optional<Loop> forced, bool thorough)
    : device_(device),
      prefers_shuffles_(forced ? forced == Loop::Subgroup : device.slow_shared_memory),
      is_forced_(forced) {
    require(!forced || can_run(*forced, device), "this device cannot run the ", name_of(forced.value_or(Loop::Shared)),
            " matrix loop");
    for (const Loop loop : {Loop::Coopmat2, Loop::Khr, Loop::Nv}) {
        if (forced ? loop != forced : loop == Loop::Nv && can_run(Loop::Khr, device)) continue;
        for (const Tile& tile : tiles_for(loop, device, thorough)) {
            if (forced || thorough || loop != Loop::Coopmat2) matrix_tiles_.push_back(tile);
        }
    }
    if (!forced || forced == Loop::Fragments) fragment_tiles_ = tiles_for(Loop::Fragments, device, thorough);
    shuffle_tiles_ = tiles_for(Loop::Subgroup, device, thorough);
    shared_tiles_ = tiles_for(Loop::Shared, device, thorough);
    if (!forced) vector_tiles_ = tiles_for(Loop::Vector, device, thorough);
    for (size_t loop = 0; loop < integer_tiles_.size(); loop++)
        integer_tiles_[loop] = integer_tiles_for(static_cast<Loop>(loop), device, thorough);
}

const std::vector<Tile>& TileChooser::tiles_of(const MatmulProblem& problem) const {
    const std::vector<Tile>& floats = float_tiles_of(problem);
    if (!problem.integers || floats.empty()) return floats;
    // NVIDIA's int8 fragments measured slower than its fp16 ones, which only weights of half the size make up for.
    const bool streams_weights = !problem.windowed && cold_share(problem) == 1;
    if (&floats == &fragment_tiles_ && device_.fragments == Fragments::Known && !is_forced_ && !streams_weights)
        return floats;
    const std::vector<Tile>& integers = integer_tiles_[static_cast<int>(floats.back().loop)];
    return integers.empty() ? floats : integers;
}

const std::vector<Tile>& TileChooser::float_tiles_of(const MatmulProblem& problem) const {
    // This comes first, so that no new M needs the weights packed again.
    if (problem.matrix_units && problem.packable && !fragment_tiles_.empty()) return fragment_tiles_;
    if (problem.m <= kMaxVectorRows && !vector_tiles_.empty()) return vector_tiles_;
    if (problem.matrix_units && (is_forced_ || !device_.slow_matrices) && !matrix_tiles_.empty()) return matrix_tiles_;
    return prefers_shuffles_ && problem.shuffles && !shuffle_tiles_.empty() ? shuffle_tiles_ : shared_tiles_;
}

template <class Visitor>
void TileChooser::for_each_candidate(const MatmulProblem& problem, Visitor&& visit) const {
    for (Tile tile : tiles_of(problem)) {
        if (!tile.can_serve(problem, device_)) continue;
        const int64_t all_chunks = tile.chunks(problem);
        const int64_t most_splits =
            problem.may_split && !problem.then ? int64_t{2} * device_.compute_units / tile.workgroups(problem) : 1;
        for (const int splits : kSplitCounts) {
            if (splits > std::max<int64_t>(most_splits, 1)) break;
            tile.splits = splits;
            const int64_t chunks = tile.chunks(problem);
            if (chunks * (splits - 1) >= all_chunks) continue;
            Tile fitted = tile;
            fitted.stages = static_cast<int>(std::min<int64_t>(tile.stages, chunks));
            // Staged fragments count their prefetch in steps.
            if (tile.loop != Loop::Fragments || tile.is_direct())
                fitted.prefetch = static_cast<int>(std::min<int64_t>(tile.prefetch, chunks));
            visit(fitted, estimate_cycles(fitted, problem, device_));
        }
    }
}

std::optional<Tile> TileChooser::subgroup_matrices() const {
    if (matrix_tiles_.empty() || matrix_tiles_.back().loop == Loop::Coopmat2) return std::nullopt;
    return matrix_tiles_.back();
}

int64_t TileChooser::longest_normalized_row() const {
    // The row is in fp32 at most, beside a small tile's sums.
    constexpr int kTileBytes = 8192;
    return vector_tiles_.empty() ? 0 : (device_.shared_bytes - kTileBytes) / 4;
}

Tiling TileChooser::best_single(const MatmulProblem& problem) const {
    Tiling best{{}, {}, INFINITY};
    for_each_candidate(problem, [&](const Tile& tile, double cycles) {
        if (cycles < best.cycles) best = {tile, {}, cycles};
    });
    require(best.tile.threads > 0 || problem.then, "no matrix tile fits this device");
    return best;
}

Tiling TileChooser::choose(const MatmulProblem& problem) const {
    Tiling best = best_single(problem);
    if (best.tile.threads == 0 || best.tile.stage(problem)) return best;
    // A few rows past a multiple of a large tile go to a small one, which runs beside it.
    for (const int rows : {128, 64}) {
        MatmulProblem whole = problem;
        whole.image.reset();
        MatmulProblem rest = whole;
        rest.m = problem.m % rows;
        whole.m -= rest.m;
        constexpr double kWorthTwoDispatches = 30000;
        if (best.cycles < kWorthTwoDispatches || whole.m == 0 || rest.m == 0 || rest.m > 16) continue;
        const Tiling first = best_single(whole);
        const Tiling second = best_single(rest);
        const double cycles = first.cycles + second.cycles;
        if (cycles < 0.97 * best.cycles && whole.m % first.tile.m == 0 && rest.m < first.tile.m) {
            best = {first.tile, second.tile, cycles};
        }
    }
    return best;
}

std::vector<Tiling> TileChooser::ranked(const MatmulProblem& problem) const {
    std::vector<Tiling> all;
    for_each_candidate(problem, [&](const Tile& tile, double cycles) {
        if (std::ranges::find(all, tile, &Tiling::tile) == all.end()) all.push_back({tile, {}, cycles});
    });
    std::ranges::stable_sort(all, {}, &Tiling::cycles);
    return all;
}

}  // namespace tessera
