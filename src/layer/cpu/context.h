#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "core/tensor.h"

namespace tessera::cpu {

/// Recycles tensors' memory, since fresh pages cost more than most operations. It never holds much more than the
/// most that was in use at once. Thread-safe.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
public:
    /// Dense and uninitialised. The memory returns to the pool with the tensor's last copy.
    Tensor allocate(const Dims& shape);

private:
    using Blocks = std::multimap<int64_t, std::shared_ptr<float>>;

    std::mutex mutex_;
    Blocks free_;
    int64_t idle_ = 0;
    int64_t in_use_ = 0;
    int64_t peak_ = 0;
};

/// Dense copies of views of constants, made once for all of a backend's programs. Thread-safe.
class WeightCache {
public:
    Tensor dense(const Tensor& view);

private:
    struct Entry {
        std::weak_ptr<float> source;
        Dims shape;
        Dims strides;
        Tensor copy;
    };

    std::mutex mutex_;
    std::multimap<const float*, Entry> entries_;
};

/// What an operation runs with.
struct Context {
    int threads = 1;
    BufferPool* pool = nullptr;
    /// Set while the operation's second input is a constant.
    WeightCache* weight_cache = nullptr;

    Tensor allocate(const Dims& shape) const;
    /// A tensor whose axes lie in memory in `order`, outermost first.
    Tensor allocate(const Dims& shape, const Dims& order) const;
    /// `x` if it is dense, else a dense copy.
    Tensor dense(const Tensor& x) const;
    /// The same for a view of the operation's second input.
    Tensor dense_weights(const Tensor& view) const { return weight_cache ? weight_cache->dense(view) : dense(view); }
    void copy(const Tensor& from, const Tensor& to) const;

    /// Calls `body(begin, end)` on ranges that cover [0, count), with as many threads as pay for items of `cost`
    /// simple operations each.
    void parallel_for(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body) const;
};

/// The axes of `x` as they lie in memory, outermost first.
Dims memory_order(const Tensor& x);

/// The order that moves axis 1 to the end.
Dims channels_last(int rank);

/// The offset of the element that is number `index` in row-major order over the first `axes` axes.
int64_t offset_of(const Dims& shape, const Dims& strides, int axes, int64_t index);

}  // namespace tessera::cpu
