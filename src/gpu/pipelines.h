#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "gpu/driver_caches.h"

namespace tessera {

/// Shared by all pipelines with one number of bindings. Each has the whole range of push constants.
struct PipelineLayout {
    int bindings = 0;
    Owned<VkDescriptorSetLayout> set;
    Owned<VkPipelineLayout> handle;
};

class Pipeline {
public:
    const PipelineLayout* layout = nullptr;
    Owned<VkPipeline> handle;
};

/// A device's pipelines, each built once.
class PipelineStore {
public:
    explicit PipelineStore(std::shared_ptr<LogicalDevice> device) : device_(std::move(device)) {}

    LogicalDevice& device() const { return *device_; }
    Cache& cache() { return cache_; }
    std::vector<const Pipeline*> get(std::span<const ShaderVariant> variants);

private:
    /// Whoever holds `building` builds the pipeline; others who need it wait there, and nobody else does.
    struct Slot {
        std::mutex building;
        std::atomic<bool> built = false;
        Pipeline pipeline;
    };
    struct VariantHash {
        size_t operator()(const ShaderVariant& variant) const;
    };

    const PipelineLayout& layout_for(int bindings);
    Pipeline build(const ShaderVariant& variant);

    std::shared_ptr<LogicalDevice> device_;
    Cache cache_{default_cache_folder()};
    DriverCaches driver_caches_{*device_, cache_};
    std::mutex mutex_;
    std::array<PipelineLayout, max_pipeline_bindings + 1> layouts_;
    std::unordered_map<ShaderVariant, Slot, VariantHash> slots_;
};

}  // namespace tessera
