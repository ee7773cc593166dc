#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "kernel/capabilities.h"

namespace tessera {

/// In order of preference.
enum class DeviceKind : uint8_t { Discrete, Integrated, Virtual, Software };

/// Which hardware and driver a device is, in Vulkan's numbers.
struct DeviceIdentity {
    std::string name;
    DeviceKind kind = DeviceKind::Discrete;
    uint32_t vendor_id = 0;
    uint32_t device_id = 0;
    uint32_t api_version = 0;
    uint32_t driver_id = 0;  ///< a VkDriverId; 0 where the driver is too old to say
    uint32_t driver_version = 0;
    std::string driver_name;
    std::string driver_info;
    std::array<uint8_t, 16> pipeline_cache_uuid{};
};

/// Limits and features that matter to apps' own shaders and to quirks, and not to our shaders.
struct DeviceDetails {
    std::array<uint32_t, 3> max_workgroup_count{};
    std::array<uint32_t, 3> max_workgroup_size{};
    uint32_t max_workgroup_invocations = 0;
    size_t map_alignment = 0;
    size_t non_coherent_atom_size = 0;
    float timestamp_period = 0;  ///< nanoseconds
    uint32_t queue_family = 0;
    uint32_t queue_count = 0;  ///< how many are opened
    uint64_t heap_bytes = 0;   ///< of the largest device-local heap
    bool heap_is_mappable = false;
    uint32_t subgroup_size = 0;
    uint32_t min_subgroup_size = 0;
    uint32_t max_subgroup_size = 0;
    uint32_t max_workgroup_subgroups = 0;
    uint32_t subgroup_operations = 0;  ///< VkSubgroupFeatureFlags
    bool subgroup_size_control = false;
    bool full_subgroups = false;
    bool fp16_uniform = false;
    bool int8_uniform = false;
    bool int8_arithmetic = false;
    bool int16_arithmetic = false;
    bool fast_mixed_sign_dot_product = false;
    std::vector<std::string> extensions;
};

struct Quirk;

/// What is known about a GPU without opening it.
struct DeviceInfo {
    DeviceIdentity identity;
    Capabilities capabilities;
    DeviceDetails details;
    /// The rows of the table in gpu/quirks.h that match, and that `capabilities` already reflect.
    std::vector<const Quirk*> quirks;
};

}  // namespace tessera
