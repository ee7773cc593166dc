#pragma once

#include <set>

#include "harness/workload.h"
#include "runtime/engine.h"

namespace tessera::harness {

/// Where and how models run.
struct Target {
    static constexpr int kCpu = -1;

    int gpu = kCpu;
    int threads = 1;
    Features features;

    /// Throws if there is no such GPU.
    std::shared_ptr<Backend> make_backend() const;
    std::string device_name() const;
    /// The relative error that a sound run stays under.
    double tolerance() const { return gpu != kCpu && features.fp16_storage ? 1e-2 : 1e-4; }
};

/// The CPU, with its share of the cores when `jobs` models run at once.
Target reference_target(size_t jobs);

/// A model and its inputs on a target. Unlike an Extractor it computes just what is asked for.
class Runner {
public:
    Runner(std::shared_ptr<const Model> model, const Blobs& inputs, const Target& target);
    Runner(std::shared_ptr<const Model> model, const Blobs& inputs, const Features& features,
           Engine::BackendMaker make_backend);

    const Model& model() const { return engine_.model(); }
    /// Those that the inputs reach. Some graphs join their heads with a last Noop, which drops all but the first; the
    /// heads are the outputs then.
    std::set<int> outputs() const;

    Blobs run(const std::set<int>& wanted);
    /// With times, if `repeats` is positive.
    std::vector<SegmentReport> report(const std::set<int>& wanted, int repeats);

private:
    std::shared_ptr<const Schedule> schedule(const std::set<int>& wanted);

    Engine engine_;
    std::vector<int> fed_;
    std::vector<Tensor> inputs_;
};

/// Calls `prepare(i)` for every workload, on all cores. Returns each one's error message, empty where there is none.
std::vector<std::string> prepare_in_parallel(size_t count, const std::function<void(size_t)>& prepare);

struct Timing {
    double min, median, mean, max;  ///< milliseconds

    static Timing of(std::vector<double> times);
};

/// Times `loops` calls, after a warm-up that lets caches fill and clocks rise.
std::vector<double> call_times(int loops, const std::function<void()>& call);
inline Timing time_calls(int loops, const std::function<void()>& call) { return Timing::of(call_times(loops, call)); }

}  // namespace tessera::harness
