#pragma once

// Vulkan's C API, reached only through tables that are filled at run time, so that an app starts without a loader.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

namespace tessera {

// clang-format off
#define TESSERA_INSTANCE_FUNCTIONS(F) \
    F(vkCreateDebugUtilsMessengerEXT) F(vkCreateDevice) F(vkDestroyDebugUtilsMessengerEXT) F(vkDestroyInstance) \
    F(vkEnumerateDeviceExtensionProperties) F(vkEnumeratePhysicalDevices) F(vkGetDeviceProcAddr) \
    F(vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV) \
    F(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) F(vkGetPhysicalDeviceCooperativeMatrixPropertiesNV) \
    F(vkGetPhysicalDeviceFeatures2) F(vkGetPhysicalDeviceMemoryProperties) F(vkGetPhysicalDeviceProperties) \
    F(vkGetPhysicalDeviceProperties2) F(vkGetPhysicalDeviceQueueFamilyProperties)

#define TESSERA_DEVICE_FUNCTIONS(F) \
    F(vkAllocateCommandBuffers) F(vkAllocateDescriptorSets) F(vkBeginCommandBuffer) F(vkCmdBindDescriptorSets) \
    F(vkCmdBindPipeline) F(vkCmdCopyBuffer) F(vkCmdDispatch) F(vkCmdFillBuffer) F(vkCmdPipelineBarrier) \
    F(vkCmdPushConstants) F(vkCmdResetQueryPool) F(vkCmdWriteTimestamp) F(vkCreateCommandPool) \
    F(vkCreateComputePipelines) F(vkCreateDescriptorPool) F(vkCreateDescriptorSetLayout) F(vkCreateFence) \
    F(vkCreatePipelineCache) F(vkCreatePipelineLayout) F(vkCreateQueryPool) F(vkCreateShaderModule) \
    F(vkDestroyCommandPool) F(vkDestroyDescriptorPool) F(vkDestroyDescriptorSetLayout) F(vkDestroyDevice) \
    F(vkDestroyFence) F(vkDestroyPipeline) F(vkDestroyPipelineCache) F(vkDestroyPipelineLayout) F(vkDestroyQueryPool) \
    F(vkDestroyShaderModule) F(vkEndCommandBuffer) F(vkGetBufferDeviceAddress) F(vkGetDeviceQueue) \
    F(vkGetFenceStatus) F(vkGetPipelineCacheData) F(vkGetQueryPoolResults) F(vkQueueSubmit) F(vkResetCommandPool) \
    F(vkResetDescriptorPool) F(vkResetFences) F(vkUpdateDescriptorSets) F(vkWaitForFences)
// clang-format on

#define TESSERA_DECLARE_FUNCTION(name) PFN_##name name = nullptr;

struct InstanceFunctions {
    PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
    TESSERA_INSTANCE_FUNCTIONS(TESSERA_DECLARE_FUNCTION)
};

struct DeviceFunctions {
    TESSERA_DEVICE_FUNCTIONS(TESSERA_DECLARE_FUNCTION)
};

/// The loader's entry point. Throws if there is no loader.
PFN_vkGetInstanceProcAddr load_vulkan();

InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr entry, VkInstance instance);
DeviceFunctions load_functions(const InstanceFunctions& instance, VkDevice device);

/// Throws an `Error` of the kind that fits `result`. `action` completes "could not".
[[noreturn]] void throw_vulkan_error(VkResult result, std::string_view action);

inline void check_vulkan(VkResult result, std::string_view action) {
    if (result < VK_SUCCESS) [[unlikely]]
        throw_vulkan_error(result, action);
}

/// Calls `query(&count, items)` twice, as Vulkan's lists need. Each item starts as `blank`.
template <class Item, class Query>
std::vector<Item> enumerate(const Query& query, const Item& blank = {}) {
    uint32_t count = 0;
    check_vulkan(query(&count, nullptr), "query the driver");
    std::vector<Item> items(count, blank);
    if (count > 0) check_vulkan(query(&count, items.data()), "query the driver");
    items.resize(count);
    return items;
}

/// Drivers shut down while the process exits, before the statics that were made ahead of them. From then on nothing is
/// handed back to Vulkan: the system reclaims it.
void mark_drivers_gone();
bool drivers_are_gone();

}  // namespace tessera
