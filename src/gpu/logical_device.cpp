#include "gpu/logical_device.h"

#include <algorithm>

namespace tessera {

LogicalDevice::LogicalDevice(std::shared_ptr<const PhysicalDevice> physical)
    : physical_(std::move(physical)),
      queues_(physical_->info().details.queue_count),
      handle_(physical_->create_device()),
      vk_(load_functions(physical_->instance().vk(), handle_)) {
    for (uint32_t i = 0; i < queues_.size(); i++)
        vk_.vkGetDeviceQueue(handle_, physical_->info().details.queue_family, i, &queues_[i].handle);
}

LogicalDevice::~LogicalDevice() {
    if (may_destroy()) {
        vk_.vkDestroyDevice(handle_, nullptr);
    } else {
        physical_->instance().abandon();
    }
}

LogicalDevice::Queue& LogicalDevice::idlest_queue() {
    return *std::ranges::min_element(queues_, {}, [](const Queue& queue) { return queue.in_flight.load(); });
}

}  // namespace tessera
