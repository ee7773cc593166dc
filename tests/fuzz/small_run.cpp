#include "fuzz/small_run.h"

#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"
#include "kernel/known_devices.h"
#include "layer/vulkan/kernels.h"
#include "memory/faulty_heap.h"

namespace tessera::test {
namespace {

constexpr int64_t kMostValues = 1 << 14;

class PlanningBackend final : public Backend {
public:
    std::unique_ptr<Program> compile(Graph graph) override {
        int64_t values = 0;
        for (const Node& node : graph.nodes) values += volume(node.shape);
        require(values <= kMostValues, "too much work");
        for (const Capabilities& gpu : {Capabilities{}, h100()}) {
            const TileChooser tiles(gpu, std::nullopt);
            const PlanOptions options{.tiles = &tiles};
            Graph prepared = graph;
            prepare_for_vulkan(prepared, options);
            make_plan(prepared, gpu, kVulkanKernels, options);
        }
        return cpu_->compile(std::move(graph));
    }

private:
    std::unique_ptr<Backend> cpu_ = make_cpu_backend(1);
};

/// An Input layer's parameters are its width, height, channels and depth, and here also a batch.
ncnn::Mat input_for(const Params& params) {
    Dims shape{std::clamp(params.get_int(12), 1, 3)};
    for (const int id : {2, 11, 1, 0}) {
        if (params.get_int(id) > 0) shape.push_back(params.get_int(id));
    }
    if (shape.size() == 1) shape = {1, 4, 5, 6};
    return mat_of(FewWeights().raw(shape, WeightReader::Role::Matrix));
}

}  // namespace

Tensor FewWeights::raw(const Dims& shape, Role role) {
    check_shape(shape);
    count_ += volume(shape);
    require(count_ <= kMostValues, "too many weights");
    return random_.raw(shape, role);
}

SmallRun::SmallRun() {
    largest_allocation = 1 << 20;
    ncnn::set_log_callback([](const char*, void*) {});
    net.state().make_backend = [] { return std::make_shared<PlanningBackend>(); };
}

SmallRun::~SmallRun() {
    ncnn::set_log_callback(nullptr);
    largest_allocation = SIZE_MAX;
}

bool SmallRun::succeeded(int status) {
    const std::string_view message = ncnn::get_last_error();
    for (const std::string_view sign : {"vector::", "basic_string", "std::", "cannot create", "bad "}) {
        if (status != 0 && message.starts_with(sign)) {
            fprintf(stderr, "not a proper refusal: %s\n", ncnn::get_last_error());
            abort();
        }
    }
    return status == 0;
}

bool SmallRun::load_made_up_weights() {
    FewWeights weights;
    return succeeded(guarded([&] { net.state().load_weights(weights); }));
}

bool SmallRun::run() {
    ncnn::Extractor extractor = net.create_extractor();
    const Model& model = *net.state().graph.model;
    for (const int blob : net.input_indexes())
        guarded([&] { extractor.input(blob, input_for(model.record(model.producer(blob)).params)); });
    bool all = true;
    ncnn::Mat result;
    for (const int blob : net.output_indexes()) all &= succeeded(extractor.extract(blob, result));
    return all;
}

}  // namespace tessera::test
