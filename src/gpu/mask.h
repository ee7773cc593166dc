#pragma once

#include <string_view>

#include "kernel/capabilities.h"

namespace tessera {

/// Makes a device look like a lesser one. `mask` holds any of these, with commas between:
/// `min_limits`, `no_fp16`, `no_int8`, `no_addresses`, `no_subgroups`, `no_subgroup_arithmetic`, `no_matrices`,
/// `no_coopmat2`, `vulkan11` (use the device through Vulkan 1.1 and its extensions), and `baseline`, which is all of
/// them. `no_fragments` and `simulated_fragments` set `Capabilities::fragments`, and `any_dot_product` uses
/// dot products that are only imitated. Throws on any other word.
void apply_mask(std::string_view mask, Capabilities& capabilities);

bool masks_vulkan_version(std::string_view mask);

}  // namespace tessera
