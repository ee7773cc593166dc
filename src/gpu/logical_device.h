#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "gpu/physical_device.h"

namespace tessera {

/// A VkDevice and its queues. Everything made from it holds it, so the order of teardown does not matter.
class LogicalDevice {
public:
    struct Queue {
        VkQueue handle = VK_NULL_HANDLE;
        std::mutex mutex;
        /// Submissions that nobody has waited for yet.
        std::atomic<int> in_flight = 0;
    };

    struct Counters {
        std::atomic<int64_t> pipelines_created, buffers_created, uploads, submits, bytes_in_use, peak_bytes;
    };

    explicit LogicalDevice(std::shared_ptr<const PhysicalDevice> physical);
    ~LogicalDevice();
    LogicalDevice(const LogicalDevice&) = delete;
    LogicalDevice& operator=(const LogicalDevice&) = delete;

    VkDevice handle() const { return handle_; }
    const DeviceFunctions& vk() const { return vk_; }
    const PhysicalDevice& physical() const { return *physical_; }
    const Capabilities& capabilities() const { return physical_->info().capabilities; }
    Counters& counters() { return counters_; }

    /// The first of the least busy queues, so that a lone caller always gets the same one.
    Queue& idlest_queue();

    /// `check_vulkan`, which also notes the loss of the device.
    void check(VkResult result, std::string_view action) {
        if (result == VK_ERROR_DEVICE_LOST) lost_ = true;
        check_vulkan(result, action);
    }
    bool is_lost() const { return lost_; }
    /// Gives up on a device that may still be running commands. Its objects are never destroyed.
    void abandon() { lost_ = abandoned_ = true; }
    bool may_destroy() const { return !abandoned_ && !drivers_are_gone(); }

private:
    std::shared_ptr<const PhysicalDevice> physical_;
    std::vector<Queue> queues_;
    VkDevice handle_;
    DeviceFunctions vk_;
    Counters counters_;
    std::atomic<bool> lost_ = false;
    std::atomic<bool> abandoned_ = false;
};

/// Owns an object of a device, which must outlive it.
template <class Handle>
class Owned {
public:
    using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

    Owned() = default;
    /// Calls a vkCreate function of the usual form.
    template <class Create, class Info>
    Owned(LogicalDevice& device, Create create, Destroy destroy, const Info& info, std::string_view action)
        : device_(&device), destroy_(destroy) {
        device.check(create(device.handle(), &info, nullptr, &handle_), action);
    }
    Owned(Owned&& other) noexcept { swap(other); }
    Owned& operator=(Owned&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Owned() {
        if (handle_ && device_->may_destroy()) destroy_(device_->handle(), handle_, nullptr);
    }

    const Handle& get() const { return handle_; }

private:
    void swap(Owned& other) noexcept {
        std::swap(device_, other.device_);
        std::swap(destroy_, other.destroy_);
        std::swap(handle_, other.handle_);
    }

    const LogicalDevice* device_ = nullptr;
    Destroy destroy_ = nullptr;
    Handle handle_ = VK_NULL_HANDLE;
};

}  // namespace tessera
