#pragma once

#include "platform.h"

namespace ncnn {

class VulkanDevice;

/// Says on which GPU a VkMat lies, and whether the host can reach it. All of a GPU's allocators draw on one thread-safe
/// pool, so a VkMat may outlive its allocator, and block sizes are only accepted.
class NCNN_EXPORT VkAllocator {
public:
    explicit VkAllocator(const VulkanDevice* vkdev, bool mappable = false) : vkdev(vkdev), mappable(mappable) {}
    virtual ~VkAllocator();

    /// Gives the pool's unused memory back to the GPU.
    virtual void clear();

    const VulkanDevice* vkdev;
    bool mappable;
};

class VkBlobAllocator : public VkAllocator {
public:
    explicit VkBlobAllocator(const VulkanDevice* gpu, size_t /*block_size*/ = 0) : VkAllocator(gpu) {}
};

class VkWeightAllocator : public VkAllocator {
public:
    explicit VkWeightAllocator(const VulkanDevice* gpu, size_t /*block_size*/ = 0) : VkAllocator(gpu) {}
};

class VkStagingAllocator : public VkAllocator {
public:
    explicit VkStagingAllocator(const VulkanDevice* gpu) : VkAllocator(gpu, true) {}
    void set_size_compare_ratio(float /*ratio*/) {}
};

class VkWeightStagingAllocator : public VkAllocator {
public:
    explicit VkWeightStagingAllocator(const VulkanDevice* gpu) : VkAllocator(gpu, true) {}
};

}  // namespace ncnn
