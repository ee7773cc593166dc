#include "runtime/vulkan/executable.h"

#include <algorithm>
#include <atomic>

namespace tessera {
namespace {

/// About a tenth of a second on one compute unit of a slow GPU, well inside any watchdog's patience.
constexpr double kFlopsPerUnitAndSubmission = 4e9;
constexpr double kFlopsPerByte = 8;

uint64_t next_id() {
    static std::atomic<uint64_t> count = 0;
    return ++count;
}

/// Takes the steps' preambles, which nothing needs afterwards.
std::vector<ShaderVariant> take_variants(Plan& plan) {
    std::vector<ShaderVariant> variants;
    variants.reserve(plan.steps.size() + plan.rehearsals.size());
    const auto take = [&](Dispatch& dispatch) {
        variants.push_back({std::string(dispatch.file), std::move(dispatch.preamble),
                            dispatch.by_address ? 0 : dispatch.operands.size(), dispatch.full_subgroups});
    };
    for (Step& step : plan.steps) take(step.dispatch);
    std::ranges::for_each(plan.rehearsals, take);
    return variants;
}

}  // namespace

Executable::Executable(Plan made, Device& device, WeightStore& weights, bool keep_weights)
    : id(next_id()),
      plan(std::move(made)),
      pipelines(device.pipelines(take_variants(plan))),
      constants(weights.fetch(plan.constants, keep_weights)),
      flops_per_submission(kFlopsPerUnitAndSubmission * device.capabilities().compute_units) {}

void Executable::encode(CommandList& commands, const Locator& locate, int timed_burst) const {
    const bool timed = timed_burst > 0;
    const auto range_of = [&](const Storage& storage) {
        if (storage.space != Space::Constant) return locate(storage);
        const DeviceConstant& constant = constants[storage.index];
        return BufferRange{constant.buffer.get(), constant.offset, static_cast<size_t>(storage.bytes)};
    };

    const auto add = [&](const Dispatch& dispatch, const Pipeline& pipeline) {
        auto words = dispatch.words;
        SmallVector<BufferRange, 16> bindings;
        for (int slot = 0; slot < dispatch.operands.size(); slot++) {
            const Dispatch::Operand& operand = dispatch.operands[slot];
            const BufferRange range = range_of(plan.storages[operand.storage]);
            if (dispatch.by_address) {
                const uint64_t address = range.buffer->address() + range.offset + operand.byte_offset;
                words[2 * slot] = static_cast<uint32_t>(address);
                words[2 * slot + 1] = static_cast<uint32_t>(address >> 32);
            } else {
                bindings.push_back(range);
            }
        }
        const int64_t rows = ceil_div(dispatch.workgroups, Dispatch::kWorkgroupsPerRow);
        const int64_t columns = std::min(dispatch.workgroups, Dispatch::kWorkgroupsPerRow);
        commands.dispatch(pipeline, {bindings.begin(), bindings.end()}, {words.begin(), words.end()},
                          {static_cast<uint32_t>(columns), static_cast<uint32_t>(rows), 1});
    };

    if (timed) commands.timestamp();
    double flops = 0;
    size_t rehearsal = 0;
    for (size_t i = 0; i < plan.steps.size(); i++) {
        const Step& step = plan.steps[i];
        const Dispatch& dispatch = step.dispatch;
        if (flops > flops_per_submission) {
            commands.cut();
            flops = 0;
        } else if (i > 0 && (timed || dispatch.level != plan.steps[i - 1].dispatch.level)) {
            commands.barrier();
        }
        flops += step.flops + kFlopsPerByte * step.bytes;

        for (; rehearsal < plan.rehearsals.size() && plan.rehearsals[rehearsal].level == dispatch.level; rehearsal++)
            add(plan.rehearsals[rehearsal], *pipelines[plan.steps.size() + rehearsal]);
        for (int repeat = 0; repeat < std::max(timed_burst, 1); repeat++) {
            if (repeat > 0) commands.barrier();
            add(dispatch, *pipelines[i]);
        }
        if (timed) commands.timestamp();
    }
}

}  // namespace tessera
