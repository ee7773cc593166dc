#include "gpu/memory.h"

#include <algorithm>

#include "core/error.h"
#include "gpu/vma.h"

namespace tessera {
namespace {

/// The first block of a memory type is an eighth of this, and the next ones double. A buffer of more than half of it
/// gets an allocation of its own.
constexpr VkDeviceSize block_bytes = 8 << 20;
constexpr VkDeviceSize buffer_alignment = 256;

constexpr VkMemoryPropertyFlags device_local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags host_visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags host_coherent = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags host_cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// Where to look for memory, best first.
std::vector<VmaAllocationCreateInfo> places_for(Memory memory) {
    const auto mapped = [](VkMemoryPropertyFlags required, VmaAllocationCreateFlags flags = 0) {
        return VmaAllocationCreateInfo{.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | flags,
                                       .requiredFlags = host_visible | required,
                                       .preferredFlags = host_coherent};
    };
    // The mappable part of a card's memory can be as small as 256 MB, which the driver needs too.
    if (memory == Memory::Upload) return {mapped(device_local, VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT), mapped(0)};
    if (memory == Memory::Download) return {mapped(host_cached), mapped(0)};
    return {{.requiredFlags = device_local}};
}

}  // namespace

class MemoryPool::PooledBuffer final : public VulkanBuffer {
public:
    PooledBuffer(std::shared_ptr<MemoryPool> pool, size_t bytes, Memory memory) : pool_(std::move(pool)), size_(bytes) {
        LogicalDevice& device = *pool_->device_;
        const bool addressed = device.capabilities().buffer_addresses;
        VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = std::max<VkDeviceSize>(bytes, 4),
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_DST_BIT};
        if (addressed) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

        VmaAllocationInfo allocated{};
        VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
        for (const VmaAllocationCreateInfo& place : places_for(memory)) {
            result = vmaCreateBufferWithAlignment(pool_->allocator_, &info, &place, buffer_alignment, &handle_,
                                                  &allocation_, &allocated);
            if (result == VK_SUCCESS || result == VK_ERROR_DEVICE_LOST) break;
        }
        if (result != VK_SUCCESS) device.check(result, text("allocate ", bytes, " bytes"));

        if (memory != Memory::Device) mapped_ = static_cast<std::byte*>(allocated.pMappedData);
        properties_ = device.physical().memory().memoryTypes[allocated.memoryType].propertyFlags;
        if (addressed) {
            const VkBufferDeviceAddressInfo query{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, handle_};
            address_ = device.vk().vkGetBufferDeviceAddress(device.handle(), &query);
        }

        LogicalDevice::Counters& counters = device.counters();
        serial_ = counters.buffers_created++;
        const int64_t in_use = counters.bytes_in_use += static_cast<int64_t>(size_);
        int64_t peak = counters.peak_bytes;
        while (peak < in_use && !counters.peak_bytes.compare_exchange_weak(peak, in_use)) {
        }
    }
    ~PooledBuffer() override {
        pool_->device_->counters().bytes_in_use -= static_cast<int64_t>(size_);
        if (pool_->device_->may_destroy()) vmaDestroyBuffer(pool_->allocator_, handle_, allocation_);
    }
    PooledBuffer(const PooledBuffer&) = delete;
    PooledBuffer& operator=(const PooledBuffer&) = delete;

    const LogicalDevice& device() const override { return *pool_->device_; }
    size_t size() const override { return size_; }
    int64_t serial() const override { return serial_; }
    std::byte* mapped() const override { return mapped_; }
    uint64_t address() const override { return address_; }
    bool is_device_local() const override { return (properties_ & device_local) != 0; }
    void flush() const override {
        if (is_coherent()) return;
        pool_->device_->check(vmaFlushAllocation(pool_->allocator_, allocation_, 0, VK_WHOLE_SIZE), "flush memory");
    }
    void invalidate() const override {
        if (is_coherent()) return;
        pool_->device_->check(vmaInvalidateAllocation(pool_->allocator_, allocation_, 0, VK_WHOLE_SIZE), "read memory");
    }

private:
    bool is_coherent() const { return mapped_ == nullptr || (properties_ & host_coherent) != 0; }

    std::shared_ptr<MemoryPool> pool_;
    size_t size_;
    int64_t serial_ = 0;
    VmaAllocation allocation_ = nullptr;
    VkMemoryPropertyFlags properties_ = 0;
    std::byte* mapped_ = nullptr;
    uint64_t address_ = 0;
};

MemoryPool::MemoryPool(std::shared_ptr<LogicalDevice> device) : device_(std::move(device)) {
    const PhysicalDevice& physical = device_->physical();
    const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = physical.instance().vk().vkGetInstanceProcAddr,
                                       .vkGetDeviceProcAddr = physical.instance().vk().vkGetDeviceProcAddr};
    VmaAllocatorCreateInfo info{.physicalDevice = physical.handle(),
                                .device = device_->handle(),
                                .preferredLargeHeapBlockSize = block_bytes,
                                .pVulkanFunctions = &functions,
                                .instance = physical.instance().handle(),
                                .vulkanApiVersion = VK_API_VERSION_1_1};
    if (device_->capabilities().buffer_addresses) info.flags |= VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
    if (physical.has_extension(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
        info.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
    device_->check(vmaCreateAllocator(&info, &allocator_), "create the memory allocator");
}

MemoryPool::~MemoryPool() {
    if (device_->may_destroy()) vmaDestroyAllocator(allocator_);
}

std::shared_ptr<Buffer> MemoryPool::create_buffer(size_t bytes, Memory memory) {
    const int64_t limit = device_->capabilities().max_buffer_bytes;
    if (bytes > static_cast<uint64_t>(limit)) {
        throw Error(text("could not allocate ", bytes, " bytes: the device's largest buffer has ", limit),
                    Error::Kind::OutOfMemory);
    }
    return std::make_shared<PooledBuffer>(shared_from_this(), bytes, memory);
}

uint64_t MemoryPool::budget_bytes() const {
    std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
    vmaGetHeapBudgets(allocator_, budgets.data());
    const VkPhysicalDeviceMemoryProperties& memory = device_->physical().memory();
    uint64_t largest = 0;
    for (uint32_t heap = 0; heap < memory.memoryHeapCount; heap++) {
        if (memory.memoryHeaps[heap].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            largest = std::max<uint64_t>(largest, budgets.at(heap).budget);
    }
    return largest;
}

}  // namespace tessera
