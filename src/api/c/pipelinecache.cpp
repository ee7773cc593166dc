#include "api/pipelinecache.h"

#include <utility>

#include "api/c/handles.h"

using namespace tessera::c_api;

struct __ncnn_pipelinecache_t : ncnn::PipelineCache {
    using PipelineCache::PipelineCache;
};

ncnn_pipelinecache_t ncnn_pipelinecache_create(int gpu) {
    const ncnn::VulkanDevice* device = ncnn::get_gpu_device(gpu < 0 ? ncnn::get_default_gpu_index() : gpu);
    return device ? make<__ncnn_pipelinecache_t>(device) : nullptr;
}

void ncnn_pipelinecache_destroy(ncnn_pipelinecache_t cache) { delete cache; }
void ncnn_pipelinecache_clear(ncnn_pipelinecache_t cache) { cache->clear(); }
size_t ncnn_pipelinecache_get_size(ncnn_pipelinecache_t cache) { return cache->size(); }
int ncnn_pipelinecache_load(ncnn_pipelinecache_t cache, const char* file) { return cache->load_cache(file); }
int ncnn_pipelinecache_save(ncnn_pipelinecache_t cache, const char* file) { return cache->save_cache(file); }
int ncnn_pipelinecache_load_memory(ncnn_pipelinecache_t cache, const unsigned char* bytes, size_t count) {
    return cache->load_cache(bytes, count);
}

int ncnn_pipelinecache_save_memory(ncnn_pipelinecache_t cache, unsigned char* bytes, size_t* count) {
    std::vector<unsigned char> saved;
    if (const int status = cache->save_cache(saved)) return status;
    const size_t room = std::exchange(*count, saved.size());
    if (!bytes) return ncnn::ERROR_INVALID_INPUT;
    return tessera::guarded([&] {
        tessera::require(saved.size() <= room, "the cache needs ", saved.size(), " bytes, but there are ", room);
        std::ranges::copy(saved, bytes);
    });
}

void ncnn_option_set_pipeline_cache(ncnn_option_t options, ncnn_pipelinecache_t cache) {
    object(options).pipeline_cache = cache;
}
