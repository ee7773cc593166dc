#include "gpu/faults.h"

#include <gtest/gtest.h>

#include <atomic>

#include "api/gpu.h"  // before Vulkan's header, as an app may have it
#include "gpu/vulkan_api.h"
#include "support/device.h"

namespace tessera::test {
namespace {

using Kind = Faults::Kind;

struct {
    Kind kind = Kind::NoMemory;
    int first = 0, count = 0;
    std::atomic<int> calls = 0;
} plan;

bool fails(Kind kind) {
    if (plan.count == 0 || plan.kind != kind) return false;
    const int call = plan.calls++;
    return call >= plan.first && call < plan.first + plan.count;
}

/// Stands in front of the function that it is told of last. `Id` tells functions of one type apart.
template <class Function, Kind Also, int Id>
struct Allocation;
template <class... Arguments, Kind Also, int Id>
struct Allocation<VkResult(VKAPI_PTR*)(Arguments...), Also, Id> {
    static inline VkResult(VKAPI_PTR* real)(Arguments...);
    static VkResult VKAPI_CALL call(Arguments... arguments) {
        return fails(plan.kind == Also ? Also : Kind::NoMemory) ? VK_ERROR_OUT_OF_DEVICE_MEMORY : real(arguments...);
    }
};

PFN_vkGetInstanceProcAddr real_instance_lookup;
PFN_vkGetDeviceProcAddr real_device_lookup;
PFN_vkQueueSubmit real_submit;
PFN_vkWaitForFences real_wait;
PFN_vkGetFenceStatus real_poll;

VkResult VKAPI_CALL submit(VkQueue queue, uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
    if (fails(Kind::NoMemory)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return fails(Kind::Loss) ? VK_ERROR_DEVICE_LOST : real_submit(queue, count, submissions, fence);
}

VkResult VKAPI_CALL wait(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all, uint64_t nanoseconds) {
    EXPECT_LE(nanoseconds, uint64_t{86'400} * 1'000'000'000) << "a wait has no bound";
    const VkResult result = real_wait(device, count, fences, all, nanoseconds);
    return fails(Kind::Loss) ? VK_ERROR_DEVICE_LOST : fails(Kind::Silence) ? VK_TIMEOUT : result;
}

/// Sends every run on to `wait`, so that the calls are the same from run to run.
VkResult VKAPI_CALL poll(VkDevice /*device*/, VkFence /*fence*/) { return VK_NOT_READY; }

PFN_vkVoidFunction VKAPI_CALL device_lookup(VkDevice device, const char* name);

PFN_vkVoidFunction replacement(std::string_view name, PFN_vkVoidFunction found) {
    const auto replace = [&]<class Function>(std::string_view wanted, Function& real, Function ours) {
        if (name != wanted || !found) return;
        real = reinterpret_cast<Function>(found);
        found = reinterpret_cast<PFN_vkVoidFunction>(ours);
    };
    replace("vkGetDeviceProcAddr", real_device_lookup, &device_lookup);
    replace("vkQueueSubmit", real_submit, &submit);
    replace("vkWaitForFences", real_wait, &wait);
    replace("vkGetFenceStatus", real_poll, &poll);
#define FAILING(f, kind) \
    replace(#f, Allocation<PFN_##f, kind, __LINE__>::real, &Allocation<PFN_##f, kind, __LINE__>::call)
#define ALLOCATION(f) FAILING(f, Kind::NoMemory)
    ALLOCATION(vkAllocateCommandBuffers);
    ALLOCATION(vkAllocateDescriptorSets);
    ALLOCATION(vkAllocateMemory);
    ALLOCATION(vkBeginCommandBuffer);
    ALLOCATION(vkBindBufferMemory);
    ALLOCATION(vkCreateBuffer);
    ALLOCATION(vkCreateCommandPool);
    FAILING(vkCreateComputePipelines, Kind::NoPipeline);
    ALLOCATION(vkCreateDescriptorPool);
    ALLOCATION(vkCreateDescriptorSetLayout);
    ALLOCATION(vkCreateDevice);
    ALLOCATION(vkCreateFence);
    FAILING(vkCreatePipelineCache, Kind::NoPipeline);
    ALLOCATION(vkCreatePipelineLayout);
    ALLOCATION(vkCreateQueryPool);
    FAILING(vkCreateShaderModule, Kind::NoPipeline);
    ALLOCATION(vkEndCommandBuffer);
    FAILING(vkGetPipelineCacheData, Kind::NoPipeline);
    ALLOCATION(vkMapMemory);
    ALLOCATION(vkResetCommandPool);
    ALLOCATION(vkResetFences);
#undef ALLOCATION
#undef FAILING
    return found;
}

PFN_vkVoidFunction VKAPI_CALL device_lookup(VkDevice device, const char* name) {
    return replacement(name, real_device_lookup(device, name));
}

PFN_vkVoidFunction VKAPI_CALL instance_lookup(VkInstance instance, const char* name) {
    return replacement(name, real_instance_lookup(instance, name));
}

}  // namespace

Faults::Faults() {
    Validation validation = test_validation();
    validation.intercept = [](void* entry_point) {
        real_instance_lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry_point);
        return reinterpret_cast<void*>(&instance_lookup);
    };
    close_devices();
    set_validation(validation);
}

Faults::~Faults() {
    disarm();
    close_devices();
    set_validation(test_validation());
}

void Faults::arm(Kind kind, int first, int count) {
    plan.kind = kind;
    plan.first = first;
    plan.count = count;
    plan.calls = 0;
}

bool Faults::disarm() {
    plan.count = 0;
    return plan.calls > plan.first;
}

}  // namespace tessera::test
