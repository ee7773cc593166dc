#pragma once

#include "runtime/vulkan/stream.h"

/// KV caches that grow in place. A cache is a resident [n, heads, rows, width] tensor with room after the rows of each
/// head. It shares that memory with the caches that it grew from, so its values must never be changed.
namespace tessera {

/// A cache of `shape` whose first rows are those of `past`, and whose other rows are the caller's to write. They follow
/// `past` where it lies if there is room that no live cache uses. Otherwise `past` is first set to a roomier copy.
Tensor extend_cache(Stream& stream, Tensor& past, const Dims& shape);

bool is_cache(const std::shared_ptr<Buffer>& memory);

}  // namespace tessera
