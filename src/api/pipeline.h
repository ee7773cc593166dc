#pragma once

#include "gpu.h"
#include "mat.h"

namespace ncnn {

/// An app's compute shader, ready for `VkCompute::record_pipeline`. Once created, any number of threads may use it.
class NCNN_EXPORT Pipeline {
public:
    explicit Pipeline(const VulkanDevice* vkdev);
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;
    virtual ~Pipeline();

    // The workgroup size, for a shader that declares none. Call these before `create`.
    void set_local_size_xyz(int x, int y, int z);
    /// Shrinks it to what the GPU allows.
    void set_optimal_local_size_xyz(int x = 4, int y = 4, int z = 4);
    void set_optimal_local_size_xyz(const Mat& size) {
        size.dims == 0 ? set_optimal_local_size_xyz() : set_optimal_local_size_xyz(size.w, size.h, size.c);
    }
    /// Asks for full subgroups. `lanes` must be the GPU's `subgroup_size`, and divide the workgroup's x.
    void set_subgroup_size(uint32_t lanes) { lanes_ = lanes; }

    /// `bytes` is the module's size, and constant `i` takes `specializations[i]`. Returns 0 or an `ErrorCode`.
    int create(const uint32_t* spirv, size_t bytes, const std::vector<vk_specialization_type>& specializations);

    uint32_t local_size_x() const { return size_[0]; }
    uint32_t local_size_y() const { return size_[1]; }
    uint32_t local_size_z() const { return size_[2]; }

    const VulkanDevice* vkdev;

private:
    friend class VkCompute;
    struct State;

    uint32_t size_[3] = {1, 1, 1};
    uint32_t lanes_ = 0;
    std::unique_ptr<State> state_;  ///< null until `create` has succeeded
};

}  // namespace ncnn
