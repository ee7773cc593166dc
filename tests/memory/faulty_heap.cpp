#include "memory/faulty_heap.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

using namespace tessera::test;

void* allocate(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) noexcept {
    void* memory = nullptr;
    if (allocations_until_fault-- == 0 || bytes > largest_allocation) return nullptr;
    if (posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof(void*)), std::max<size_t>(bytes, 1)) !=
        0)
        return nullptr;
    live_allocations++;
    return memory;
}

void* or_throw(void* memory) { return memory ? memory : throw std::bad_alloc(); }

void release(void* memory) noexcept {
    if (memory) live_allocations--;
    std::free(memory);
}

}  // namespace

void* operator new(size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(size_t bytes, std::align_val_t alignment) { return or_throw(allocate(bytes, alignment)); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
    return allocate(bytes, alignment);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { release(memory); }
