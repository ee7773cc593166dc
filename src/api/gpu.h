#pragma once

#include "mat.h"
#include "platform.h"

// No Vulkan header is needed to build an app, and one may come before or after this.
#ifndef VK_KHR_cooperative_matrix
namespace ncnn {
enum {
    VK_COMPONENT_TYPE_FLOAT16_KHR = 0,
    VK_COMPONENT_TYPE_FLOAT32_KHR = 1,
    VK_COMPONENT_TYPE_SINT8_KHR = 3,
    VK_COMPONENT_TYPE_SINT32_KHR = 5,
    VK_SCOPE_WORKGROUP_KHR = 2,
    VK_SCOPE_SUBGROUP_KHR = 3,
};
}  // namespace ncnn
#endif

namespace tessera {
struct DeviceInfo;
}

namespace ncnn {

/// Starts Vulkan, which any other call here also does. Returns -1 if there is no GPU. Drivers are found by the Vulkan
/// loader, so `driver_path` must be null.
NCNN_EXPORT int create_gpu_instance(const char* driver_path = nullptr);
/// Lets go of Vulkan. Optional, and safe at any time: Nets and Mats keep alive what they need.
NCNN_EXPORT void destroy_gpu_instance();

NCNN_EXPORT int get_gpu_count();
/// Devices are listed discrete first, then integrated, virtual and software. So this is 0, or -1 without any.
NCNN_EXPORT int get_default_gpu_index();

/// What a GPU offers, less what is known to be faulty on it. Valid until the process ends.
class NCNN_EXPORT GpuInfo {
public:
    GpuInfo(int index, const tessera::DeviceInfo& info) : index_(index), info_(&info) {}

    int device_index() const { return index_; }
    const char* device_name() const;
    const char* driver_name() const;
    /// 0 discrete, 1 integrated, 2 virtual, 3 software; -1 if there is no such device.
    int type() const;
    uint32_t vendor_id() const;
    uint32_t device_id() const;
    uint32_t driver_id() const;
    uint32_t driver_version() const;
    uint32_t api_version() const;
    const uint8_t* pipeline_cache_uuid() const;

    uint32_t max_shared_memory_size() const;
    uint32_t max_workgroup_invocations() const;
    uint32_t max_workgroup_size_x() const;
    uint32_t max_workgroup_size_y() const;
    uint32_t max_workgroup_size_z() const;
    uint32_t max_workgroup_count_x() const;
    uint32_t max_workgroup_count_y() const;
    uint32_t max_workgroup_count_z() const;
    size_t buffer_offset_alignment() const;
    size_t memory_map_alignment() const;
    size_t non_coherent_atom_size() const;
    bool resizable_bar_enabled() const;
    float timestamp_period() const;

    /// Transfers run on the compute queues.
    uint32_t compute_queue_count() const;
    uint32_t compute_queue_family_index() const;
    uint32_t transfer_queue_count() const { return compute_queue_count(); }
    uint32_t transfer_queue_family_index() const { return compute_queue_family_index(); }
    bool unified_compute_transfer_queue() const { return true; }

    uint32_t subgroup_size() const;
    uint32_t min_subgroup_size() const;
    uint32_t max_subgroup_size() const;
    uint32_t max_compute_workgroup_subgroups() const;
    /// VkSubgroupFeatureFlags.
    uint32_t support_subgroup_ops() const;
    bool support_subgroup_size_control() const;
    bool support_compute_full_subgroups() const;

    bool support_fp16_packed() const { return true; }
    bool support_fp16_storage() const;
    bool support_fp16_uniform() const;
    bool support_fp16_arithmetic() const;
    bool support_int8_packed() const { return true; }
    bool support_int8_storage() const;
    bool support_int8_uniform() const;
    bool support_int8_arithmetic() const;
    bool support_int16_storage() const { return support_fp16_storage(); }
    bool support_int16_arithmetic() const;
    /// Nothing is stored as bf16 on the GPU.
    bool support_bf16_packed() const { return false; }
    bool support_bf16_storage() const { return false; }

    bool support_cooperative_matrix() const;
    bool support_int8_cooperative_matrix() const;
    /// Whether there is an fp16 shape of that M, N and K.
    bool support_cooperative_matrix_8_8_16() const { return has_matrix_shape(8, 8, 16); }
    bool support_cooperative_matrix_16_8_8() const { return has_matrix_shape(16, 8, 8); }
    bool support_cooperative_matrix_16_8_16() const { return has_matrix_shape(16, 8, 16); }
    bool support_cooperative_matrix_16_16_16() const { return has_matrix_shape(16, 16, 16); }
    /// Whether shaders can use the extension. For the last, that takes all seven of its features.
    int support_VK_KHR_cooperative_matrix() const;
    int support_VK_NV_cooperative_matrix() const;
    int support_VK_NV_cooperative_matrix2() const;
    /// Whether the driver lists a device extension, such as "VK_KHR_push_descriptor".
    bool support_extension(const char* name) const;

    /// The matrix shape that suits an `m` x `n` x `k` product, or zeros if there is none. The types are values of
    /// VkComponentTypeKHR, and `scope` is one of VkScopeKHR. Where fp16 sums are not offered, it is a shape for fp32
    /// sums.
    void get_optimal_cooperative_matrix_mnk(int m, int n, int k, int operand_type, int sum_type, int scope,
                                            int& shape_m, int& shape_n, int& shape_k, int& lanes) const;

private:
    bool has_matrix_shape(int m, int n, int k) const;

    int index_;
    const tessera::DeviceInfo* info_;
};

/// For an index out of range, it logs an error and describes a device that has nothing.
NCNN_EXPORT const GpuInfo& get_gpu_info(int device_index = get_default_gpu_index());

/// Names a GPU. All that name the same one share its memory, queues and pipelines.
class NCNN_EXPORT VulkanDevice {
public:
    VulkanDevice(int device_index = get_default_gpu_index());
    VulkanDevice(const VulkanDevice&) = delete;
    VulkanDevice& operator=(const VulkanDevice&) = delete;

    const GpuInfo& info;

    bool is_valid() const;
    /// How much of the GPU's memory this process can expect to get, in MiB.
    uint32_t get_heap_budget() const;

    // Allocators are thread-safe, so all callers get the same two, and need not give them back.
    VkAllocator* acquire_blob_allocator() const { return &blob_allocator_; }
    VkAllocator* acquire_staging_allocator() const { return &staging_allocator_; }
    void reclaim_blob_allocator(VkAllocator* /*allocator*/) const {}
    void reclaim_staging_allocator(VkAllocator* /*allocator*/) const {}

private:
    mutable VkBlobAllocator blob_allocator_{this};
    mutable VkStagingAllocator staging_allocator_{this};
};

/// Null if there is no such GPU, or it cannot be opened. Valid until the process ends.
NCNN_EXPORT VulkanDevice* get_gpu_device(int device_index = get_default_gpu_index());

/// Compiles a GLSL compute shader in ncnn's dialect, with the features that both `opt` and its GPU have. The source
/// ends after `size` bytes or at a zero byte. Returns 0 or an `ErrorCode`.
NCNN_EXPORT int compile_spirv_module(const char* source, int size, const Option& opt, std::vector<uint32_t>& spirv);
inline int compile_spirv_module(const char* source, const Option& opt, std::vector<uint32_t>& spirv) {
    return compile_spirv_module(source, source ? static_cast<int>(strlen(source)) : 0, opt, spirv);
}

}  // namespace ncnn
