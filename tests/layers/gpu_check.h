#pragma once

#include "layers/trial.h"

namespace tessera::test {

/// How a trial runs on the GPU.
struct GpuWay {
    const char* name;
    bool in_halves = false;
    /// Inputs and outputs pass through other kernels, so that the layers meet tensors as they do inside a network.
    bool is_surrounded = false;
    int elempack = 0;  ///< of inner tensors; 0 leaves it to the planner
    bool is_fused = true;
};

/// The way for trial number `index`. Every three in a row cover both precisions and both kinds of layout.
GpuWay gpu_way(int index, unsigned seed);

/// Fails the running test unless the GPU agrees with the CPU, both as users run it and in poisoned memory with guard
/// bytes. In fp32 the tolerance is 1e-4. It may round the trial's inputs to fp16.
void expect_gpu_agrees(const Trial& trial, GpuWay way, double fp16_tolerance);

}  // namespace tessera::test
