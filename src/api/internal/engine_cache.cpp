#include "api/internal/engine_cache.h"

#include "api/gpu_access.h"
#include "core/log.h"

namespace tessera {
namespace {

Engine::BackendMaker backend_maker(const ncnn::Option& opt) {
    if (const ncnn::VulkanDevice* gpu = chosen_gpu(opt)) return [gpu] { return make_vulkan_backend(device_of(*gpu)); };
    return [threads = opt.num_threads] { return make_cpu_backend(threads); };
}

}  // namespace

const ncnn::VulkanDevice* chosen_gpu(const ncnn::Option& opt) {
    const int count = opt.use_vulkan_compute ? ncnn::get_gpu_count() : 0;
    if (count == 0) return nullptr;
    const int index = opt.vulkan_device_index < 0 ? ncnn::get_default_gpu_index() : opt.vulkan_device_index;
    require(index < count, "expected a GPU index from 0 to ", count - 1, ", found ", index);
    const ncnn::VulkanDevice* gpu = ncnn::get_gpu_device(index);
    if (!gpu) log_message("GPU ", index, " cannot be opened, so the model runs on the CPU");
    return gpu;
}

EngineCache::Settings EngineCache::settings_of(const ncnn::Option& opt) {
    const Features features{.fp16_storage = stores_halves(opt),
                            .fp16_arithmetic = opt.use_fp16_arithmetic,
                            .cooperative_matrix = opt.use_cooperative_matrix,
                            .subgroup_ops = opt.use_subgroup_ops,
                            .winograd = opt.use_winograd_convolution,
                            .bf16_storage = opt.use_bf16_storage || opt.use_bf16_packed};
    if (opt.use_vulkan_compute) return {.features = features, .on_gpu = true, .gpu_index = opt.vulkan_device_index};
    return {.features = features, .threads = opt.num_threads};
}

std::shared_ptr<Engine> EngineCache::engine(const ncnn::Option& opt) {
    const Settings wanted = settings_of(opt);
    const std::scoped_lock lock(mutex_);
    if (!engine_ || wanted != settings_) {
        engine_ = std::make_shared<Engine>(model_, wanted.features, make_backend_ ? make_backend_ : backend_maker(opt));
        settings_ = wanted;
    }
    return engine_;
}

}  // namespace tessera
