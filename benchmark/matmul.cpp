// Times products, convolutions and deconvolutions on each main loop, on the device and against the floor.

#include <CLI/CLI.hpp>
#include <deque>

#include "core/parallel.h"
#include "core/sample.h"
#include "gpu/devices.h"
#include "graph/builder.h"
#include "harness/ceilings.h"
#include "harness/tile_table.h"

namespace tessera::harness {
namespace {

constexpr int kRepeats = 9;

struct Case {
    std::string name;
    int64_t height, width, inputs, outputs;
    int window = 1, stride = 1;
    bool transposed = false;

    Dims input_shape() const { return {1, inputs, height, width}; }

    double flops() const {
        return 2.0 * static_cast<double>(height * width * inputs * outputs * window * window) /
               (transposed ? 1 : stride * stride);
    }
    /// How many runs, with barriers between them, share a pair of timestamps.
    int burst() const { return flops() > 1e11 ? 2 : 10; }

    /// Resizing to the same size puts the operand and the result in device memory, as they are inside a model.
    Graph graph() const {
        Builder builder;
        builder.set_origin({name, {}});
        const Value x = builder.resize(builder.input(input_shape()), {}, height, width);
        const float bound = std::sqrt(3 / static_cast<float>(inputs * window * window));
        const Value weights = builder.constant(random_tensor({outputs, inputs, window, window}, 1, -bound, bound));
        const op::Window axis{window, stride, 1, (window - 1) / 2};
        const auto scaled = [&](int64_t extent) { return transposed ? extent * stride : ceil_div(extent, stride); };
        const Value y = builder.convolution(x, weights, {{axis, axis}, 1, transposed}, {scaled(height), scaled(width)});
        constexpr int kRowsPerChecked = 7;
        const Value some = builder.slice(y, 2, 0, ceil_div(y.shape[2], kRowsPerChecked), kRowsPerChecked);
        return builder.finish(std::array{builder.resize(some, {}, some.shape[2], some.shape[3])});
    }
};

std::vector<Case> all_cases() {
    constexpr int64_t kProducts[][3] = {{3136, 256, 64},  {784, 128, 1152},  {196, 256, 2304},  {49, 512, 4608},
                                        {145, 3072, 768}, {128, 4096, 4096}, {512, 4096, 4096}, {4096, 4096, 4096},
                                        {1, 4096, 4096},  {1000, 1000, 1000}};
    std::vector<Case> cases;
    for (const auto& [m, n, k] : kProducts) cases.push_back({text(m, "x", n, "x", k), m, 1, k, n});
    cases.insert(cases.end(), {{"conv7s2_224_3to64", 224, 224, 3, 64, 7, 2},
                               {"conv3_56_64", 56, 56, 64, 64, 3},
                               {"conv3_14_256", 14, 14, 256, 256, 3},
                               {"conv3_256_128", 256, 256, 128, 128, 3},
                               {"deconv4s2_128_64", 128, 128, 64, 64, 4, 2, true}});
    return cases;
}

/// One case on one loop.
struct Trial {
    Trial(const Case& which, const std::shared_ptr<Device>& device, std::optional<Loop> loop)
        : subject(which), backend(device, {loop}) {}

    const Case& subject;
    VulkanBackend backend;
    std::shared_ptr<const PlannedGraph> planned;
};

Record measure(Trial& trial, const Tensor& input, const Tensor& expected, const Ceilings& ceilings) {
    const Executable& executable = trial.planned->executable;
    Context context(trial.backend.device());
    context.run(executable, {&input, 1});
    const double error = relative_error(context.take_outputs(executable.plan, allocate_dense)[0], expected);
    require(error < 2e-3, trial.subject.name, " differs from the CPU's result by ", error);

    const std::vector<double> times = context.time_steps(executable, kRepeats, trial.subject.burst());
    double microseconds = 0, floor = 0;
    std::string tile;
    for (size_t i = 0; i < times.size(); i++) {
        const Step& step = executable.plan.steps[i];
        if (!(*trial.planned->graph)[step.node].is<op::Convolution>()) continue;
        microseconds += times[i];
        floor += std::max({step.flops / ceilings.teraflops / 1e6, step.bytes / ceilings.gigabytes_per_second / 1e3,
                           ceilings.step_microseconds});
        if (step.problem) tile += text(tile.empty() ? "" : " + ", step.tile);
    }
    return {{"case", trial.subject.name},
            {"loop", std::string(trial.backend.forced_loop() ? name_of(*trial.backend.forced_loop()) : "default")},
            {"us", microseconds},
            {"floor_us", floor},
            {"tflops", trial.subject.flops() / microseconds / 1e6},
            {"error", error},
            {"tile", tile}};
}

void run(const std::vector<Case>& cases, int gpu, bool every_loop, int survey, bool json) {
    const std::shared_ptr<Device> device = open_device(gpu);
    std::deque<Trial> trials;
    for (const Case& subject : cases) {
        trials.emplace_back(subject, device, std::nullopt);
        for (const Loop loop : kForcibleLoops) {
            if (every_loop && can_run(loop, device->capabilities())) trials.emplace_back(subject, device, loop);
        }
    }
    std::vector<Tensor> inputs(cases.size()), expected(cases.size());
    run_in_parallel(cases.size(), [&](size_t i) {
        inputs[i] = random_tensor(cases[i].input_shape(), 2);
        if (survey == 0)
            expected[i] = make_cpu_backend(4)->compile(cases[i].graph())->run({&inputs[i], 1}, allocate_dense)[0];
    });
    run_in_parallel(trials.size(), [&](size_t i) {
        trials[i].planned = trials[i].backend.plan(trials[i].backend.prepare(trials[i].subject.graph()));
    });

    const Ceilings ceilings = survey == 0 ? measure_ceilings({.gpu = gpu}) : Ceilings{};
    Table table{"times"};
    for (Trial& trial : trials) {
        const size_t i = &trial.subject - cases.data();
        if (survey == 0) {
            table.rows.push_back(measure(trial, inputs[i], expected[i], ceilings));
        } else {
            add_tile_rows(time_tiles(trial.backend, cases[i].graph(), {&inputs[i], 1}, {survey, cases[i].burst()}),
                          table);
        }
    }
    const Report report{{{"device", device->name()}}, {table}};
    std::puts((json ? report.to_json() : report.to_text()).c_str());
}

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) try {
    using namespace tessera::harness;
    CLI::App app("Times the matrix multiply on the device, and checks it against the CPU.", "bench_matmul");
    int gpu = 0, survey = 0;
    bool default_only = false, json = false;
    std::vector<std::string> only;
    app.add_option("--gpu", gpu, "The device's number in `tessera info`");
    app.add_option("--only", only, "The cases to run, such as 196x256x2304")->delimiter(',');
    app.add_flag("--default", default_only, "Force no loop");
    app.add_option("--survey", survey, "List the times of this many tiles for each case")->check(CLI::PositiveNumber);
    app.add_flag("--json", json, "Print JSON");
    CLI11_PARSE(app, argc, argv);

    std::vector<Case> cases = all_cases();
    std::erase_if(cases, [&](const Case& c) { return !only.empty() && std::ranges::count(only, c.name) == 0; });
    tessera::require(!cases.empty(), "there is no such case");
    run(cases, gpu, !default_only, survey, json);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_matmul: %s\n", error.what());
    return 1;
}
