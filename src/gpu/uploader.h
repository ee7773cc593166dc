#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "gpu/device.h"

namespace tessera {

/// Fills a device's buffers through one staging buffer, which grows up to a bound and is kept.
class Uploader {
public:
    explicit Uploader(Device& device) : device_(device) {}

    void upload(std::span<const Device::Upload> uploads);

private:
    /// Sends uploads that fit the staging buffer together.
    void send(std::span<const Device::Upload* const> batch);
    /// Writes an upload that does not fit into host memory, and sends it piece by piece.
    void send_in_pieces(const Device::Upload& upload);

    Device& device_;
    std::mutex mutex_;
    std::shared_ptr<Buffer> staging_;
    std::unique_ptr<CommandList> commands_;
};

}  // namespace tessera
