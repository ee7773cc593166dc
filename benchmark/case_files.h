#pragma once

#include "harness/runner.h"

namespace tessera::harness {

/// Writes what another program needs to run a workload and check itself:
///
///     model.param, model.bin
///     input0.npy, ...        each with its batch axis
///     reference0.npy, ...    the CPU's values of `telling_blobs`
///     case.json              {model, input, inputs: [{blob}], outputs: [{blob}], references: [{blob, gain}]}
void write_case(const Workload& workload, const Target& cpu_target, const std::filesystem::path& folder);

}  // namespace tessera::harness
