#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/compiler.h"
#include "gpu/device.h"
#include "gpu/device_info.h"

namespace tessera {

/// The GPUs with Vulkan 1.1 or later, best first, so that index 0 is the default. The first call starts Vulkan; where
/// that finds none, it logs why, once, and the list is empty. The list is valid until the process ends.
const std::vector<DeviceInfo>& list_devices();

/// The one `Device` that everybody shares for a GPU and a mask (see `apply_mask`), on top of TESSERA_DEVICE_MASK.
/// It stays open until `close_devices` or the end of the process, and beyond that while anything of it is held.
std::shared_ptr<Device> open_device(int index = 0, std::string_view mask = {});

/// Lets go of Vulkan and of every device. Whoever holds one can go on using it, and later calls start afresh.
void close_devices();

/// Checks for tests and diagnosis.
struct Validation {
    /// Gets each message of the Khronos validation layer, which is loaded if this is set and the layer is installed.
    void (*report)(const char* message) = nullptr;
    /// Sees every module before the driver does.
    void (*check_module)(const std::string& name, const Spirv& spirv, SpirvTarget target) = nullptr;
    /// Gets the loader's vkGetInstanceProcAddr and returns one to use in its place, which can make any call fail.
    void* (*intercept)(void* entry_point) = nullptr;
};

/// Takes effect when Vulkan next starts.
void set_validation(const Validation& validation);

}  // namespace tessera
