#pragma once

#include <cstddef>

#include "core/tensor.h"
#include "kernel/capabilities.h"

namespace tessera {

/// Writes `from` as fp32 or fp16 with the given strides, on up to `threads` threads, and never reads the target.
/// Returns false if a finite value is past the range of `type`.
bool store_as(NumberType type, const Tensor& from, std::byte* to, const Dims& strides, int threads = 1);

/// How many threads pay for moving this many elements between the host and mapped memory.
int copy_threads(int64_t elements);

}  // namespace tessera
