#include "kernel/tile_choice.h"

#include <algorithm>
#include <cmath>

#include "core/knob.h"
#include "core/shape.h"

namespace tessera {
namespace {

constexpr int kMaxVectorRows = 8;
constexpr int kSplitCounts[] = {1, 2, 3, 4, 6, 8, 12, 16};

}  // namespace

double estimate_cycles(const Tile& tile, const MatmulProblem& problem, const Capabilities& device) {
    if (tile.loop == Loop::Fragments) {
        const auto per = static_cast<double>(ceil_div(tile.workgroups(problem), device.compute_units));
        const double warps = tile.threads / 32, wc = tile.n / tile.parts_n, wp = tile.m / tile.parts_m;
        const double k = static_cast<double>(tile.chunks(problem)) * tile.k, steps = k / 32 / tile.parts_k;
        const double xf = problem.scalar_loads ? 6 : problem.windowed ? 1.8 : 1.5;
        const double l2 = per * (tile.m + tile.n) * k * 2 / 50;
        const double l1 = per * warps * steps * (wc + wp * (tile.direct ? xf : 1 + (1 + xf) / tile.parts_n)) / 2;
        const double mma = std::ceil(per * warps / 4) * steps * wc * wp / 8.4;
        const double registers = wc * wp / 32 + 48 + tile.prefetch * (wc + wp) / 2;
        const double resident =
            std::min(per, std::clamp(std::floor(2048 / (std::min(registers, 255.0) * warps)), 1.0, 16.0));
        const double latency = per / resident * (steps / std::min(tile.prefetch, 2) * 400 + 900);
        const double leaving =
            per * tile.m * tile.n *
            (tile.parts_k + 2 +
             (problem.then ? double(problem.then->taps()) / problem.then->x.stride / problem.then->y.stride : 0)) /
            24;
        return std::max({l2, l1, mma, latency}) + 0.2 * (l2 + l1 + mma + latency) + leaving + (problem.then ? 500 : 0) +
               (tile.splits > 1 ? 3000 + tile.m * tile.n * tile.splits / 10 : 0);
    }
    const bool matrix = uses_matrix_units(tile.loop);
    const double area = tile.m * tile.n;
    const double operand_bytes = (tile.m * (problem.scalar_loads ? 4 : 1) + tile.n) * tile.k * 2.0;
    const double shared_bytes = (tile.m * tile.parts_n + tile.n * tile.parts_m) * tile.k * (matrix ? 2.0 : 1.0);
    const double work = std::max({operand_bytes / 40, area * tile.k / (matrix ? 1600 : 80), shared_bytes / 100});

    const double registers =
        48 + area * tile.parts_k / tile.threads + tile.prefetch * operand_bytes / (4 * tile.threads);
    const double room = std::clamp(std::floor(65536 / (std::min(registers, 255.0) * tile.threads)), 1.0, 8.0);
    const auto per_unit = static_cast<double>(ceil_div(tile.workgroups(problem), device.compute_units));
    const double resident = std::min(room, per_unit);
    const double chunk = std::max(700.0 / tile.prefetch, resident * work) + 100;
    const double leaving =
        resident * area * (tile.parts_k + 1) / 12 + (tile.splits > 1 ? 2500 + area * tile.splits / 10 : 0);
    const double window = problem.then ? 300 + resident * area * static_cast<double>(problem.then->taps()) /
                                                   (16 * problem.then->x.stride * problem.then->y.stride)
                                       : 0;
    return per_unit / resident *
           (900 + std::min(window, resident * area * 2) + static_cast<double>(tile.chunks(problem)) * chunk + leaving);
}

double estimate_copy_cycles(double bytes, const Capabilities& device) {
    return 5000 + bytes / (16 * device.compute_units);
}

double estimate_window_cycles(const MatmulProblem& problem, const Capabilities& device) {
    const WindowStage& stage = problem.then.value();
    const auto inputs = static_cast<double>(problem.m * problem.n * problem.batch);
    const double outputs = inputs * static_cast<double>(stage.y.output * stage.x.output) /
                           static_cast<double>(stage.y.input * stage.x.input);
    return estimate_copy_cycles(2 * inputs + outputs * (2 + 0.5 * static_cast<double>(stage.taps())), device);
}

TileChooser::TileChooser(const Capabilities& device, std::optional<Loop> forced, bool thorough)
    : device_(device), prefers_shuffles_(forced ? forced == Loop::Subgroup : device.slow_shared_memory) {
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
}

template <class Visitor>
void TileChooser::for_each_candidate(const MatmulProblem& problem, Visitor&& visit) const {
    // This does not depend on M, so that no new shape needs the weights packed again.
    const bool fragments = problem.matrix_units && problem.packable && !fragment_tiles_.empty();
    const bool few_rows = !fragments && problem.m <= kMaxVectorRows && !vector_tiles_.empty();
    const std::vector<Tile>& tiles = fragments                                        ? fragment_tiles_
                                     : few_rows                                       ? vector_tiles_
                                     : problem.matrix_units && !matrix_tiles_.empty() ? matrix_tiles_
                                     : prefers_shuffles_ && problem.shuffles && !shuffle_tiles_.empty() ? shuffle_tiles_
                                                                                                        : shared_tiles_;
    for (Tile tile : tiles) {
        if (KNOB("K_STAGED", 0) && (tile.direct || tile.m * tile.n < KNOB("K_AREA", 0))) continue;
        if (tile.direct && tile.loop == Loop::Coopmat2 && !problem.dense_halves) continue;
        if (problem.then && !tile.can_hold(*problem.then, device_)) continue;
        if (few_rows && (tile.m < problem.m || tile.m >= 2 * problem.m)) continue;
        const int64_t unsplit_workgroups = tile.workgroups(problem);
        const int64_t all_chunks = tile.chunks(problem);
        for (const int splits : kSplitCounts) {
            if (splits > 1 &&
                (!problem.may_split || problem.then || unsplit_workgroups * splits > 2 * device_.compute_units))
                break;
            tile.splits = splits;
            const int64_t chunks = tile.chunks(problem);
            if (chunks * (splits - 1) >= all_chunks) continue;
            Tile fitted = tile;
            fitted.prefetch =
                static_cast<int>(fragments && !tile.direct ? tile.prefetch : std::min<int64_t>(tile.prefetch, chunks));
            fitted.stages = static_cast<int>(std::min<int64_t>(tile.stages, chunks));
            visit(fitted, estimate_cycles(fitted, problem, device_));
        }
    }
}

std::optional<Tile> TileChooser::subgroup_matrices() const {
    if (matrix_tiles_.empty() || matrix_tiles_.back().loop == Loop::Coopmat2) return std::nullopt;
    return matrix_tiles_.back();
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
    if (problem.then) return best;
    // A few rows past a multiple of a large tile go to a small one, which runs beside it.
    for (const int rows : {128, 64}) {
        MatmulProblem whole = problem;
        MatmulProblem rest = problem;
        rest.m = problem.m % rows;
        whole.m -= rest.m;
        constexpr double kWorthTwoDispatches = 30000;
        if (best.cycles < kWorthTwoDispatches || whole.m == 0 || rest.m == 0 || rest.m > rows / 2) continue;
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
