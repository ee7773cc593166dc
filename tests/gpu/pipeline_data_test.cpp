// The disk cache with a driver whose pipeline data has a large fixed part, as NVIDIA's has.

#include <gtest/gtest.h>

#include <fstream>

#include "gpu/cache_folder.h"
#include "gpu/driver_caches.h"

namespace tessera {
namespace {

constexpr size_t fixed_bytes = 2 << 20, pipeline_bytes = 256 << 10;

/// Stands in front of the real driver. It knows a pipeline by its constant, which is one letter.
struct {
    std::mutex mutex;
    std::map<VkPipelineCache, std::string> caches;
    int compiled = 0;
    size_t bytes_given = 0;
    PFN_vkGetInstanceProcAddr instance_lookup;
    PFN_vkGetDeviceProcAddr device_lookup;
    PFN_vkCreatePipelineCache create_cache;
    PFN_vkCreateComputePipelines create_pipelines;
} driver;

VkResult VKAPI_CALL create_cache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                                 const VkAllocationCallbacks* callbacks, VkPipelineCache* cache) {
    const VkPipelineCacheCreateInfo empty{info->sType};
    const VkResult result = driver.create_cache(device, &empty, callbacks, cache);
    const std::scoped_lock lock(driver.mutex);
    driver.bytes_given += info->initialDataSize;
    std::string& data =
        driver.caches[*cache].assign(static_cast<const char*>(info->pInitialData), info->initialDataSize);
    data.resize(std::max(data.size(), fixed_bytes));
    return result;
}

VkResult VKAPI_CALL create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                     const VkComputePipelineCreateInfo* info, const VkAllocationCallbacks* callbacks,
                                     VkPipeline* pipelines) {
    const VkSpecializationInfo& constants = *info->stage.pSpecializationInfo;
    const char letter = static_cast<const char*>(constants.pData)[constants.pMapEntries->offset];
    const std::scoped_lock lock(driver.mutex);
    if (std::string& data = driver.caches[cache]; data.find(letter) == std::string::npos) {
        data.append(pipeline_bytes, letter);
        driver.compiled++;
    }
    return driver.create_pipelines(device, cache, count, info, callbacks, pipelines);
}

VkResult VKAPI_CALL get_data(VkDevice /*device*/, VkPipelineCache cache, size_t* size, void* to) {
    const std::scoped_lock lock(driver.mutex);
    const std::string& data = driver.caches[cache];
    *size = to ? data.copy(static_cast<char*>(to), *size) : data.size();
    return *size == data.size() ? VK_SUCCESS : VK_INCOMPLETE;
}

template <class Function>
PFN_vkVoidFunction replace(PFN_vkVoidFunction found, Function& real, Function ours) {
    real = reinterpret_cast<Function>(found);
    return reinterpret_cast<PFN_vkVoidFunction>(ours);
}

PFN_vkVoidFunction VKAPI_CALL device_lookup(VkDevice device, const char* function) {
    const PFN_vkVoidFunction found = driver.device_lookup(device, function);
    const std::string_view name = function;
    if (name == "vkCreatePipelineCache") return replace(found, driver.create_cache, &create_cache);
    if (name == "vkCreateComputePipelines") return replace(found, driver.create_pipelines, &create_pipelines);
    return name == "vkGetPipelineCacheData" ? reinterpret_cast<PFN_vkVoidFunction>(&get_data) : found;
}

PFN_vkVoidFunction VKAPI_CALL instance_lookup(VkInstance instance, const char* name) {
    const PFN_vkVoidFunction found = driver.instance_lookup(instance, name);
    return std::string_view(name) == "vkGetDeviceProcAddr" ? replace(found, driver.device_lookup, &device_lookup)
                                                           : found;
}

class PipelineData : public CacheFolder {
protected:
    PipelineData() {
        Validation validation = test_validation();
        validation.intercept = [](void* entry_point) {
            driver.instance_lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry_point);
            return reinterpret_cast<void*>(&instance_lookup);
        };
        set_validation(validation);
    }
    ~PipelineData() override { set_validation(test_validation()); }

    /// As a new process would, builds each letter's pipeline on its own. Returns how many the driver had to compile.
    static int start(std::string_view letters) {
        close_devices();
        driver.compiled = 0;
        driver.bytes_given = 0;
        for (const char letter : letters) {
            const ShaderVariant shader{.source = "#version 450\nvoid main() {}\n",
                                       .specializations = {{0, static_cast<uint32_t>(letter)}}};
            test_device()->pipelines({&shader, 1});
        }
        return driver.compiled;
    }

    std::vector<std::filesystem::path> groups() const {
        std::vector<std::filesystem::path> large = files();
        std::erase_if(large, [](const auto& path) { return file_size(path) < fixed_bytes; });
        return large;
    }
};

TEST_F(PipelineData, IsSharedByManyPipelinesAndReadOnlyWhereNeeded) {
    constexpr std::string_view letters = "abcdefghijklmnopqrst";
    EXPECT_EQ(start(letters), letters.size());
    EXPECT_EQ(groups().size(), 2);
    EXPECT_EQ(start(letters), 0);
    EXPECT_EQ(driver.bytes_given, 2 * fixed_bytes + letters.size() * pipeline_bytes);
    EXPECT_EQ(start("tz"), 1);
    EXPECT_EQ(driver.bytes_given, fixed_bytes + 4 * pipeline_bytes);
    EXPECT_EQ(groups().size(), 2);
    EXPECT_EQ(start("z"), 0);
}

TEST_F(PipelineData, ThatIsOverwrittenOrDamagedIsMendedByTheNextStart) {
    start("a");
    const std::filesystem::path group = groups().at(0), older = folder / "older";
    copy_file(group, older);
    EXPECT_EQ(start("ab"), 1);
    rename(older, group);
    EXPECT_EQ(start("ab"), 1);
    EXPECT_EQ(start("ab"), 0);
    std::ofstream(group, std::ios::app) << "!";
    EXPECT_EQ(start("ab"), 2);
    EXPECT_EQ(start("ab"), 0);
}

}  // namespace
}  // namespace tessera
