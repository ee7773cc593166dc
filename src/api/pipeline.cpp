#include "api/pipeline.h"

#include "api/gpu_access.h"
#include "api/internal/guard.h"
#include "api/internal/pipeline_state.h"
#include "gpu/compiler.h"
#include "gpu/spirv.h"

namespace ncnn {
namespace {

using tessera::require;
using tessera::text;
using tessera::WorkgroupSize;

WorkgroupSize largest_size(const GpuInfo& gpu) {
    return {gpu.max_workgroup_size_x(), gpu.max_workgroup_size_y(), gpu.max_workgroup_size_z()};
}

bool fits(const WorkgroupSize& size, const GpuInfo& gpu) {
    const auto is_within = [](uint32_t extent, uint32_t largest) { return extent >= 1 && extent <= largest; };
    return std::ranges::equal(size, largest_size(gpu), is_within) &&
           uint64_t{size[0]} * size[1] * size[2] <= gpu.max_workgroup_invocations();
}

/// Where the GPU lacks fp16 storage, packed halves take its place, since they lie in memory in the same way.
std::string dialect_preamble(const Option& opt, const GpuInfo& gpu) {
    std::string preamble;
    const auto define = [&](const char* name, uint32_t value) {
        if (value != 0) preamble += text("#define ", name, " ", value, "\n");
    };
    const bool fp16_storage = opt.use_fp16_storage && gpu.support_fp16_storage();
    const bool int8_storage = opt.use_int8_storage && gpu.support_int8_storage();
    define("NCNN_fp16_storage", fp16_storage);
    define("NCNN_fp16_packed", !fp16_storage && tessera::stores_halves(opt));
    define("NCNN_fp16_uniform", opt.use_fp16_uniform && gpu.support_fp16_uniform());
    define("NCNN_fp16_arithmetic", opt.use_fp16_arithmetic && gpu.support_fp16_arithmetic());
    define("NCNN_int8_storage", int8_storage);
    define("NCNN_int8_packed", !int8_storage && opt.use_int8_packed);
    define("NCNN_int8_uniform", opt.use_int8_uniform && gpu.support_int8_uniform());
    define("NCNN_int8_arithmetic", opt.use_int8_arithmetic && gpu.support_int8_arithmetic());
    define("NCNN_shader_local_memory", opt.use_shader_local_memory);
    define("ncnn_vendorID", gpu.vendor_id());
    define("ncnn_subgroupSize", gpu.subgroup_size());
    return preamble + "#include \"app/dialect.glsl\"\n";
}

}  // namespace

int compile_spirv_module(const char* source, int size, const Option& opt, std::vector<uint32_t>& spirv) {
    spirv.clear();
    return tessera::guarded([&] {
        require(source != nullptr && size > 0, "the shader's source is empty");
        const VulkanDevice* gpu =
            opt.vulkan_device_index < 0 ? get_gpu_device() : get_gpu_device(opt.vulkan_device_index);
        require(gpu != nullptr, "there is no GPU to compile the shader for");
        const tessera::ShaderVariant shader{.file = "shader",
                                            .preamble = dialect_preamble(opt, gpu->info),
                                            .source = {source, std::find(source, source + size, '\0')}};
        spirv = compile_cached(shader, tessera::SpirvTarget::Vulkan11, tessera::device_of(gpu)->cache());
    });
}

Pipeline::Pipeline(const VulkanDevice* vkdev) : vkdev(vkdev) {}
Pipeline::~Pipeline() = default;

void Pipeline::set_local_size_xyz(int x, int y, int z) {
    std::ranges::transform(std::array{x, y, z}, size_, [](int extent) { return std::max(extent, 1); });
}

void Pipeline::set_optimal_local_size_xyz(int x, int y, int z) {
    set_local_size_xyz(x, y, z);
    while (vkdev && std::ranges::max(size_) > 1 && !fits(std::to_array(size_), vkdev->info))
        *std::ranges::max_element(size_) /= 2;
}

int Pipeline::create(const uint32_t* spirv, size_t bytes, const std::vector<vk_specialization_type>& specializations) {
    state_ = nullptr;
    return tessera::guarded([&] {
        const std::shared_ptr<tessera::Device> device = tessera::device_of(vkdev);
        std::vector<uint32_t> values(specializations.size());
        std::ranges::transform(specializations, values.begin(), &vk_specialization_type::u32);
        auto [variant, size] = tessera::prepare_app_shader({spirv, spirv + (spirv ? bytes / sizeof *spirv : 0)}, values,
                                                           std::to_array(size_));
        require(fits(size, vkdev->info), "the GPU has no workgroups of ", size[0], " x ", size[1], " x ", size[2]);
        require(lanes_ == 0 || (lanes_ == vkdev->info.subgroup_size() && size[0] % lanes_ == 0), "subgroups of ",
                lanes_, " do not suit a GPU with ", vkdev->info.subgroup_size(), " lanes and workgroups ", size[0],
                " wide");
        variant.full_subgroups = lanes_ != 0;

        auto state = std::make_unique<State>();
        state->variant = std::move(variant);
        state->on(device);
        std::ranges::copy(size, size_);
        state_ = std::move(state);
    });
}

}  // namespace ncnn
