#pragma once

#include <functional>
#include <vector>

#include "runtime/vulkan/weight_store.h"

namespace tessera {

/// A plan with its pipelines and constants on a device. It is immutable, and shared between threads.
struct Executable {
    Executable(Plan made, Device& device, WeightStore& weights, bool keep_weights);

    /// Gives the memory of a storage that is not a constant.
    using Locator = std::function<BufferRange(const Storage&)>;

    /// With a `timed_burst`, the steps run one by one, each that many times, with a timestamp before and after.
    void encode(CommandList& commands, const Locator& locate, int timed_burst = 0) const;

    /// No two executables of a process have the same.
    uint64_t id;
    Plan plan;
    std::vector<const Pipeline*> pipelines;  ///< one for each step, and then for each rehearsal
    std::vector<DeviceConstant> constants;
    /// Steps of more work than this go to separate submissions.
    double flops_per_submission;
};

}  // namespace tessera
