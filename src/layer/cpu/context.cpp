#include "layer/cpu/context.h"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <numeric>

namespace tessera::cpu {

Tensor BufferPool::allocate(const Dims& shape) {
    check_shape(shape);
    const int64_t size = volume(shape);
    const std::lock_guard lock(mutex_);
    auto fit = free_.lower_bound(size);
    if (fit == free_.end() || fit->first > 4 * size) {
        peak_ = std::max(peak_, in_use_ + size);
        for (; idle_ > 2 * peak_; free_.erase(free_.begin())) idle_ -= free_.begin()->first;
        fit = free_.emplace(size, Tensor::allocate(shape).data);
        idle_ += size;
    }

    // The map's node travels with the tensor, so that handing it back cannot fail.
    struct Lease {
        std::shared_ptr<BufferPool> pool;
        Blocks::node_type block;

        ~Lease() {
            const std::lock_guard lock(pool->mutex_);
            pool->in_use_ -= block.key();
            pool->idle_ += block.key();
            pool->free_.insert(std::move(block));
        }
    };
    const auto lease = std::make_shared<Lease>();
    lease->pool = shared_from_this();
    lease->block = free_.extract(fit);
    idle_ -= lease->block.key();
    in_use_ += lease->block.key();
    return {{lease, lease->block.mapped().get()}, shape, dense_strides(shape)};
}

Tensor WeightCache::dense(const Tensor& view) {
    if (view.is_dense()) return view.dense();
    const std::lock_guard lock(mutex_);
    for (auto [at, end] = entries_.equal_range(view.data.get()); at != end; ++at) {
        const Entry& entry = at->second;
        if (!entry.source.expired() && entry.shape == view.shape && entry.strides == view.strides) return entry.copy;
    }
    // Constants that were folded for one shape die with their program.
    std::erase_if(entries_, [](const auto& item) { return item.second.source.expired(); });
    return entries_.emplace(view.data.get(), Entry{view.data, view.shape, view.strides, view.dense()})->second.copy;
}

Tensor Context::allocate(const Dims& shape) const { return pool ? pool->allocate(shape) : Tensor::allocate(shape); }

Tensor Context::allocate(const Dims& shape, const Dims& order) const {
    return allocate(permuted(shape, order)).permuted(inverse_permutation(order));
}

Tensor Context::dense(const Tensor& x) const {
    if (x.is_dense()) return x.dense();
    Tensor result = allocate(x.shape);
    copy(x, result);
    return result;
}

void Context::copy(const Tensor& from, const Tensor& to) const {
    const Dims order = memory_order(to);
    const Tensor source = from.permuted(order);
    const Tensor target = to.permuted(order);
    int axis = 0;
    while (axis < source.shape.size() && source.shape[axis] < threads) axis++;
    if (axis == source.shape.size()) return tessera::copy(source, target);
    parallel_for(source.shape[axis], source.size() / source.shape[axis], [&](int64_t begin, int64_t end) {
        tessera::copy(source.sliced(axis, begin, end - begin), target.sliced(axis, begin, end - begin));
    });
}

void Context::parallel_for(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& body) const {
    constexpr double kCostWorthAThread = 30'000;
    const double worthwhile = static_cast<double>(count) * static_cast<double>(cost) / kCostWorthAThread;
    const auto parts = std::min(count, static_cast<int64_t>(std::min<double>(threads, worthwhile)));
    if (parts <= 1) return body(0, count);

    std::exception_ptr failure;
    // OpenMP ends and restarts threads when a team's size changes, so the size stays the same.
#pragma omp parallel for num_threads(threads)
    for (int64_t part = 0; part < parts; part++) {
        try {
            body(count * part / parts, count * (part + 1) / parts);
        } catch (...) {
#pragma omp critical(tessera_failure)
            failure = std::current_exception();
        }
    }
    if (failure) std::rethrow_exception(failure);
}

Dims memory_order(const Tensor& x) {
    Dims order = x.shape;
    std::iota(order.begin(), order.end(), 0);
    const auto weight = [&](int64_t axis) {
        const int64_t stride = std::abs(x.strides[static_cast<int>(axis)]);
        return std::pair(stride == 0 || x.shape[static_cast<int>(axis)] == 1 ? -INT64_MAX : -stride, axis);
    };
    std::ranges::sort(order, {}, weight);
    return order;
}

Dims channels_last(int rank) {
    Dims order{0};
    for (int axis = 2; axis < rank; axis++) order.push_back(axis);
    order.push_back(1);
    return order;
}

int64_t offset_of(const Dims& shape, const Dims& strides, int axes, int64_t index) {
    int64_t offset = 0;
    for (int axis = axes - 1; axis >= 0 && index > 0; axis--) {
        offset += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return offset;
}

}  // namespace tessera::cpu
