// Measures what the API and the runtime add to a run, and how time and memory grow with a model and its input.
//
// usage: host_costs [cpu]

#include "api/benchmark.h"
#include "api/internal/guard.h"
#include "api/internal/net_state.h"
#include "residual_net.h"

namespace tessera {
namespace {

/// ResNet-152 has this many.
constexpr int kBlocks = 50;

/// Its programs allocate their outputs, and compute nothing.
class IdleBackend final : public Backend {
    struct IdleProgram final : Program {
        std::vector<Tensor> run(std::span<const Tensor> /*inputs*/, const OutputAllocator& allocate) override {
            return {allocate(0, shape)};
        }
        ProgramReport describe() override { return {}; }
        ProgramReport profile(std::span<const Tensor> /*inputs*/, int /*repeats*/) override { return {}; }

        Dims shape;
    };

public:
    std::unique_ptr<Program> compile(Graph graph) override {
        auto program = std::make_unique<IdleProgram>();
        program->shape = graph[graph.outputs[0]].shape;
        return program;
    }
};

/// The median over `samples` of the mean over `repeats` calls.
double microseconds(int samples, int repeats, const std::function<void()>& action) {
    std::vector<double> times;
    for (int sample = 0; sample < samples; sample++) {
        const double start = ncnn::get_current_time();
        for (int i = 0; i < repeats; i++) action();
        times.push_back((ncnn::get_current_time() - start) * 1000 / repeats);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

void measure_overhead() {
    ncnn::Net net;
    net.state().make_backend = [] { return std::make_shared<IdleBackend>(); };
    load_residual_net(net, kBlocks);
    const ncnn::Mat picture = random_picture(1024, 8);
    printf("%zu layers, with a back end that does nothing\n", net.layers().size());
    printf("  a repeated shape  %8.2f us\n", microseconds(101, 100, [&] { infer(net, picture); }));
    int w = 0;
    printf("  a new shape       %8.2f us\n",
           microseconds(1001, 1, [&] { infer(net, ncnn::Mat(++w, 8, 3, picture.data)); }));
}

void measure_growth(bool on_gpu, int blocks, int side) {
    const ncnn::Mat picture = random_picture(side, side);
    std::optional<ncnn::Net> net;
    const auto load_and_run = [&] {
        net.emplace().opt.use_vulkan_compute = on_gpu;
        load_residual_net(*net, blocks);
        infer(*net, picture);
    };
    load_and_run();  // compiles the shaders
    const double first = microseconds(1, 1, load_and_run);
    const double again = microseconds(3, 1, [&] { infer(*net, picture); });
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input(0, picture);
    const ProgramReport plan = extractor.state().session().report({}, 0)[0].program;
    printf("%6d %4dx%-4d %15.1f %9.2f %9.1f %11.1f\n", blocks, side, side, first / 1000, again / 1000,
           static_cast<double>(plan.arena_bytes) / 1e6, static_cast<double>(plan.weight_bytes) / 1e6);
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
    using namespace tessera;
    const int status = guarded([&] {
        require(argc == 1 || (argc == 2 && std::string_view(argv[1]) == "cpu"), "usage: host_costs [cpu]");
        measure_overhead();
        printf("blocks   picture  load + run, ms   run, ms arena, MB weights, MB\n");
        for (const auto& [blocks, side] : {std::pair(kBlocks, 224), {10 * kBlocks, 224}, {kBlocks, 708}})
            measure_growth(argc == 1, blocks, side);
    });
    return status == 0 ? 0 : 1;
}
