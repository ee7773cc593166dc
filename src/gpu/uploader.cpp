#include "gpu/uploader.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/parallel.h"

namespace tessera {
namespace {

constexpr size_t min_staging_bytes = size_t{1} << 20;
constexpr size_t max_staging_bytes = size_t{32} << 20;

/// Keeps each writer's memory aligned, and on cache lines of its own.
size_t staged_bytes(const Device::Upload& upload) { return (upload.target.size + 255) / 256 * 256; }

}  // namespace

void Uploader::upload(std::span<const Device::Upload> uploads) {
    std::vector<const Device::Upload*> batch;
    std::vector<const Device::Upload*> large;
    size_t batch_bytes = 0;
    for (const Device::Upload& upload : uploads) {
        const size_t bytes = staged_bytes(upload);
        if (bytes == 0) continue;
        if (bytes > max_staging_bytes) {
            large.push_back(&upload);
            continue;
        }
        if (batch_bytes + bytes > max_staging_bytes) {
            send(batch);
            batch.clear();
            batch_bytes = 0;
        }
        batch.push_back(&upload);
        batch_bytes += bytes;
    }
    if (!batch.empty()) send(batch);
    run_in_parallel(large.size(), [&](size_t i) { send_in_pieces(*large[i]); });
}

void Uploader::send(std::span<const Device::Upload* const> batch) {
    std::vector<size_t> offsets{0};
    for (const Device::Upload* upload : batch) offsets.push_back(offsets.back() + staged_bytes(*upload));

    const std::scoped_lock lock(mutex_);
    if (!commands_) commands_ = device_.create_command_list();
    if (!staging_ || staging_->size() < offsets.back()) {
        staging_.reset();
        // Cached memory, since packing weights writes out of order.
        staging_ = device_.create_buffer(std::bit_ceil(std::max(offsets.back(), min_staging_bytes)), Memory::Download);
    }
    run_in_parallel(batch.size(), [&](size_t i) { batch[i]->write(staging_->mapped() + offsets[i]); });
    staging_->flush();

    commands_->begin();
    for (size_t i = 0; i < batch.size(); i++)
        commands_->copy({staging_.get(), offsets[i], batch[i]->target.size}, batch[i]->target);
    commands_->end();
    commands_->submit();
    commands_->wait();
}

void Uploader::send_in_pieces(const Device::Upload& upload) {
    const BufferRange& target = upload.target;
    std::vector<std::byte> whole(target.size);
    upload.write(whole.data());
    for (size_t done = 0; done < target.size; done += max_staging_bytes) {
        const size_t bytes = std::min(max_staging_bytes, target.size - done);
        const Device::Upload piece{{target.buffer, target.offset + done, bytes},
                                   [&](std::byte* staged) { std::memcpy(staged, &whole[done], bytes); }};
        send(std::array{&piece});
    }
}

}  // namespace tessera
