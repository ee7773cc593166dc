#include "plan/memory.h"

#include <algorithm>
#include <climits>
#include <map>

namespace tessera {
namespace {

/// Hands out ranges of a growing address space, from the smallest hole that fits.
class Heap {
public:
    int64_t size() const { return size_; }

    int64_t take(int64_t bytes) {
        auto best = holes_.end();
        for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
            if (hole->second >= bytes && (best == holes_.end() || hole->second < best->second)) best = hole;
        }
        if (best == holes_.end()) {
            const bool hole_at_end = !holes_.empty() && holes_.rbegin()->first + holes_.rbegin()->second == size_;
            const int64_t offset = hole_at_end ? holes_.extract(std::prev(holes_.end())).key() : size_;
            size_ = offset + bytes;
            return offset;
        }
        const auto [offset, length] = *best;
        holes_.erase(best);
        if (length > bytes) holes_.emplace(offset + bytes, length - bytes);
        return offset;
    }

    void give_back(int64_t offset, int64_t bytes) {
        if (const auto after = holes_.extract(offset + bytes)) bytes += after.mapped();
        const auto next = holes_.lower_bound(offset);
        if (next != holes_.begin() && std::prev(next)->first + std::prev(next)->second == offset) {
            std::prev(next)->second += bytes;
        } else {
            holes_.emplace(offset, bytes);
        }
    }

private:
    std::map<int64_t, int64_t> holes_;  ///< offset to length
    int64_t size_ = 0;
};

int64_t assign_arena(Plan& plan) {
    struct Event {
        int level;
        bool release;
        int64_t negated_bytes;  ///< large ones first
        int storage;

        auto operator<=>(const Event&) const = default;
    };
    std::vector<std::pair<int, int>> lives(plan.storages.size(), {INT_MAX, -1});
    const auto note_uses = [&](const Dispatch& dispatch) {
        for (const Dispatch::Operand& operand : dispatch.operands) {
            auto& [first, last] = lives[operand.storage];
            first = std::min(first, dispatch.level);
            last = std::max(last, dispatch.level);
        }
    };
    for (const Step& step : plan.steps) note_uses(step.dispatch);
    std::ranges::for_each(plan.rehearsals, note_uses);

    std::vector<Event> events;
    const auto padded = [&](int storage) { return round_up(plan.storages[storage].bytes, kStorageAlignment); };
    for (int storage = 0; storage < std::ssize(lives); storage++) {
        const auto [first, last] = lives[storage];
        if (last < 0 || plan.storages[storage].space != Space::Arena) continue;
        events.push_back({first, false, -padded(storage), storage});
        events.push_back({last, true, 0, storage});
    }
    std::ranges::sort(events);

    Heap heap;
    for (const Event& event : events) {
        int64_t& offset = plan.storages[event.storage].offset;
        if (event.release) {
            heap.give_back(offset, padded(event.storage));
        } else {
            offset = heap.take(padded(event.storage));
        }
    }
    return heap.size();
}

}  // namespace

void assign_offsets(Plan& plan, int guard_bytes) {
    if (guard_bytes == 0) plan.arena_bytes = assign_arena(plan);
    for (Storage& storage : plan.storages) {
        if (storage.space == Space::Constant || (storage.space == Space::Arena && guard_bytes == 0)) continue;
        int64_t& used = storage.space == Space::Arena      ? plan.arena_bytes
                        : storage.space == Space::Input    ? plan.input_bytes
                        : storage.space == Space::Counters ? plan.counter_bytes
                                                           : plan.output_bytes;
        storage.offset = used;
        used += round_up(storage.bytes + guard_bytes, kStorageAlignment);
    }
}

}  // namespace tessera
