// Times models by the Mat route and by the VkMat route, and checks that the two agree.

#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"
#include "core/sample.h"
#include "harness/report.h"
#include "harness/runner.h"

namespace tessera::harness {
namespace {

void check(int status) { require(status == 0, ncnn::get_last_error()); }

class Routes {
public:
    explicit Routes(const Workload& workload) {
        net_.opt.use_vulkan_compute = true;
        net_.opt.use_packing_layout = false;
        check(net_.load_param_mem(workload.param_text.c_str()));
        workload.read_weights([&](WeightReader& weights) { net_.state().load_weights(weights); });
        for (const auto& [blob, values] : workload.make_inputs(*workload.parse())) inputs_[blob] = mat_of(values);
    }

    Record measure(const std::string& name) {
        const std::vector<ncnn::Mat> expected = run(inputs_), found = with_transfers();
        double error = 0;
        for (size_t i = 0; i < found.size(); i++)
            error = std::max(error, relative_error(tensor_of(found[i]), tensor_of(expected[i])));

        const Inputs<ncnn::VkMat> resident = upload();
        const int loops = net_.vulkan_device()->info.type() == kSoftware ? 3 : 200;
        const double mats = time_calls(loops, [&] { run(inputs_); }).median;
        const double vkmats = time_calls(loops, [&] {
                                  run(resident, commands_);
                                  check(commands_.submit_and_wait());
                              }).median;
        const double transferred = time_calls(loops, [&] { with_transfers(); }).median;
        return {{"model", name},
                {"mat_ms", mats},
                {"vkmat_ms", vkmats},
                {"with_transfers_ms", transferred},
                {"difference", error}};
    }

private:
    static constexpr int kSoftware = 3;
    template <class AnyMat>
    using Inputs = std::map<int, AnyMat>;

    template <class AnyMat, class... Commands>
    std::vector<AnyMat> run(const Inputs<AnyMat>& inputs, Commands&... commands) const {
        ncnn::Extractor extractor = net_.create_extractor();
        for (const auto& [blob, value] : inputs) check(extractor.input(blob, value));
        std::vector<AnyMat> outputs;
        for (const int blob : net_.output_indexes())
            check(extractor.extract(blob, outputs.emplace_back(), commands...));
        return outputs;
    }

    Inputs<ncnn::VkMat> upload() {
        Inputs<ncnn::VkMat> resident;
        for (const auto& [blob, value] : inputs_) commands_.record_upload(value, resident[blob], net_.opt);
        return resident;
    }

    std::vector<ncnn::Mat> with_transfers() {
        const std::vector<ncnn::VkMat> resident = run(upload(), commands_);
        std::vector<ncnn::Mat> outputs(resident.size());
        for (size_t i = 0; i < outputs.size(); i++) commands_.record_download(resident[i], outputs[i], net_.opt);
        check(commands_.submit_and_wait());
        return outputs;
    }

    ncnn::Net net_;
    ncnn::VkCompute commands_{ncnn::get_gpu_device()};
    Inputs<ncnn::Mat> inputs_;
};

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) try {
    using namespace tessera::harness;
    tessera::require(argc < 2 || argv[1][0] != '-', "usage: bench_vkmat [NETWORK | MODEL.param | FOLDER]...");
    tessera::require(ncnn::get_gpu_device() != nullptr, "there is no GPU");
    Report report{{{"device", std::string(ncnn::get_gpu_info().device_name())}}, {{"routes"}}};
    for (const Workload& workload : find_workloads({{argv + 1, argv + argc}}))
        report.tables[0].rows.push_back(Routes(workload).measure(workload.name));
    std::fputs(report.to_text().c_str(), stdout);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_vkmat: %s\n", error.what());
    return 1;
}
