#include "runtime/vulkan/stream_cache.h"

#include <mutex>
#include <set>

namespace tessera {
namespace {

/// In numbers. It starts each batch item on a boundary of 4096 bytes, as in any VkMat.
constexpr int64_t kCapacityStep = 2048;

/// The memory of some caches, each of which is the start of the next. Lengths count the numbers of one head.
struct Room {
    std::shared_ptr<Buffer> buffer;
    int64_t capacity = 0;
    std::mutex mutex;
    std::multiset<int64_t> lengths;
};

/// The deleter of a cache's pointer to its buffer. So it goes wherever VkMats and recorded commands take the cache, and
/// gives up the rows when the last of them is gone.
struct Claim {
    void operator()(Buffer* /*buffer*/) const {
        const std::scoped_lock lock(room->mutex);
        room->lengths.erase(length);
    }

    std::shared_ptr<Room> room;
    std::multiset<int64_t>::iterator length;
};

/// Null if a live cache is longer than `from`, or if `to` does not fit.
std::shared_ptr<Buffer> claim(const std::shared_ptr<Room>& room, int64_t from, int64_t to) {
    std::unique_lock lock(room->mutex);
    // A full room would be dense, and so need shaders of its own.
    if (to >= room->capacity || room->lengths.upper_bound(from) != room->lengths.end()) return nullptr;
    const Claim made{room, room->lengths.insert(to)};
    lock.unlock();
    return {room->buffer.get(), made};
}

}  // namespace

Tensor extend_cache(Stream& stream, Tensor& past, const Dims& shape) {
    DeviceTensor place = *past.resident;
    const int64_t length = shape[2] * shape[3];
    if (const Claim* held = std::get_deleter<Claim>(place.buffer);
        held && place.pack == 1 && place.channel_step == held->room->capacity) {
        place.buffer = claim(held->room, past.shape[2] * past.shape[3], length);
        if (place.buffer) return resident_tensor(shape, place);
    }

    const auto room = std::make_shared<Room>();
    room->capacity = round_up(length + length / 2 + 1, kCapacityStep);
    place = {.halves = place.halves, .channel_step = room->capacity, .batch_step = shape[1] * room->capacity};
    room->buffer = stream.device()->borrow_buffer(shape[0] * place.batch_step * (place.halves ? 2 : 4), Memory::Device);
    place.buffer = claim(room, 0, length);
    const Tensor moved = resident_tensor(past.shape, place);
    stream.convert(past, moved);
    past = moved;
    return resident_tensor(shape, place);
}

bool is_cache(const std::shared_ptr<Buffer>& memory) { return std::get_deleter<Claim>(memory) != nullptr; }

}  // namespace tessera
