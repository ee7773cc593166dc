#pragma once

#include "api/net.h"
#include "harness/runner.h"

/// Workloads behind the public API, for benchmarks that time what an app would see.
namespace tessera::harness {

/// Throws the library's last error, unless `status` is 0.
void succeed(int status);

void load(ncnn::Net& net, const Workload& workload, const Target& target);

}  // namespace tessera::harness
