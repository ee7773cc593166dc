#pragma once

#include "platform.h"
#include "vkallocator.h"

/// `fastMalloc` aligns to this many bytes.
#define NCNN_MALLOC_ALIGN 64
/// Vector code may read, but not write, this many bytes past what it asked `fastMalloc` for.
#define NCNN_MALLOC_OVERREAD 64

namespace ncnn {

/// Rounds up to a multiple of `alignment`, which is a power of two.
inline size_t alignSize(size_t size, int alignment) {
    const size_t mask = static_cast<size_t>(alignment) - 1;
    return (size + mask) & ~mask;
}

template <class T>
T* alignPtr(T* pointer, int alignment = static_cast<int>(sizeof(T))) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(alignSize(reinterpret_cast<size_t>(pointer), alignment));
}

/// Null when there is no memory.
NCNN_EXPORT void* fastMalloc(size_t size);
NCNN_EXPORT void fastFree(void* pointer);

/// Adds atomically, and returns the value before.
NCNN_EXPORT int NCNN_XADD(int* counter, int delta);

/// A source of host memory for Mats. It must outlive them.
class NCNN_EXPORT Allocator {
public:
    virtual ~Allocator();

    virtual void* fastMalloc(size_t size) = 0;
    virtual void fastFree(void* pointer) = 0;
};

/// Keeps freed blocks and hands them out again. Thread-safe.
class NCNN_EXPORT PoolAllocator : public Allocator {
public:
    PoolAllocator();
    ~PoolAllocator() override;

    /// A kept block serves only requests of at least `ratio` times its size. From 0, the default, to 1.
    void set_size_compare_ratio(float ratio);
    /// When no kept block serves a request and this many are kept, one is freed. The default is 10.
    void set_size_drop_threshold(size_t blocks);
    /// Frees the kept blocks.
    void clear();

    void* fastMalloc(size_t size) override;
    void fastFree(void* pointer) override;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// The same pool: a lock that nobody contends for costs too little to leave out.
class NCNN_EXPORT UnlockedPoolAllocator : public PoolAllocator {};

}  // namespace ncnn
