#include "api/gpu.h"

#include <map>
#include <mutex>

#include "api/gpu_access.h"
#include "core/log.h"
#include "gpu/devices.h"

std::shared_ptr<tessera::Device> tessera::device_of(const ncnn::VulkanDevice& device) {
    return open_device(device.info.device_index());
}

namespace ncnn {
namespace {

/// The one `T` for `key`, made from `arguments` on first use. It is never destroyed, so apps may keep pointers to it.
template <class T, class... Arguments>
T& lasting(const void* key, const Arguments&... arguments) {
    struct Objects {
        std::mutex mutex;
        std::map<const void*, T> by_key;
    };
    static auto* const objects = new Objects;
    const std::scoped_lock lock(objects->mutex);
    return objects->by_key.try_emplace(key, arguments...).first->second;
}

}  // namespace

int create_gpu_instance(const char* driver_path) {
    if (driver_path) {
        tessera::log_message("create_gpu_instance takes no driver path; name the driver in VK_DRIVER_FILES");
        return -1;
    }
    return get_gpu_count() > 0 ? 0 : -1;
}

void destroy_gpu_instance() { tessera::close_devices(); }

int get_gpu_count() { return static_cast<int>(tessera::list_devices().size()); }

int get_default_gpu_index() { return get_gpu_count() > 0 ? 0 : -1; }

const GpuInfo& get_gpu_info(int device_index) {
    const std::vector<tessera::DeviceInfo>& devices = tessera::list_devices();
    if (device_index >= 0 && device_index < std::ssize(devices))
        return lasting<GpuInfo>(&devices[device_index], device_index, devices[device_index]);
    tessera::log_message("there is no GPU ", device_index, "; Vulkan has ", devices.size());
    return lasting<GpuInfo>(nullptr, -1, lasting<tessera::DeviceInfo>(nullptr));
}

VulkanDevice::VulkanDevice(int device_index) : info(get_gpu_info(device_index)) {}

bool VulkanDevice::is_valid() const {
    try {
        return info.device_index() >= 0 && tessera::device_of(*this) != nullptr;
    } catch (const std::exception& error) {
        tessera::log_message(error.what());
        return false;
    }
}

uint32_t VulkanDevice::get_heap_budget() const {
    return is_valid() ? static_cast<uint32_t>(tessera::device_of(*this)->memory_budget() >> 20) : 0;
}

VulkanDevice* get_gpu_device(int device_index) {
    if (device_index < 0 || device_index >= get_gpu_count()) return nullptr;
    auto& device = lasting<VulkanDevice>(&get_gpu_info(device_index), device_index);
    return device.is_valid() ? &device : nullptr;
}

}  // namespace ncnn
