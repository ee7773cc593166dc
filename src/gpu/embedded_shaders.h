#pragma once

#include <span>
#include <string_view>

namespace tessera {

struct ShaderFile {
    std::string_view name;
    std::string_view source;
};

/// Every file under src/layer/vulkan/shader, named relative to that folder.
std::span<const ShaderFile> embedded_shaders();

}  // namespace tessera
