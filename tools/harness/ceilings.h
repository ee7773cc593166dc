#pragma once

#include "harness/runner.h"

namespace tessera::harness {

/// The best that a device does, which gives each step a time that it cannot beat.
struct Ceilings {
    double teraflops;
    double gigabytes_per_second;
    double step_microseconds;  ///< of a step that has nothing to do

    double arithmetic_microseconds(const StepReport& step) const { return step.flops / teraflops / 1e6; }
    double memory_microseconds(const StepReport& step) const { return step.bytes / gigabytes_per_second / 1e3; }
};

/// Times a large matrix product, a large copy and an empty step on a GPU.
Ceilings measure_ceilings(const Target& target);

}  // namespace tessera::harness
