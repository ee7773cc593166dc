#pragma once

// Controls for the `operator new` in faulty_heap.cpp, which replaces the usual one in programs that link it.

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tessera::test {

/// Counts down. The allocation that finds it at 0 fails.
inline thread_local int64_t allocations_until_fault = -1;
/// Larger ones fail.
inline thread_local size_t largest_allocation = SIZE_MAX;
inline std::atomic<int64_t> live_allocations;

}  // namespace tessera::test
