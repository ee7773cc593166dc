#include "api/pipelinecache.h"

#include <array>

#include "api/gpu_access.h"
#include "api/internal/guard.h"
#include "format/source.h"
#include "gpu/cache.h"

using namespace tessera;

namespace ncnn {
namespace {

void load_from(ByteSource&& source, Cache& cache) {
    std::string block;
    std::array<char, 1 << 16> piece;
    while (const size_t count = source.read(piece.data(), piece.size())) block.append(piece.data(), count);
    cache.unpack(block);
}

}  // namespace

void PipelineCache::clear() {
    guarded([&] { device_of(vkdev)->cache().clear(); });
}

size_t PipelineCache::size() const {
    size_t entries = 0;
    guarded([&] { entries = device_of(vkdev)->cache().size(); });
    return entries;
}

int PipelineCache::save_cache(std::vector<unsigned char>& data) const {
    return guarded([&] {
        const std::string block = device_of(vkdev)->cache().pack();
        data.assign(block.begin(), block.end());
    });
}

int PipelineCache::save_cache(FILE* file) const {
    return guarded([&] {
        const std::string block = device_of(vkdev)->cache().pack();
        require(file && fwrite(block.data(), 1, block.size(), file) == block.size() && fflush(file) == 0,
                "could not write the pipeline cache");
    });
}

int PipelineCache::save_cache(const char* path) const {
    return guarded([&] {
        require(path != nullptr, "the pipeline cache's path is null");
        require(replace_file(path, device_of(vkdev)->cache().pack()), "could not write ", path);
    });
}

int PipelineCache::load_cache(const unsigned char* data, size_t size) const {
    return guarded([&] { device_of(vkdev)->cache().unpack({reinterpret_cast<const char*>(data), data ? size : 0}); });
}

int PipelineCache::load_cache(FILE* file) const {
    return guarded([&] { load_from(FileSource(file), device_of(vkdev)->cache()); });
}

int PipelineCache::load_cache(const char* path) const {
    return guarded([&] { load_from(FileSource(path), device_of(vkdev)->cache()); });
}

}  // namespace ncnn
