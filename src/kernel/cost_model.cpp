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
    double x_reads;     ///< for each element of x that a part reads from a cache or from shared memory
    double w_reads;     ///< and of w
    double gather;      ///< more for each unit of x that comes through a window
    double result;      ///< for each sum on its way through shared memory
    double trip;        ///< waiting for a chunk
    double barrier;
    double quad;           ///< waiting for one invocation's quad of results
    double alone;          ///< how much slower 128 invocations work than a full compute unit
    double band = 0;       ///< for each pass of the results after the first
    double cold_trip = 0;  ///< more for a chunk of weights that are not in the cache
};

constexpr Rates kDirectRates{0.024, 0.00001, 0.0218, 0.021, 0.21, 0.115, 310, 0, 119, 1.2, 1130, 295};
constexpr Rates kStagedRates{0.0179, 0.00052, 0, 0.0257, 0.21, 0.115, 168, 576, 119, 1.18, 1130};
constexpr Rates kHaloRates{0.0195, 0.0005, 0.008, 0.0012, 0.5, 0.0385, 56, 142, 42, 1.97, 1820, 70};
constexpr Rates kMatrixRates{0.0405, 0.0004, 0.0222, 0.0222, 0.43, 0.138, 465, 435, 30, 1.14};
constexpr Rates kPlainRates{0.14, 0.0109, 0.0152, 0.0152, 0.4, 0.09, 390, 490, 160, 0.8};
constexpr Rates kVectorRates{0.02, 0.02, 0, 0, 0.4, 0.09, 600, 0, 160, 0.8};

/// What a compute unit gets from the device's memory when all are reading.
constexpr double kMemoryBytesPerCycle = 11.5;
/// For staged `fragments` whose splits do not share K evenly, so that its loads have a condition.
constexpr double kRaggedShare = 1.15;
constexpr double kUnpackCycles = 0.0066;
constexpr double kScalarLoadCycles = 1.3;
constexpr double kHaloStartCycles = 1100;
/// As in matmul/own_results.glsl. A burst waits for its loads as a band does.
constexpr int kBurstRows = 32;
constexpr double kTapCycles = 0.04;
constexpr double kSplitCycles = 3250;
constexpr double kSplitQuadCycles = 110;
constexpr double kLaunchCycles = 5000;
constexpr double kRegistersPerUnit = 65536;

const Rates& rates_of(const Tile& tile) {
    const Loop loop = tile.loop;
    return tile.is_halo()            ? kHaloRates
           : loop == Loop::Fragments ? (tile.is_direct() ? kDirectRates : kStagedRates)
           : uses_matrix_units(loop) ? kMatrixRates
           : loop == Loop::Vector    ? kVectorRates
                                     : kPlainRates;
}

double weight_count(const MatmulProblem& problem) {
    return static_cast<double>(problem.n) * static_cast<double>(problem.k * problem.batch);
}

double outputs_per_input(const WindowStage& stage) {
    return static_cast<double>(stage.y.output * stage.x.output) / static_cast<double>(stage.y.input * stage.x.input);
}

/// Near the larger of two times that overlap, and more where they are alike.
double overlapped(double a, double b) { return std::sqrt(a * a + b * b); }

}  // namespace

double cold_share(const MatmulProblem& problem) {
    constexpr double kMostCachedWeights = 4e6;
    return std::min(weight_count(problem) / kMostCachedWeights, 1.0);
}

