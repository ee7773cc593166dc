#include "gpu/driver_caches.h"

#include <algorithm>

namespace tessera {

/// A new pipeline joins a group that is loaded anyway, where there is room.
Digest DriverCaches::group_name(const Digest& key) {
    Digest name{};
    if (const std::optional<std::string> known = cache_.load(key); known && known->size() == name.size()) {
        std::ranges::copy(*known, name.begin());
        return name;
    }
    {
        const std::scoped_lock lock(mutex_);
        const auto roomy =
            std::ranges::find_if(groups_, [](const auto& all) { return all.second.saved_bytes < full_bytes; });
        name = roomy != groups_.end() ? roomy->first : digest_of({"group", as_chars(key)});
        groups_.try_emplace(name);
    }
    cache_.store(key, as_chars(name));
    return name;
}

Owned<VkPipeline> DriverCaches::create(const VkComputePipelineCreateInfo& info, const Digest& key,
                                       std::string_view action) {
    const DeviceFunctions& vk = device_.vk();
    const Digest name = group_name(key);
    std::unique_lock lock(mutex_);
    Group& group = groups_[name];
    lock.unlock();

    if (const std::scoped_lock loading(group.mutex); !group.handle.get()) {
        const std::string known = cache_.load(name).value_or("");
        const VkPipelineCacheCreateInfo start{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                              .initialDataSize = known.size(),
                                              .pInitialData = known.data()};
        group.handle = {device_, vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache, start, action};
        group.saved_bytes = known.size();
    }
    const auto create = [&](VkDevice device, const VkComputePipelineCreateInfo* wanted,
                            const VkAllocationCallbacks* callbacks, VkPipeline* pipeline) {
        return vk.vkCreateComputePipelines(device, group.handle.get(), 1, wanted, callbacks, pipeline);
    };
    Owned<VkPipeline> pipeline(device_, create, vk.vkDestroyPipeline, info, action);
    group.is_used = true;
    return pipeline;
}

void DriverCaches::save() {
    std::vector<std::pair<Digest, Group*>> used;
    {
        const std::scoped_lock lock(mutex_);
        for (auto& [name, group] : groups_) {
            if (group.is_used.exchange(false)) used.emplace_back(name, &group);
        }
    }
    for (const auto& [name, group] : used) save(name, *group);
}

/// If another thread adds to the group between the two calls, the second fails, and that thread saves it.
void DriverCaches::save(const Digest& name, Group& group) {
    const std::scoped_lock lock(group.mutex);
    size_t size = 0;
    const auto get = [&](void* data) {
        return device_.vk().vkGetPipelineCacheData(device_.handle(), group.handle.get(), &size, data) == VK_SUCCESS;
    };
    if (!get(nullptr) || size == group.saved_bytes) return;
    std::string data(size, '\0');
    if (!get(data.data())) return;
    cache_.store(name, std::string_view(data).substr(0, size));
    group.saved_bytes = size;
}

}  // namespace tessera
