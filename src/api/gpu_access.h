#pragma once

// Not installed: the way from the public device to the runtime's.

#include <memory>

#include "api/gpu.h"
#include "core/error.h"
#include "gpu/device.h"

namespace tessera {

/// Opens the GPU if need be, also anew after it was lost. Throws if it cannot.
std::shared_ptr<Device> device_of(const ncnn::VulkanDevice& device);

inline std::shared_ptr<Device> device_of(const ncnn::VulkanDevice* device) {
    require(device != nullptr, "the VulkanDevice is null");
    return device_of(*device);
}

/// Whether VkMats hold fp16 numbers.
inline bool stores_halves(const ncnn::Option& opt) { return opt.use_fp16_storage || opt.use_fp16_packed; }

}  // namespace tessera
