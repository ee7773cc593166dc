#include "runtime/vulkan/tuner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "core/parallel.h"
#include "core/sample.h"

namespace tessera {
namespace {

constexpr int kRepeats = 7;
/// Tiles whose estimate is over this many times the default's are not tried.
constexpr double kSpread = 2;

/// The tiles to try for each problem: the default, the next best by the estimate, and a sample of the rest in case the
/// estimate is wrong for this device.
class Candidates {
public:
    Candidates(const Capabilities& device, std::optional<Loop> loop, int count)
        : usual_(device, loop), thorough_(device, loop, true), count_(count) {}

    /// With the default's estimate, so that every round joins the same nodes.
    Tiling at(const MatmulProblem& problem, size_t round) {
        const std::scoped_lock lock(mutex_);
        auto [entry, is_new] = tiles_.try_emplace(problem);
        if (is_new) entry->second = list(problem);
        const std::vector<Tile>& tiles = entry->second;
        return {tiles.empty() ? Tile{} : tiles[round % tiles.size()], {}, usual_.choose(problem).cycles};
    }

private:
    std::vector<Tile> list(const MatmulProblem& problem) const {
        const std::vector<Tiling> usual = usual_.ranked(problem);
        if (usual.empty()) return {};
        std::vector<Tiling> ranked = thorough_.ranked(problem);
        std::erase_if(ranked,
                      [&](const Tiling& t) { return t.tile == usual[0].tile || t.cycles > kSpread * usual[0].cycles; });
        const auto sampled = ranked.begin() + std::min<ptrdiff_t>(count_ / 2, std::ssize(ranked));
        std::shuffle(sampled, ranked.end(), std::minstd_rand(problem.m + problem.n + problem.k));
        std::vector<Tile> tiles{usual[0].tile};
        for (const Tiling& tiling : ranked) tiles.push_back(tiling.tile);
        return tiles;
    }

    TileChooser usual_, thorough_;
    int count_;
    std::mutex mutex_;
    std::map<MatmulProblem, std::vector<Tile>> tiles_;
};

class TuningProgram final : public Program {
public:
    TuningProgram(std::unique_ptr<Program> program, std::function<void(std::span<const Tensor>)> tune)
        : program_(std::move(program)), tune_(std::move(tune)) {}

    std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) override {
        std::vector<Tensor> outputs = program_->run(inputs, allocate);
        tune_(inputs);
        return outputs;
    }
    ProgramReport describe() override { return program_->describe(); }
    ProgramReport profile(std::span<const Tensor> inputs, int repeats) override {
        return program_->profile(inputs, repeats);
    }

private:
    std::unique_ptr<Program> program_;
    std::function<void(std::span<const Tensor>)> tune_;
};

class TuningBackend final : public Backend {
public:
    TuningBackend(std::shared_ptr<Device> device, Tuning tuning, std::function<void(std::span<const TileTime>)> report)
        : backend_(std::move(device)), tuning_(std::move(tuning)), report_(std::move(report)) {}

    std::unique_ptr<Program> compile(Graph graph) override {
        return std::make_unique<TuningProgram>(backend_.compile(graph), [this, graph](std::span<const Tensor> inputs) {
            report_(time_tiles(backend_, graph, inputs, tuning_));
        });
    }

private:
    VulkanBackend backend_;
    Tuning tuning_;
    std::function<void(std::span<const TileTime>)> report_;
};

}  // namespace

std::vector<TileTime> time_tiles(VulkanBackend& backend, const Graph& graph, std::span<const Tensor> inputs,
                                 const Tuning& tuning) {
    Candidates candidates(backend.capabilities(), backend.forced_loop(), tuning.candidates);
    std::vector<TileTime> times;
    std::vector<Tensor> expected;
    const auto measure = [&](Context& context, const Executable& executable) {
        context.run(executable, inputs);
        const std::vector<Tensor> outputs = context.take_outputs(executable.plan, allocate_dense);
        if (expected.empty()) expected = outputs;
        for (size_t i = 0; i < outputs.size(); i++) {
            constexpr double kMoreThanRounding = 0.05;
            const double error = relative_error(outputs[i], expected[i]);
            require(error < kMoreThanRounding, "a tile changes the results by ", error);
        }
        return context.time_steps(executable, kRepeats, tuning.burst);
    };

    // Everything is compiled first, since a GPU that waits for the compiler lowers its clock.
    std::vector<std::shared_ptr<const PlannedGraph>> plans(tuning.candidates);
    const std::shared_ptr<const Graph> prepared = backend.prepare(graph);
    std::atomic<int> done = 0;
    run_in_parallel(plans.size(), [&](size_t round) {
        plans[round] = backend.plan(prepared, [&](PlanOptions& options) {
            options.tile_override = [&](const MatmulProblem& problem) { return candidates.at(problem, round); };
        });
        if (tuning.progress) tuning.progress(++done);
    });
    Context context(backend.device());
    // The clock may go on rising for a second, so every plan is timed early and late.
    std::vector<std::vector<double>> early;
    for (const auto& planned : plans) early.push_back(measure(context, planned->executable));
    for (size_t round = plans.size(); round-- > 0;) {
        const std::vector<double> late = measure(context, plans[round]->executable);
        std::ranges::transform(early[round], late, early[round].begin(), std::ranges::min);
    }
    for (size_t round = 0; round < plans.size(); round++) {
        const std::vector<double>& microseconds = early[round];
        const auto& planned = plans[round];
        const std::vector<Step>& steps = planned->executable.plan.steps;
        for (size_t i = 0; i < steps.size(); i++) {
            if (const auto& problem = steps[i].problem) times.push_back({*problem, steps[i].tile, microseconds[i]});
        }
    }
    return times;
}

std::vector<TileTime> winners(std::span<const TileTime> times) {
    struct Mean {
        Tile tile;
        double sum = 0;
        int count = 0;
    };
    std::map<MatmulProblem, std::vector<Mean>> means;
    for (const TileTime& time : times) {
        std::vector<Mean>& list = means[time.problem];
        auto mean = std::ranges::find(list, time.tile, &Mean::tile);
        if (mean == list.end()) mean = list.insert(mean, {time.tile});
        mean->sum += time.microseconds;
        mean->count++;
    }
    std::vector<TileTime> result;
    for (const auto& [problem, list] : means) {
        constexpr double kClearGain = 0.98;
        const auto time = [](const Mean& mean) { return mean.sum / mean.count; };
        const Mean& fastest = *std::ranges::min_element(list, {}, time);
        const Mean& best = time(fastest) < kClearGain * time(list[0]) ? fastest : list[0];
        result.push_back({problem, best.tile, time(best)});
    }
    return result;
}

std::unique_ptr<Backend> make_tuning_backend(std::shared_ptr<Device> device, Tuning tuning,
                                             std::function<void(std::span<const TileTime>)> report) {
    return std::make_unique<TuningBackend>(std::move(device), std::move(tuning), std::move(report));
}

}  // namespace tessera
