#include "plan/warm_ups.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace tessera {
namespace {

double knob(const char* name, double usual) { return getenv(name) ? atof(getenv(name)) : usual; }  // XXX

/// Without the launch.
double cycles_of(const Step& step, const Capabilities& device) {
    if (step.problem) return estimate_cycles(step.tile, *step.problem, device);
    constexpr double kCopyCycles = 1500, kAttentionCycles = 6000;
    return (step.flops > 0 ? kAttentionCycles : kCopyCycles) + step.bytes / (16 * device.compute_units);
}

/// For each level, its longest step's.
std::vector<double> level_cycles(const Plan& plan, const Capabilities& device) {
    std::vector<double> cycles(plan.steps.back().dispatch.level + 1);
    for (const Step& step : plan.steps)
        cycles[step.dispatch.level] = std::max(cycles[step.dispatch.level], cycles_of(step, device));
    return cycles;
}

/// Runs one workgroup of each product's shader beside an earlier step that takes as long, on memory that nothing reads.
void rehearse_products(Plan& plan, const Capabilities& device, std::span<const double> cycles) {
    const int stage = static_cast<int>(plan.storages.size());
    plan.storages.push_back({Space::Arena});
    std::set<std::string_view> known;
    for (const Step& step : plan.steps) {
        if (!step.problem || !known.insert(step.dispatch.preamble).second || step.dispatch.level == 0) continue;
        const auto longest = std::ranges::max_element(cycles.first(step.dispatch.level));
        const auto waves = static_cast<double>(ceil_div(step.dispatch.workgroups, 2 * device.compute_units));
        if (cycles_of(step, device) / waves > *longest + knob("X_RS", 12000)) continue;
        Dispatch& rehearsal = plan.warm_ups.emplace_back(step.dispatch);
        rehearsal.workgroups = 1;
        rehearsal.level = static_cast<int>(longest - cycles.begin());
        for (Dispatch::Operand& operand : rehearsal.operands) {
            if (plan.storages[operand.storage].space == Space::Constant) continue;
            plan.storages[stage].bytes = std::max(plan.storages[stage].bytes, plan.storages[operand.storage].bytes);
            operand.storage = stage;
        }
    }
}

}  // namespace

void add_warm_ups(Plan& plan, const Capabilities& device) {
    int64_t weight_bytes = 0;
    for (const PackedConstant& constant : plan.constants) weight_bytes += constant.bytes;
    if (device.fragments == Fragments::Opaque || !uses_addresses(device) || plan.steps.empty() ||
        weight_bytes < knob("X_MIN", 160) * 1024 * device.compute_units)
        return;
    const std::vector<double> cycles = level_cycles(plan, device);
    if (knob("X_RS", 4000) > -1e5) rehearse_products(plan, device, cycles);
    std::ranges::stable_sort(plan.warm_ups, {}, &Dispatch::level);
}

}  // namespace tessera
