#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "gpu/device_info.h"

namespace tessera {

/// PCI and Khronos vendor ids.
enum class Vendor : uint32_t {
    Any = 0,
    Amd = 0x1002,
    Imagination = 0x1010,
    Arm = 0x13B5,
    Qualcomm = 0x5143,
    Intel = 0x8086,
    Vivante = 0x10002,
    Mesa = 0x10005,
};

enum class Remedy : uint8_t {
    None,  ///< the row records a device that is known to be good
    ShuffleBarriers,
    PreferShuffles,
    NoSubgroups,
    NoSubgroupArithmetic,
    NoFullSubgroups,  ///< pipelines do not ask for them, which also rules out matrices
    NoMatrices,
    NoFp16,
};

/// What is known about some devices and drivers. A device matches if it meets every field that is set.
struct Quirk {
    struct Range {
        uint32_t first = 0;
        uint32_t last = std::numeric_limits<uint32_t>::max();
    };

    Vendor vendor = Vendor::Any;
    std::string_view name;  ///< a part of the device's name
    uint32_t device_id = 0;
    uint32_t driver = 0;  ///< a VkDriverId
    Range driver_versions;
    bool (*condition)(const DeviceInfo&) = nullptr;

    Remedy remedy = Remedy::None;
    std::string_view symptom;
    std::string_view source;
};

std::span<const Quirk> known_quirks();

/// The rows that match, which does not depend on the device's matrix shapes.
std::vector<const Quirk*> find_quirks(const DeviceInfo& device);

/// Applies the remedies of `device.quirks` to its capabilities.
void apply_quirks(DeviceInfo& device);

/// The fast paths that a quirk can rule out.
enum class FastPath : uint8_t { Matrices, Shuffles, SubgroupArithmetic, Fp16, DotProducts };

/// The row that keeps `device` from using `path`, or null.
const Quirk* quirk_against(const DeviceInfo& device, FastPath path);

/// The remedy in a few words, such as "no subgroup operations".
std::string_view describe(Remedy remedy);

}  // namespace tessera
