#include "kernel/cost_model.h"

#include <algorithm>
#include <cmath>

#include "core/shape.h"

namespace tessera {
namespace {

/// The cycles that each kind of work takes, fitted to surveys of tiles on a device with 132 compute units.
struct Rates {
    double memory;      ///< for each byte of the operands that a tile reads
    double arithmetic;  ///< for each multiply-add
    double local;       ///< for each operand element that a part reads from a cache or from shared memory
    double gather;      ///< more for each unit of x that comes through a window
    double result;      ///< for each sum on its way through shared memory
    double trip;        ///< waiting for a chunk
    double barrier;
    double quad;   ///< waiting for one invocation's quad of results
    double alone;  ///< how much slower 128 invocations work than a full compute unit
};

constexpr Rates kFragmentRates{0.0205, 0.0005, 0.0101, 0.25, 0.108, 450, 315, 45, 1.54};
constexpr Rates kHaloRates{0.0205, 0.0005, 0.008, 0.25, 0.108, 450, 315, 45, 1.85};
constexpr Rates kMatrixRates{0.0405, 0.0004, 0.0222, 0.43, 0.138, 465, 435, 30, 1.14};
constexpr Rates kPlainRates{0.14, 0.0109, 0.0152, 0.4, 0.09, 390, 490, 160, 0.8};
constexpr Rates kVectorRates{0.02, 0.02, 0, 0.4, 0.09, 600, 0, 160, 0.8};

constexpr double kScalarLoadCycles = 1.3;
constexpr double kHaloStartCycles = 700;
constexpr double kTapCycles = 0.05;
constexpr double kSplitCycles = 2900;
constexpr double kSplitQuadCycles = 80;
constexpr double kLaunchCycles = 5000;
constexpr double kRegistersPerUnit = 65536;

const Rates& rates_of(const Tile& tile) {
    const Loop loop = tile.loop;
    return tile.halo                 ? kHaloRates
           : loop == Loop::Fragments ? kFragmentRates
           : uses_matrix_units(loop) ? kMatrixRates
           : loop == Loop::Vector    ? kVectorRates
                                     : kPlainRates;
}

double outputs_per_input(const WindowStage& stage) {
    return static_cast<double>(stage.y.output * stage.x.output) / static_cast<double>(stage.y.input * stage.x.input);
}

/// Near the larger of two times that overlap, and more where they are alike.
double overlapped(double a, double b) { return std::sqrt(a * a + b * b); }

}  // namespace

double estimate_cycles(const Tile& tile, const MatmulProblem& problem, const Capabilities& device) {
    const Rates& rates = rates_of(tile);
    const bool fragments = tile.loop == Loop::Fragments;
    const auto chunks = static_cast<double>(tile.chunks(problem));
    const double depth = chunks * tile.k, area = tile.m * tile.n;
    const double rows = tile.halo ? tile.halo_room() / 9.0 : tile.m;
    const double loaded_rows = rows * (tile.direct ? tile.parts_n : 1);
    const double loaded_columns = tile.n * (fragments ? tile.parts_m : 1);

    // What one workgroup asks of its compute unit.
    const double columns = tile.halo ? (tile.n + loaded_columns) / 2 : tile.n;
    const double memory = (rows + columns) * depth * 2 * rates.memory;
    const double loading = (problem.windowed ? rates.gather : 0) + (problem.scalar_loads ? kScalarLoadCycles : 0);
    const double work =
        depth * (area * rates.arithmetic + (tile.m * tile.parts_n + tile.n * tile.parts_m) * rates.local +
                 loaded_rows / 8 * loading);
    const double taps = problem.then ? static_cast<double>(problem.then->taps()) * outputs_per_input(*problem.then) : 0;
    const double leaving = area * ((tile.parts_k + 2) * rates.result + taps * kTapCycles);

    // How long it takes when it has the unit to itself.
    const double quads = area / 4 / tile.threads;
    const double ahead = tile.halo                   ? tile.parts_k * tile.prefetch * 32.0 / tile.k
                         : fragments && !tile.direct ? 1
                                                     : std::min(tile.prefetch, 2);
    const double barriers = tile.direct ? 0 : chunks * (3 - tile.stages);
    const double alone = (tile.halo ? kHaloStartCycles : 0) + std::ceil(chunks / ahead) * rates.trip +
                         barriers * rates.barrier + quads * rates.quad +
                         (work + leaving) * rates.alone * 128 / tile.threads;

    const double in_flight = fragments && !tile.direct
                                 ? (loaded_rows * tile.row_units() + loaded_columns * tile.parts_k * tile.prefetch * 4 +
                                    tile.m * tile.parts_n * tile.parts_k * 4) *
                                       4
                                 : tile.prefetch * (loaded_rows + loaded_columns) * tile.row_units() * 4;
    const double registers = std::min(40 + (area * tile.parts_k + in_flight) / tile.threads, 255.0);
    const double resident = std::clamp(std::floor(kRegistersPerUnit / (registers * tile.threads)), 1.0, 16.0);
    const auto per_unit = static_cast<double>(ceil_div(tile.workgroups(problem), device.compute_units));
    const double joining = tile.splits > 1 ? kSplitCycles + quads * tile.splits * kSplitQuadCycles : 0;
    return overlapped(per_unit * (overlapped(memory, work) + leaving), std::ceil(per_unit / resident) * alone) +
           joining;
}

double estimate_copy_cycles(double bytes, const Capabilities& device) {
    return kLaunchCycles + bytes / (16 * device.compute_units);
}

double estimate_window_cycles(const MatmulProblem& problem, const Capabilities& device) {
    const WindowStage& stage = problem.then.value();
    const auto inputs = static_cast<double>(problem.m * problem.n * problem.batch);
    const double outputs = inputs * outputs_per_input(stage);
    // An invocation waits for its taps a few at a time.
    constexpr double kTapWaitCycles = 280;
    const auto taps = static_cast<double>(stage.taps());
    const double waiting = stage.weighted ? taps * kTapWaitCycles : 0;
    return waiting + estimate_copy_cycles(2 * inputs + outputs * (2 + 0.5 * taps), device);
}

}  // namespace tessera
