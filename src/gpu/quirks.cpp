#include "gpu/quirks.h"

#include <algorithm>
#include <array>

#include "gpu/mask.h"

namespace tessera {
namespace {

struct Effect {
    std::string_view words;
    std::string_view mask;
};

/// In the order of `Remedy`.
constexpr std::array effects{
    Effect{"none needed", ""},
    Effect{"memory barriers around shuffles", ""},
    Effect{"shuffles in place of shared memory", ""},
    Effect{"no subgroup operations", "no_subgroups"},
    Effect{"no subgroup arithmetic", "no_subgroup_arithmetic"},
    Effect{"no demand for full subgroups, and so no cooperative matrices", "no_matrices"},
    Effect{"no cooperative matrices", "no_matrices"},
    Effect{"no fp16", "no_fp16"},
};

const Effect& effect_of(Remedy remedy) { return effects.at(static_cast<size_t>(remedy)); }

bool advertises_matrices(const DeviceInfo& device) {
    return std::ranges::any_of(device.details.extensions,
                               [](const std::string& name) { return name.ends_with("_cooperative_matrix"); });
}

bool matches(const Quirk& quirk, const DeviceInfo& device) {
    const DeviceIdentity& id = device.identity;
    return static_cast<uint32_t>(quirk.vendor) == id.vendor_id && id.name.find(quirk.name) != std::string::npos &&
           (quirk.device_id == 0 || quirk.device_id == id.device_id) &&
           (quirk.driver == 0 || quirk.driver == id.driver_id) && id.driver_version >= quirk.driver_versions.first &&
           id.driver_version <= quirk.driver_versions.last && (!quirk.condition || quirk.condition(device)) &&
           (quirk.remedy != Remedy::NoMatrices || advertises_matrices(device));
}

bool rules_out(Remedy remedy, FastPath path) {
    Capabilities can{.fp16_storage = true, .subgroup_arithmetic = true, .subgroup_shuffle = true, .khr_shapes = {{}}};
    apply_mask(effect_of(remedy).mask, can);
    const std::array is_left{!can.khr_shapes.empty(), can.subgroup_shuffle, can.subgroup_arithmetic, can.fp16_storage};
    return !is_left.at(static_cast<size_t>(path));
}

}  // namespace

std::vector<const Quirk*> find_quirks(const DeviceInfo& device) {
    std::vector<const Quirk*> found;
    for (const Quirk& quirk : known_quirks()) {
        if (matches(quirk, device)) found.push_back(&quirk);
    }
    return found;
}

void apply_quirks(DeviceInfo& device) {
    for (const Quirk* quirk : device.quirks) {
        apply_mask(effect_of(quirk->remedy).mask, device.capabilities);
        if (quirk->remedy == Remedy::ShuffleBarriers) device.capabilities.shuffle_needs_barriers = true;
        if (quirk->remedy == Remedy::PreferShuffles) device.capabilities.slow_shared_memory = true;
        if (quirk->remedy == Remedy::NoFullSubgroups) device.details.full_subgroups = false;
    }
}

const Quirk* quirk_against(const DeviceInfo& device, FastPath path) {
    const auto found =
        std::ranges::find_if(device.quirks, [&](const Quirk* quirk) { return rules_out(quirk->remedy, path); });
    return found == device.quirks.end() ? nullptr : *found;
}

std::string_view describe(Remedy remedy) { return effect_of(remedy).words; }

}  // namespace tessera
