#pragma once

#include "cpu.h"
#include "platform.h"

namespace ncnn {

class Allocator;
class PipelineCache;
class VkAllocator;

/// How a Net runs. Set `Net::opt` before loading the model.
class Option {
public:
    bool use_vulkan_compute = false;
    /// -1 picks the fastest kind of device present.
    int vulkan_device_index = -1;
    /// For work on the CPU.
    int num_threads = get_physical_big_cpu_count();

    /// With both off, the GPU stores fp32.
    bool use_fp16_storage = true;
    bool use_fp16_packed = true;
    bool use_fp16_arithmetic = true;
    bool use_cooperative_matrix = true;
    bool use_subgroup_ops = true;
    bool use_winograd_convolution = true;

    /// Null stands for the default. Extracted Mats come from `blob_allocator`.
    Allocator* blob_allocator = nullptr;
    Allocator* workspace_allocator = nullptr;
    VkAllocator* blob_vkallocator = nullptr;
    VkAllocator* workspace_vkallocator = nullptr;
    VkAllocator* staging_vkallocator = nullptr;
    PipelineCache* pipeline_cache = nullptr;

    // Read by apps' own layers and shaders.
    bool use_packing_layout = true;
    bool use_shader_pack8 = false;
    bool use_shader_local_memory = true;
    bool use_fp16_uniform = true;
    bool use_bf16_storage = false;
    bool use_bf16_packed = false;
    bool use_int16_storage = true;
    bool use_int16_packed = true;
    bool use_int8_inference = true;
    bool use_int8_storage = true;
    bool use_int8_packed = true;
    bool use_int8_arithmetic = true;
    bool use_int8_uniform = true;

    // Hints about ncnn's own kernels and memory. They are accepted, and change nothing: the planner decides.
    bool lightmode = true;
    bool use_sgemm_convolution = true;
    bool use_winograd23_convolution = true;
    bool use_winograd43_convolution = true;
    bool use_winograd63_convolution = true;
    bool use_a53_a55_optimized_kernel = false;
    bool use_tensor_storage = false;
    bool use_local_pool_allocator = true;
    bool use_mapped_model_loading = false;
    bool use_weights_in_host_memory = false;
    int openmp_blocktime = 20;
    unsigned char flush_denormals = 3;
};

}  // namespace ncnn
