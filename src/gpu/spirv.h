#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "gpu/device.h"

namespace tessera {

using WorkgroupSize = std::array<uint32_t, 3>;

struct AppShader {
    ShaderVariant variant;
    WorkgroupSize workgroup_size{};
};

/// Prepares an app's compute module, whose constants 0, 1, ... take `specializations`. It gets workgroups of `size`,
/// unless it declares a size of its own. Throws if it is not SPIR-V, or binds anything but storage buffers of set 0.
AppShader prepare_app_shader(Spirv module, std::span<const uint32_t> specializations, const WorkgroupSize& size);

}  // namespace tessera
