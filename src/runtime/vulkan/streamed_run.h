#pragma once

#include <span>
#include <vector>

#include "runtime/vulkan/executable.h"
#include "runtime/vulkan/stream.h"

namespace tessera {

struct StreamedRun {
    /// Resident, dense and fp32. They mean nothing if the plan uses fp16 and `wide` is not empty.
    std::vector<Tensor> outputs;
    WideLayers wide;
};

/// Appends a plan to a stream, and finishes that, since only then is it known whether fp16 was enough. The inputs may
/// be anywhere, and are left as they were.
StreamedRun run_in_stream(Stream& stream, const Executable& executable, std::span<const Tensor> inputs);

}  // namespace tessera
