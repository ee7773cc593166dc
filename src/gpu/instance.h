#pragma once

#include <atomic>
#include <vector>

#include "gpu/devices.h"
#include "gpu/vulkan_api.h"

namespace tessera {

/// A VkInstance, at the newest version that both we and the loader know.
class Instance {
public:
    explicit Instance(const Validation& validation);
    ~Instance();
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;

    VkInstance handle() const { return handle_; }
    const InstanceFunctions& vk() const { return vk_; }
    uint32_t api_version() const { return api_version_; }
    const Validation& validation() const { return validation_; }
    std::vector<VkPhysicalDevice> physical_devices() const;
    /// One of its devices could not be destroyed, so it cannot be either.
    void abandon() const { abandoned_ = true; }

private:
    Validation validation_;
    uint32_t api_version_ = VK_API_VERSION_1_0;
    VkInstance handle_ = VK_NULL_HANDLE;
    VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
    InstanceFunctions vk_;
    mutable std::atomic<bool> abandoned_ = false;
};

}  // namespace tessera
