#include "plan/rehearsals.h"

#include <algorithm>
#include <set>

namespace tessera {
namespace {

bool gains_from_rehearsals(const Plan& plan, const Capabilities& device) {
    constexpr int64_t kCachedBytesPerUnit = 160 << 10;
    int64_t weight_bytes = 0;
    for (const PackedConstant& constant : plan.constants) weight_bytes += constant.bytes;
    // Only NVIDIA's GPUs have been measured.
    return device.fragments == Fragments::Known && uses_addresses(device) &&
           weight_bytes > kCachedBytesPerUnit * device.compute_units;
}

/// Gives every operand but the weights the memory of `stage`.
Dispatch rehearsal_of(Dispatch dispatch, int level, int stage, std::vector<Storage>& storages) {
    dispatch.workgroups = 1;
    dispatch.level = level;
    for (Dispatch::Operand& operand : dispatch.operands) {
        if (storages[operand.storage].space == Space::Constant) continue;
        storages[stage].bytes = std::max(storages[stage].bytes, storages[operand.storage].bytes);
        operand.storage = stage;
    }
    return dispatch;
}

}  // namespace

void add_rehearsals(Plan& plan, const Capabilities& device) {
    if (!gains_from_rehearsals(plan, device)) return;
    const int stage = static_cast<int>(plan.storages.size());
    plan.storages.push_back({Space::Arena});

    // They hide behind the longest product so far, which several may together hold up by this much.
    constexpr double kMostDelayCycles = 12000;
    int host_level = -1;
    double host_cycles = 0;
    std::set<std::string_view> known;
    for (const Step& step : plan.steps) {
        if (!step.problem) continue;
        const Dispatch& dispatch = step.dispatch;
        const double cycles = estimate_cycles(step.tile, *step.problem, device);
        // A halo tile's rehearsal stops after one chunk.
        const int64_t shares = ceil_div(dispatch.workgroups, 2 * device.compute_units) *
                               (step.tile.is_halo() ? step.tile.chunks(*step.problem) : 1);
        const double alone = cycles / static_cast<double>(shares);
        if (known.insert(dispatch.preamble).second && host_level >= 0 && host_level < dispatch.level &&
            alone < host_cycles + kMostDelayCycles)
            plan.rehearsals.push_back(rehearsal_of(dispatch, host_level, stage, plan.storages));
        if (cycles > host_cycles) {
            host_cycles = cycles;
            host_level = dispatch.level;
        }
    }
}

}  // namespace tessera
