#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "gpu/device.h"

namespace tessera {

/// Buffers and command lists that were lent and have come back, kept for the next borrower. Thread-safe. What is out on
/// loan may outlive it.
class Spares : public std::enable_shared_from_this<Spares> {
public:
    /// Past `limit` bytes, the buffers that came back first are freed.
    explicit Spares(uint64_t limit) : limit_(limit) {}

    std::shared_ptr<Buffer> lend_buffer(Device& device, size_t bytes, Memory memory);
    std::shared_ptr<CommandList> lend_command_list(Device& device);
    /// Returns whether there were any.
    bool free_buffers();

private:
    struct Spare {
        std::shared_ptr<Buffer> buffer;
        Memory memory;
    };

    template <class Item, class Keep>
    std::shared_ptr<Item> lend(std::shared_ptr<Item> item, Keep keep);
    void keep_buffer(Spare spare);

    const uint64_t limit_;
    std::mutex mutex_;
    std::deque<Spare> buffers_;  ///< the latest first
    uint64_t bytes_ = 0;
    std::vector<std::shared_ptr<CommandList>> lists_;
};

}  // namespace tessera
