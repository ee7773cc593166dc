#pragma once

#include "api/net.h"
#include "core/error.h"
#include "support/net.h"

namespace tessera::test {

/// What an app with its own shaders sets up: a Net on the GPU, with fp16 storage and fp32 arithmetic.
class App : public NetFixture {
protected:
    App() : NetFixture(true) {
        require(gpu != nullptr, "there is no GPU");
        opt.use_fp16_storage = opt.use_fp16_packed = true;
        opt.blob_vkallocator = opt.workspace_vkallocator = gpu->acquire_blob_allocator();
        opt.staging_vkallocator = gpu->acquire_staging_allocator();
        net->set_vulkan_device(gpu);
    }
    ~App() override {
        gpu->reclaim_blob_allocator(opt.blob_vkallocator);
        gpu->reclaim_staging_allocator(opt.staging_vkallocator);
    }

    /// `source` follows the #version line.
    static std::unique_ptr<ncnn::Pipeline> compile(const std::string& source, const ncnn::Option& opt,
                                                   const std::vector<ncnn::vk_specialization_type>& constants = {}) {
        std::vector<uint32_t> spirv;
        EXPECT_EQ(compile_spirv_module(("#version 450\n" + source).c_str(), opt, spirv), 0) << ncnn::get_last_error();
        auto pipeline = std::make_unique<ncnn::Pipeline>(ncnn::get_gpu_device());
        pipeline->set_optimal_local_size_xyz(8, 8, 3);
        EXPECT_EQ(pipeline->create(spirv.data(), spirv.size() * 4, constants), 0) << ncnn::get_last_error();
        return pipeline;
    }

    ncnn::VkMat upload(const ncnn::Mat& values) {
        ncnn::VkMat result;
        commands.record_upload(values, result, opt);
        return result;
    }

    Floats download(const ncnn::VkMat& blob) {
        ncnn::Mat result;
        commands.record_download(blob, result, opt);
        EXPECT_EQ(commands.submit_and_wait(), 0) << ncnn::get_last_error();
        return values(result);
    }

    ncnn::VulkanDevice* const gpu = ncnn::get_gpu_device();
    ncnn::Option& opt = net->opt;
    ncnn::VkCompute commands{gpu};
};

/// Adds a specialization constant to each number of a planar blob, in place. It takes `planar_constants`.
inline const std::string add_shader = R"(
    layout(constant_id = 0) const float amount = 0;
    layout(binding = 0) buffer Blob { sfp blob[]; };
    layout(push_constant) uniform Parameters { int w; int h; int c; int cstep; } p;
    void main() {
        const ivec3 at = ivec3(gl_GlobalInvocationID);
        if (at.x >= p.w || at.y >= p.h || at.z >= p.c) return;
        const int i = at.z * p.cstep + at.y * p.w + at.x;
        buffer_st1(blob, i, buffer_ld1(blob, i) + afp(amount));
    })";

inline std::vector<ncnn::vk_constant_type> planar_constants(const ncnn::VkMat& blob) {
    return {{blob.w}, {blob.h}, {blob.c}, {static_cast<int>(blob.cstep)}};
}

/// 0, 1, 2, ... in row-major order, times `scale`, plus `offset`.
inline Floats ramp(size_t count, float scale = 1, float offset = 0) {
    Floats result(count);
    for (size_t i = 0; i < count; i++) result[i] = static_cast<float>(i) * scale + offset;
    return result;
}

inline ncnn::Mat ramp_mat(int w, int h, int c) { return mat(ramp(size_t{1} * w * h * c)).reshape(w, h, c); }

}  // namespace tessera::test
