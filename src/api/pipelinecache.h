#pragma once

#include "gpu.h"

namespace ncnn {

/// Saves and restores a GPU's compiled shaders and tuning results, for platforms with no cache folder. Elsewhere they
/// are kept on disk without it. Every Net on the GPU uses them, whatever its `Option::pipeline_cache`.
///
/// Shaders are compiled when a model first runs, so load before that, and save after it. Entries from another GPU,
/// driver or release are never used. Calls return 0 or an `ErrorCode`.
class NCNN_EXPORT PipelineCache {
public:
    explicit PipelineCache(const VulkanDevice* vkdev) : vkdev(vkdev) {}
    virtual ~PipelineCache() = default;

    /// Forgets what `save_cache` would save. Pipelines that exist stay usable.
    void clear();
    /// The number of entries.
    size_t size() const;

    int save_cache(std::vector<unsigned char>& data) const;
    int save_cache(FILE* file) const;
    int save_cache(const char* path) const;

    int load_cache(const unsigned char* data, size_t size) const;
    int load_cache(const std::vector<unsigned char>& data) const { return load_cache(data.data(), data.size()); }
    /// Reads to the end of the file.
    int load_cache(FILE* file) const;
    int load_cache(const char* path) const;

protected:
    const VulkanDevice* vkdev;
};

}  // namespace ncnn
