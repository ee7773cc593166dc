#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace tessera {

using CacheKey = std::vector<int64_t>;

/// A thread-safe map that keeps the entries used most recently. Values are destroyed outside its lock.
template <class T>
class LruCache {
public:
    explicit LruCache(size_t capacity) : capacity_(capacity) {}

    std::shared_ptr<T> find(const CacheKey& key) {
        const std::scoped_lock lock(mutex_);
        const auto found = index_.find(key);
        if (found == index_.end()) return nullptr;
        entries_.splice(entries_.begin(), entries_, found->second);
        return found->second->second;
    }

    /// Replaces any value that `key` had.
    void insert(const CacheKey& key, std::shared_ptr<T> value) {
        Entries added;
        Entries dropped;
        added.emplace_back(key, std::move(value));
        const std::scoped_lock lock(mutex_);
        const auto [at, is_new] = index_.try_emplace(key, added.begin());
        if (!is_new) dropped.splice(dropped.end(), entries_, std::exchange(at->second, added.begin()));
        entries_.splice(entries_.begin(), added);
        if (entries_.size() > capacity_) {
            index_.erase(entries_.back().first);
            dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
        }
    }

    /// Threads that miss at the same time each call `make`, so that none waits on a lock for it.
    template <class Make>
    std::shared_ptr<T> find_or_make(const CacheKey& key, const Make& make) {
        std::shared_ptr<T> value = find(key);
        if (!value) insert(key, value = make());
        return value;
    }

    void clear() {
        Entries dropped;
        const std::scoped_lock lock(mutex_);
        index_.clear();
        dropped.swap(entries_);
    }

private:
    using Entries = std::list<std::pair<CacheKey, std::shared_ptr<T>>>;

    const size_t capacity_;
    std::mutex mutex_;
    Entries entries_;  ///< newest first
    std::map<CacheKey, typename Entries::iterator> index_;
};

}  // namespace tessera
