// Runs the default GPU hard, and fails if a result changes or memory grows.
//
// usage: soak [INFERENCES]

#include <future>
#include <random>

#include "api/benchmark.h"
#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "format/params.h"
#include "gpu/devices.h"
#include "process_memory.h"
#include "residual_net.h"

namespace tessera {
namespace {

constexpr int kThreads = 8, kShapes = 500, kRounds = 10, kLoads = 200, kReplays = 1000, kBlocks = 2;

struct Case {
    ncnn::Mat picture;
    std::vector<float> expected;
};

struct MemoryUse {
    double host = resident_megabytes();
    double device = static_cast<double>(open_device()->counters().bytes_in_use) / (1 << 20);
};

std::vector<float> values(const ncnn::Mat& mat) {
    const Tensor dense = tensor_of(mat).dense();
    return {dense.data.get(), dense.data.get() + dense.size()};
}

bool has_right_bits(const ncnn::Net& net, const Case& run) {
    const std::vector<float> actual = values(infer(net, run.picture));
    return actual.size() == run.expected.size() &&
           memcmp(actual.data(), run.expected.data(), actual.size() * sizeof(float)) == 0;
}

void load_on_gpu(ncnn::Net& net) {
    net.opt.use_vulkan_compute = true;
    load_residual_net(net, kBlocks);
    require(net.opt.use_vulkan_compute, "there is no GPU");
}

/// The GPU's results from one thread, which must be near the CPU's.
std::vector<Case> make_cases(const ncnn::Net& net) {
    ncnn::Net on_cpu;
    on_cpu.opt.num_threads = 1;
    load_residual_net(on_cpu, kBlocks);
    std::vector<Case> cases;
    double worst = 0;
    for (int i = 0; i < kShapes; i++) {
        const ncnn::Mat picture = random_picture(16 + i % 50, 16 + 3 * (i / 50), i);
        const Case& added = cases.emplace_back(Case{picture, values(infer(net, picture))});
        const std::vector<float> exact = values(infer(on_cpu, picture));
        double error = 0, size = 0;
        for (size_t k = 0; k < exact.size(); k++) {
            error += std::pow(added.expected.at(k) - exact[k], 2);
            size += std::pow(exact[k], 2);
        }
        require(std::sqrt(error / size) < 1e-2, "shape ", i, " is wrong on the GPU");
        worst = std::max(worst, std::sqrt(error / size));
    }
    printf("%d shapes: the worst relative error against the CPU is %.1e\n", kShapes, worst);
    return cases;
}

/// Calls `round` several times. The first half may fill caches and pools, and the second half must add nothing.
void soak(const std::string& title, const std::function<int(int round)>& count_wrong) {
    constexpr double kHostNoise = 4, kDeviceNoise = 0.25;  // megabytes
    const double start = ncnn::get_current_time();
    MemoryUse warm;
    int wrong = 0;
    for (int round = 0; round < kRounds; round++) {
        if (round == kRounds / 2) warm = {};
        wrong += count_wrong(round);
    }
    const MemoryUse end;
    printf("%s: %d wrong, %.1f s; over the second half, host memory %.1f to %.1f MB, device memory %.2f to %.2f MB\n",
           title.c_str(), wrong, (ncnn::get_current_time() - start) / 1000, warm.host, end.host, warm.device,
           end.device);
    require(wrong == 0, "results changed");
    require(end.host < warm.host + kHostNoise && end.device < warm.device + kDeviceNoise, "memory grew");
}

void run(int inferences) {
    ncnn::Net net;
    load_on_gpu(net);
    printf("%s\n", open_device()->name().c_str());
    const std::vector<Case> cases = make_cases(net);

    const int share = ceil_div(inferences, kThreads * kRounds);
    soak(text(share * kThreads * kRounds, " inferences on ", kThreads, " threads"), [&](int round) {
        const auto work = [&](unsigned seed) {
            std::mt19937 random(seed);
            int wrong = 0;
            for (int i = 0; i < share; i++) wrong += !has_right_bits(net, cases[random() % cases.size()]);
            return wrong;
        };
        std::vector<std::future<int>> threads;
        for (int i = 0; i < kThreads; i++)
            threads.push_back(std::async(std::launch::async, work, round * kThreads + i));
        int wrong = 0;
        for (std::future<int>& thread : threads) wrong += thread.get();
        return wrong;
    });
    soak(text(kLoads, " loads and unloads"), [&](int /*round*/) {
        int wrong = 0;
        for (int i = 0; i < kLoads / kRounds; i++) {
            ncnn::Net fresh;
            load_on_gpu(fresh);
            // Two Nets round alike only if they began with the same shape.
            wrong += !has_right_bits(fresh, cases[0]);
        }
        return wrong;
    });
    soak(text(kReplays, " replays"), [&](int /*round*/) {
        int wrong = 0;
        for (int i = 0; i < kReplays / kRounds; i++) wrong += !has_right_bits(net, cases.back());
        return wrong;
    });
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
    const int status = tessera::guarded([&] {
        const auto inferences = argc == 1 ? 200'000 : tessera::parse_whole<int>(argv[1]);
        tessera::require(argc <= 2 && inferences > 0, "usage: soak [INFERENCES]");
        tessera::run(*inferences);
    });
    return status == 0 ? 0 : 1;
}
