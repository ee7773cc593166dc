#include "gpu/spares.h"

#include <algorithm>
#include <utility>

#include "core/shape.h"

namespace tessera {
namespace {

constexpr size_t most_buffers = 64;
constexpr size_t size_step = 4096;

}  // namespace

/// When the last copy of the result is gone, `keep(spares, item)` is called under the lock.
template <class Item, class Keep>
std::shared_ptr<Item> Spares::lend(std::shared_ptr<Item> item, Keep keep) {
    Item* const address = item.get();
    return {address, [lender = weak_from_this(), item = std::move(item), keep](Item*) mutable {
                try {
                    if (const std::shared_ptr<Spares> spares = lender.lock()) {
                        const std::scoped_lock lock(spares->mutex_);
                        keep(*spares, std::move(item));
                    }
                } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the item is freed instead
                }
            }};
}

std::shared_ptr<Buffer> Spares::lend_buffer(Device& device, size_t bytes, Memory memory) {
    const size_t wanted = std::max(bytes, round_up(bytes, size_step));
    std::shared_ptr<Buffer> buffer;
    {
        const std::scoped_lock lock(mutex_);
        const auto waste = [&](const Spare& spare) {
            return spare.memory == memory && spare.buffer->size() >= wanted ? spare.buffer->size() - wanted : SIZE_MAX;
        };
        // Among equals the oldest, so that repeated work gets the same buffers and can be replayed.
        const auto best = std::ranges::min_element(
            buffers_, {}, [&](const Spare& spare) { return std::pair(waste(spare), spare.buffer->serial()); });
        if (best != buffers_.end() && waste(*best) <= wanted / 2) {
            buffer = std::move(best->buffer);
            bytes_ -= buffer->size();
            buffers_.erase(best);
        }
    }
    if (!buffer) buffer = device.create_buffer(wanted, memory);
    return lend(std::move(buffer),
                [memory](Spares& spares, auto back) { spares.keep_buffer({std::move(back), memory}); });
}

void Spares::keep_buffer(Spare spare) {
    bytes_ += buffers_.emplace_front(std::move(spare)).buffer->size();
    for (; bytes_ > limit_ || buffers_.size() > most_buffers; buffers_.pop_back())
        bytes_ -= buffers_.back().buffer->size();
}

std::shared_ptr<CommandList> Spares::lend_command_list(Device& device) {
    std::shared_ptr<CommandList> list;
    if (const std::scoped_lock lock(mutex_); !lists_.empty()) {
        list = std::move(lists_.back());
        lists_.pop_back();
    }
    if (!list) list = device.create_command_list();
    return lend(std::move(list), [](Spares& spares, auto back) { spares.lists_.push_back(std::move(back)); });
}

bool Spares::free_buffers() {
    const std::scoped_lock lock(mutex_);
    buffers_.clear();
    return std::exchange(bytes_, 0) > 0;
}

}  // namespace tessera
