#include "support/device.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <spirv-tools/libspirv.hpp>

namespace tessera {

std::shared_ptr<Device> test_device(std::string_view mask) { return open_device(0, mask); }

std::string spirv_errors(const Spirv& spirv, SpirvTarget target) {
    constexpr std::array environments{SPV_ENV_VULKAN_1_1, SPV_ENV_VULKAN_1_2, SPV_ENV_VULKAN_1_3};
    spvtools::SpirvTools tools(environments.at(static_cast<size_t>(target)));
    std::string errors;
    tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&, const char* message) {
        errors.append(message).append("\n");
    });
    return tools.Validate(spirv) ? "" : "invalid SPIR-V: " + errors;
}

Validation test_validation() {
    const char* const setting = std::getenv("TESSERA_VALIDATION");
    if (setting && std::string_view(setting) == "0") return {};
    return {.report = [](const char* message) { ADD_FAILURE() << message; },
            .check_module = [](const std::string& name, const Spirv& spirv,
                               SpirvTarget target) { EXPECT_EQ(spirv_errors(spirv, target), "") << name; }};
}

}  // namespace tessera
