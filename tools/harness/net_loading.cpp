#include "harness/net_loading.h"

#include "api/internal/net_state.h"

namespace tessera::harness {

void succeed(int status) {
    if (status != 0) fail(ncnn::get_last_error());
}

void load(ncnn::Net& net, const Workload& workload, const Target& target) {
    ncnn::Option& opt = net.opt;
    opt.use_vulkan_compute = target.gpu != Target::kCpu;
    opt.vulkan_device_index = target.gpu;
    opt.num_threads = target.threads;
    opt.use_fp16_storage = opt.use_fp16_packed = target.features.fp16_storage;
    opt.use_fp16_arithmetic = target.features.fp16_arithmetic;
    opt.use_cooperative_matrix = target.features.cooperative_matrix;
    opt.use_subgroup_ops = target.features.subgroup_ops;
    opt.use_winograd_convolution = target.features.winograd;
    succeed(net.load_param_mem(workload.param_text.c_str()));
    workload.read_weights([&](WeightReader& weights) { net.state().load_weights(weights); });
}

}  // namespace tessera::harness