double estimate_cycles(const Tile& tile, const MatmulProblem& problem, const Capabilities& device) {
    const Rates& rates = rates_of(tile);
    const bool fragments = tile.loop == Loop::Fragments;
    const auto chunks = static_cast<double>(tile.chunks(problem));
    const double depth = chunks * tile.k, area = tile.m * tile.n;
    const double rows = tile.is_halo() ? tile.halo_room() / 9.0 : tile.m;
    const double loaded_rows = rows * (tile.is_direct() ? tile.parts_n : 1);
    const double loaded_columns = tile.n * (fragments ? tile.parts_m : 1);

    // What one workgroup asks of its compute unit.
    const double columns = tile.is_halo() ? (tile.n + loaded_columns) / 2 : tile.n;
    const double weight_bytes = tile.integers ? 1 : problem.weight_bits > 0 ? (problem.weight_bits + 0.5) / 8 : 2;
    const double ease = !tile.integers || fragments ? 1 : uses_matrix_units(tile.loop) ? 2 : 4;
    const double memory = (rows * 2 + columns * weight_bytes) * depth * rates.memory;
    const double w_reads = rates.w_reads + (problem.weight_bits > 0 ? kUnpackCycles : 0);
    const double loading = (problem.windowed ? rates.gather : 0) + (problem.scalar_loads ? kScalarLoadCycles : 0);
    const double products =
        area * rates.arithmetic + tile.m * tile.parts_n * rates.x_reads + tile.n * tile.parts_m * w_reads;
    const double work = depth * (products / ease + loaded_rows / 8 * loading);
    const double taps = problem.then ? static_cast<double>(problem.then->taps()) * outputs_per_input(*problem.then) : 0;
    const bool stores_in_bursts = tile.keeps_sums() && tile.staging == Staging::Rows && !problem.then;
    const int passes = stores_in_bursts ? 2 : tile.parts_k + 2;
    const double leaving = area * (passes * rates.result + taps * kTapCycles);

    // How long it takes when it has the unit to itself.
    const double quads = area / 4 / tile.threads;
    const double useful_prefetch = std::min<double>(tile.prefetch, fragments ? 1 + tile.prefetch / 2.0 : 2);
    const double ahead =
        (tile.is_halo() ? tile.prefetch : useful_prefetch) * (fragments ? tile.parts_k * 32.0 / tile.k : 1);
    const double cold = cold_share(problem);
    const double barriers = tile.is_direct() ? 0 : chunks * (3 - tile.stages);
    const double alone =
        (tile.is_halo() ? kHaloStartCycles : 0) + std::ceil(chunks / ahead) * (rates.trip + cold * rates.cold_trip) +
        ((stores_in_bursts ? ceil_div(tile.m, kBurstRows) : tile.bands) - 1) * rates.band + barriers * rates.barrier +
        quads * rates.quad + (work + leaving) * rates.alone * 128 / tile.threads;

    const double in_flight = fragments && !tile.is_direct()
                                 ? (loaded_rows * tile.row_units() + loaded_columns * tile.parts_k * tile.prefetch * 4 +
                                    tile.m * tile.parts_n * tile.parts_k * 4) *
                                       4
                                 : tile.prefetch * (loaded_rows + loaded_columns) * tile.row_units() * 4;
    const double registers = std::min(40 + (area * tile.parts_k + in_flight) / tile.threads, 255.0);
    double resident = std::clamp(std::floor(kRegistersPerUnit / (registers * tile.threads)), 1.0, 16.0);
    if (tile.is_halo()) {
        // Its long loop is given every register that the workgroups which fit in shared memory leave over.
        const int fitting = tile.room(device) / tile.shared_units(problem.then.has_value());
        resident = std::min<double>(resident, std::max({fitting, 256 / tile.threads, 1}));
    }
    const auto per_unit = static_cast<double>(ceil_div(tile.workgroups(problem), device.compute_units));
    const double joining = tile.splits > 1 ? kSplitCycles + quads * tile.splits * kSplitQuadCycles : 0;
    const bool is_ragged = tile.splits > 1 && tile.staging == Staging::Rows && fragments &&
                           problem.k % (int64_t{tile.k} * tile.splits) != 0;
    const double on_chip = (is_ragged ? kRaggedShare : 1) * overlapped(per_unit * (overlapped(memory, work) + leaving),
                                                                       std::ceil(per_unit / resident) * alone);
    const double streaming =
        cold * weight_count(problem) * weight_bytes / (kMemoryBytesPerCycle * device.compute_units);
    // These two overlap better than the others.
    return std::sqrt(overlapped(on_chip * on_chip, streaming * streaming)) + joining;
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
