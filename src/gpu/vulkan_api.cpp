#include "gpu/vulkan_api.h"

#include <array>
#include <atomic>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "core/error.h"

namespace tessera {
namespace {

constinit std::atomic<bool> drivers_gone = false;

/// The loader is never unloaded, since drivers leave threads and exit handlers behind.
PFN_vkGetInstanceProcAddr find_entry_point() {
#ifdef _WIN32
    const HMODULE loader = LoadLibraryExW(L"vulkan-1.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    void* const entry = loader ? reinterpret_cast<void*>(GetProcAddress(loader, "vkGetInstanceProcAddr")) : nullptr;
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
#else
#ifdef __APPLE__
    constexpr std::array names{"libvulkan.1.dylib", "libMoltenVK.dylib"};
#else
    constexpr std::array names{"libvulkan.so.1", "libvulkan.so"};
#endif
    for (const char* name : names) {
        if (void* loader = dlopen(name, RTLD_NOW | RTLD_LOCAL))
            return reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
    }
    return nullptr;
#endif
}

}  // namespace

PFN_vkGetInstanceProcAddr load_vulkan() {
    const PFN_vkGetInstanceProcAddr entry = find_entry_point();
    require(entry != nullptr, "the Vulkan loader is not installed");
    return entry;
}

InstanceFunctions load_functions(PFN_vkGetInstanceProcAddr entry, VkInstance instance) {
    InstanceFunctions table{entry};
#define TESSERA_LOAD(name) table.name = reinterpret_cast<PFN_##name>(entry(instance, #name));
    TESSERA_INSTANCE_FUNCTIONS(TESSERA_LOAD)
#undef TESSERA_LOAD
    return table;
}

DeviceFunctions load_functions(const InstanceFunctions& instance, VkDevice device) {
    // Before a function joined the core, it had its extension's suffix.
    const auto find = [&](const char* name) {
        const PFN_vkVoidFunction core = instance.vkGetDeviceProcAddr(device, name);
        return core ? core : instance.vkGetDeviceProcAddr(device, text(name, "KHR").c_str());
    };
    DeviceFunctions table;
#define TESSERA_LOAD(name) table.name = reinterpret_cast<PFN_##name>(find(#name));
    TESSERA_DEVICE_FUNCTIONS(TESSERA_LOAD)
#undef TESSERA_LOAD
    return table;
}

void throw_vulkan_error(VkResult result, std::string_view action) {
    const auto error = [&](std::string_view cause, Error::Kind kind = Error::Kind::Invalid) {
        return Error(text("could not ", action, ": ", cause), kind);
    };
    switch (result) {
        case VK_ERROR_OUT_OF_HOST_MEMORY: throw error("out of host memory", Error::Kind::OutOfMemory);
        case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        case VK_ERROR_TOO_MANY_OBJECTS:
        case VK_ERROR_MEMORY_MAP_FAILED: throw error("out of device memory", Error::Kind::OutOfMemory);
        case VK_ERROR_DEVICE_LOST: throw error("the device was lost", Error::Kind::DeviceLost);
        case VK_ERROR_INCOMPATIBLE_DRIVER: throw error("no driver for Vulkan 1.1 is installed");
        case VK_ERROR_INITIALIZATION_FAILED: throw error("the driver failed to initialise");
        default: throw error(text("Vulkan error ", static_cast<int>(result)));
    }
}

void mark_drivers_gone() { drivers_gone = true; }

bool drivers_are_gone() { return drivers_gone; }

}  // namespace tessera
