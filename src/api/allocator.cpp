#include "api/allocator.h"

#include <atomic>
#include <map>
#include <new>

#include "core/log.h"

namespace ncnn {

void* fastMalloc(size_t size) {
    if (size > PTRDIFF_MAX - NCNN_MALLOC_OVERREAD) return nullptr;
    return operator new(size + NCNN_MALLOC_OVERREAD, std::align_val_t{NCNN_MALLOC_ALIGN}, std::nothrow);
}

void fastFree(void* pointer) { operator delete(pointer, std::align_val_t{NCNN_MALLOC_ALIGN}); }

int NCNN_XADD(int* counter, int delta) { return std::atomic_ref(*counter).fetch_add(delta, std::memory_order_acq_rel); }

Allocator::~Allocator() = default;

struct PoolAllocator::State {
    Mutex mutex;
    std::multimap<size_t, void*> kept;
    std::map<void*, size_t> lent;
    float least_ratio = 0;
    size_t most_kept = 10;
};

PoolAllocator::PoolAllocator() : state_(std::make_unique<State>()) {}

PoolAllocator::~PoolAllocator() {
    clear();
    if (!state_->lent.empty())
        tessera::log_message("a PoolAllocator was destroyed before ", state_->lent.size(), " Mats that use it");
}

void PoolAllocator::set_size_compare_ratio(float ratio) {
    if (!(ratio >= 0 && ratio <= 1)) return tessera::log_message("size compare ratio ", ratio, " is not in [0, 1]");
    const MutexLockGuard lock(state_->mutex);
    state_->least_ratio = ratio;
}

void PoolAllocator::set_size_drop_threshold(size_t blocks) {
    const MutexLockGuard lock(state_->mutex);
    state_->most_kept = blocks;
}

void PoolAllocator::clear() {
    const MutexLockGuard lock(state_->mutex);
    for (const auto& [size, block] : state_->kept) ncnn::fastFree(block);
    state_->kept.clear();
}

void* PoolAllocator::fastMalloc(size_t size) {
    const MutexLockGuard lock(state_->mutex);
    auto& kept = state_->kept;
    const auto fit = kept.lower_bound(size);
    if (fit != kept.end() && static_cast<double>(size) >= static_cast<double>(fit->first) * state_->least_ratio) {
        const auto [capacity, block] = *fit;
        kept.erase(fit);
        state_->lent[block] = capacity;
        return block;
    }
    if (!kept.empty() && kept.size() >= state_->most_kept) {
        // Sizes have drifted: drop the block at the far end from this request.
        const auto stale = fit == kept.end() ? kept.begin() : std::prev(kept.end());
        ncnn::fastFree(stale->second);
        kept.erase(stale);
    }
    void* block = ncnn::fastMalloc(size);
    if (block) state_->lent[block] = size;
    return block;
}

void PoolAllocator::fastFree(void* pointer) {
    if (!pointer) return;
    const MutexLockGuard lock(state_->mutex);
    const auto loan = state_->lent.extract(pointer);
    if (!loan) return tessera::log_message("a PoolAllocator was given back memory that it did not lend");
    state_->kept.emplace(loan.mapped(), pointer);
}

}  // namespace ncnn
