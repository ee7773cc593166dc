#pragma once

#include <cstddef>
#include <functional>

namespace tessera {

/// Calls `job(0)` to `job(count - 1)` on as many threads as there are cores, the caller's among them. After a job has
/// thrown, no new one starts, and the first exception is rethrown. It starts threads, so it suits long jobs.
void run_in_parallel(size_t count, const std::function<void(size_t)>& job);

}  // namespace tessera
