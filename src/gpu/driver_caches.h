#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "gpu/cache.h"
#include "gpu/logical_device.h"

namespace tessera {

/// Keeps what the driver has compiled, as VkPipelineCaches that groups of pipelines share. One for each pipeline would
/// repeat the part that a driver puts in all of them, which is 2 MiB on NVIDIA's. One for the device would have each
/// start read every model's pipelines. Thread-safe.
class DriverCaches {
public:
    /// A group of this size takes no new pipelines.
    static constexpr size_t full_bytes = size_t{6} << 20;

    DriverCaches(LogicalDevice& device, Cache& cache) : device_(device), cache_(cache) {}

    /// Creates a pipeline through the group that `key` was first given.
    Owned<VkPipeline> create(const VkComputePipelineCreateInfo& info, const Digest& key, std::string_view action);
    /// Stores the groups that the driver has added to. That also mends one that was damaged, or overwritten by another
    /// process.
    void save();

private:
    struct Group {
        std::mutex mutex;  ///< for loading and saving; the driver guards the handle
        Owned<VkPipelineCache> handle;
        std::atomic<size_t> saved_bytes = 0;
        std::atomic<bool> is_used = false;  ///< since it was last saved
    };

    Digest group_name(const Digest& key);
    void save(const Digest& name, Group& group);

    LogicalDevice& device_;
    Cache& cache_;
    std::mutex mutex_;
    std::map<Digest, Group> groups_;
};

}  // namespace tessera
