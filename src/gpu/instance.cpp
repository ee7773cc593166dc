#include "gpu/instance.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/log.h"

namespace tessera {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

#define TESSERA_GLOBAL_FUNCTION(entry, name) reinterpret_cast<PFN_##name>((entry)(nullptr, #name))

uint32_t loader_version(PFN_vkGetInstanceProcAddr entry) {
    uint32_t version = VK_API_VERSION_1_0;
    if (const auto query = TESSERA_GLOBAL_FUNCTION(entry, vkEnumerateInstanceVersion)) query(&version);
    return version;
}

bool has_validation_layer(PFN_vkGetInstanceProcAddr entry) {
    return std::ranges::any_of(
        enumerate<VkLayerProperties>(TESSERA_GLOBAL_FUNCTION(entry, vkEnumerateInstanceLayerProperties)),
        [](const VkLayerProperties& layer) { return std::string_view(layer.layerName) == validation_layer; });
}

/// MoltenVK is only listed to those who ask for it. Elsewhere the question would load every driver a second time.
bool lists_portability_drivers([[maybe_unused]] PFN_vkGetInstanceProcAddr entry) {
#ifdef __APPLE__
    const auto query = TESSERA_GLOBAL_FUNCTION(entry, vkEnumerateInstanceExtensionProperties);
    return std::ranges::any_of(
        enumerate<VkExtensionProperties>([&](uint32_t* count, auto items) { return query(nullptr, count, items); }),
        [](const VkExtensionProperties& extension) {
            return std::string_view(extension.extensionName) == VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
        });
#else
    return false;
#endif
}

VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                               VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data, void* validation) {
    const char* const id = data->pMessageIdName ? data->pMessageIdName : "";
    static_cast<const Validation*>(validation)->report(text(id, ": ", data->pMessage).c_str());
    return VK_FALSE;
}

}  // namespace

Instance::Instance(const Validation& validation) : validation_(validation) {
    PFN_vkGetInstanceProcAddr entry = load_vulkan();
    if (validation.intercept)
        entry = reinterpret_cast<PFN_vkGetInstanceProcAddr>(validation.intercept(reinterpret_cast<void*>(entry)));
    api_version_ = std::min(loader_version(entry), VK_API_VERSION_1_3);
    require(api_version_ >= VK_API_VERSION_1_1, "the Vulkan loader is older than version 1.1");

    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Tessera", .apiVersion = api_version_};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    std::vector<const char*> extensions;
    if (lists_portability_drivers(entry)) {
        extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }

    const VkBool32 on = VK_TRUE;
    const std::array settings{
        VkLayerSettingEXT{validation_layer, "validate_sync", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on},
        VkLayerSettingEXT{validation_layer, "syncval_shader_accesses_heuristic", VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1,
                          &on},
    };
    const VkLayerSettingsCreateInfoEXT layer_settings{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT, nullptr,
                                                      settings.size(), settings.data()};
    const bool validated = validation.report && has_validation_layer(entry);
    if (validated) {
        extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
        extensions.push_back(VK_EXT_LAYER_SETTINGS_EXTENSION_NAME);
        info.pNext = &layer_settings;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &validation_layer;
    } else if (validation.report) {
        log_message(validation_layer, " is not installed, so Vulkan calls are not validated");
    }
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    check_vulkan(TESSERA_GLOBAL_FUNCTION(entry, vkCreateInstance)(&info, nullptr, &handle_), "start Vulkan");
    vk_ = load_functions(entry, handle_);

    if (validated) {
        const VkDebugUtilsMessengerCreateInfoEXT messenger{
            .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
            .messageSeverity =
                VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            .messageType =
                VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
            .pfnUserCallback = forward_message,
            .pUserData = &validation_};
        if (vk_.vkCreateDebugUtilsMessengerEXT(handle_, &messenger, nullptr, &messenger_) != VK_SUCCESS)
            validation.report("validation messages cannot be received");
    }
}

Instance::~Instance() {
    if (drivers_are_gone()) return;
    if (messenger_) vk_.vkDestroyDebugUtilsMessengerEXT(handle_, messenger_, nullptr);
    if (!abandoned_) vk_.vkDestroyInstance(handle_, nullptr);
}

std::vector<VkPhysicalDevice> Instance::physical_devices() const {
    return enumerate<VkPhysicalDevice>(
        [&](uint32_t* count, auto items) { return vk_.vkEnumeratePhysicalDevices(handle_, count, items); });
}

}  // namespace tessera
