#include "harness/runner.h"

#include <numeric>

#include "api/benchmark.h"
#include "api/cpu.h"
#include "core/parallel.h"
#include "gpu/devices.h"

namespace tessera::harness {

std::shared_ptr<Backend> Target::make_backend() const {
    return gpu == kCpu ? make_cpu_backend(threads) : make_vulkan_backend(open_device(gpu));
}

std::string Target::device_name() const { return gpu == kCpu ? "CPU" : open_device(gpu)->name(); }

Target reference_target(size_t jobs) {
    return {.threads = std::max(1, ncnn::get_cpu_count() / static_cast<int>(jobs))};
}

Runner::Runner(std::shared_ptr<const Model> model, const Blobs& inputs, const Target& target)
    : Runner(std::move(model), inputs, target.features, [target] { return target.make_backend(); }) {}

Runner::Runner(std::shared_ptr<const Model> model, const Blobs& inputs, const Features& features,
               Engine::BackendMaker make_backend)
    : engine_(std::move(model), features, std::move(make_backend)) {
    for (const auto& [blob, value] : inputs) {
        fed_.push_back(blob);
        inputs_.push_back(value);
    }
}

std::set<int> Runner::outputs() const {
    std::vector<int> blobs = reachable_outputs(model(), fed_);
    // Asking for outputs that are out of reach names the input that is missing.
    if (blobs.empty()) blobs = model().outputs();
    std::set<int> outputs;
    for (const int blob : blobs) {
        const LayerRecord* last = model().is_source(blob) ? nullptr : &model().record(model().producer(blob));
        if (last && type_name(*last) == "Noop" && last->inputs.size() > last->outputs.size())
            outputs.insert(last->inputs.begin(), last->inputs.end());
        else
            outputs.insert(blob);
    }
    return outputs;
}

std::shared_ptr<const Schedule> Runner::schedule(const std::set<int>& wanted) {
    std::vector<int> computed;
    std::ranges::set_difference(wanted, fed_, std::back_inserter(computed));
    return engine_.schedule(fed_, computed);
}

Blobs Runner::run(const std::set<int>& wanted) {
    const std::shared_ptr<const Schedule> steps = schedule(wanted);
    const std::vector<Tensor> slots = engine_.run(*steps, inputs_, Tensor::allocate);
    Blobs results;
    for (size_t i = 0; i < fed_.size(); i++)
        if (wanted.contains(fed_[i])) results[fed_[i]] = inputs_[i];
    for (size_t i = 0; i < steps->wanted.size(); i++) results[steps->wanted[i]] = slots[fed_.size() + i];
    return results;
}

std::vector<SegmentReport> Runner::report(const std::set<int>& wanted, int repeats) {
    return engine_.report(*schedule(wanted), inputs_, repeats);
}

std::vector<std::string> prepare_in_parallel(size_t count, const std::function<void(size_t)>& prepare) {
    std::vector<std::string> failures(count);
    run_in_parallel(count, [&](size_t i) {
        try {
            prepare(i);
        } catch (const std::exception& error) {
            failures[i] = error.what();
        }
    });
    return failures;
}

Timing Timing::of(std::vector<double> times) {
    std::ranges::sort(times);
    return {times.front(), (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2,
            std::reduce(times.begin(), times.end()) / static_cast<double>(times.size()), times.back()};
}

std::vector<double> call_times(int loops, const std::function<void()>& call) {
    const auto timed = [&] {
        const double start = ncnn::get_current_time();
        call();
        return ncnn::get_current_time() - start;
    };
    // A device that has been idle takes a while to raise its clock.
    constexpr double kIdleMilliseconds = 100, kColdMilliseconds = 250, kWarmMilliseconds = 10;
    thread_local double last_end = -INFINITY;
    call();
    const double warm_up =
        ncnn::get_current_time() - last_end > kIdleMilliseconds ? kColdMilliseconds : kWarmMilliseconds;
    for (double spent = 0; spent < warm_up;) spent += timed();

    std::vector<double> times(loops);
    std::ranges::generate(times, timed);
    last_end = ncnn::get_current_time();
    return times;
}

}  // namespace tessera::harness
