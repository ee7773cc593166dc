#pragma once

#include <memory>

#include "gpu/logical_device.h"

struct VmaAllocator_T;

namespace tessera {

/// Carves buffers out of a few blocks of device memory.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
public:
    explicit MemoryPool(std::shared_ptr<LogicalDevice> device);
    ~MemoryPool();
    MemoryPool(const MemoryPool&) = delete;
    MemoryPool& operator=(const MemoryPool&) = delete;

    std::shared_ptr<Buffer> create_buffer(size_t bytes, Memory memory);
    /// How much of the largest device-local heap this process can expect to get.
    uint64_t budget_bytes() const;

private:
    class PooledBuffer;

    std::shared_ptr<LogicalDevice> device_;
    VmaAllocator_T* allocator_ = nullptr;
};

/// What every `Buffer` is.
class VulkanBuffer : public Buffer {
public:
    VkBuffer handle() const { return handle_; }
    virtual const LogicalDevice& device() const = 0;

protected:
    VkBuffer handle_ = VK_NULL_HANDLE;
};

inline VkBuffer handle_of(const BufferRange& range) { return static_cast<const VulkanBuffer*>(range.buffer)->handle(); }

}  // namespace tessera
