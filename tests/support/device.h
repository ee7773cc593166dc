#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gpu/devices.h"

namespace tessera {

/// The default GPU, with `mask` (see gpu/mask.h) applied. In every test program, each message of the Vulkan validation
/// layer and each invalid SPIR-V module fails the running test, unless TESSERA_VALIDATION=0.
std::shared_ptr<Device> test_device(std::string_view mask = {});

/// What SPIRV-Tools finds wrong with a module; empty if it is valid.
std::string spirv_errors(const Spirv& spirv, SpirvTarget target);

/// The checks that `test_device` describes.
Validation test_validation();

}  // namespace tessera
