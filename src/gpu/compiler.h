#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/cache.h"
#include "gpu/device.h"

namespace tessera {

/// The Vulkan version that a module is for. They take SPIR-V 1.3, 1.5 and 1.6.
enum class SpirvTarget : uint8_t { Vulkan11, Vulkan12, Vulkan13 };

/// Compiles a GLSL compute shader, with `preamble` after its `#version` line. It may include the embedded files.
/// Needs no device, and throws with the compiler's log, in which the source is called `name`.
Spirv compile_glsl(std::string_view name, std::string_view source, std::string_view preamble, SpirvTarget target);

Spirv compile_shader(const ShaderVariant& variant, SpirvTarget target);

/// Changes with the compiler's version and with any embedded shader.
const Digest& compiler_digest();

/// Takes the module from `cache`, or compiles it and stores it there.
Spirv compile_cached(const ShaderVariant& variant, SpirvTarget target, Cache& cache);

}  // namespace tessera
