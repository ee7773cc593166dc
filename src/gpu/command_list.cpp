#include "gpu/command_list.h"

#include <algorithm>
#include <chrono>

#include "core/error.h"
#include "gpu/memory.h"

namespace tessera {
namespace {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;

/// Waking from a blocking wait can take 0.2 ms, so the fence is polled for this long around the expected end.
constexpr auto polling_time = 2ms;
constexpr auto polling_lead = 1200us;
constexpr auto shortest_sleep = 500us;
/// For each submission of a list. A software device is given longer, since it compiles shaders as it runs them.
constexpr auto hardware_patience = 60s;
constexpr auto software_patience = 1200s;

constexpr uint32_t sets_per_pool = 128;
constexpr uint32_t descriptors_per_pool = 1024;
constexpr uint32_t timestamps_per_pool = 1024;

constexpr VkPipelineStageFlags compute_stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkPipelineStageFlags transfer_stage = VK_PIPELINE_STAGE_TRANSFER_BIT;

VkAccessFlags writes_of(VkPipelineStageFlags stages) {
    return (stages & compute_stage ? VK_ACCESS_SHADER_WRITE_BIT : 0) |
           (stages & transfer_stage ? VK_ACCESS_TRANSFER_WRITE_BIT : 0);
}

void check_range(const BufferRange& range) {
    require(range.buffer != nullptr, "a command names no buffer");
    const size_t size = range.buffer->size();
    require(range.offset <= size && range.size <= size - range.offset, range.size, " bytes at offset ", range.offset,
            " do not fit a buffer of ", size);
}

/// Descriptor sets that last until the next `reset`, from pools that are kept.
class DescriptorSets {
public:
    explicit DescriptorSets(LogicalDevice& device) : device_(device) {}

    void reset() {
        for (size_t i = 0; i < pools_in_use_; i++)
            device_.vk().vkResetDescriptorPool(device_.handle(), pools_[i].get(), 0);
        pools_in_use_ = sets_left_ = descriptors_left_ = 0;
    }

    VkDescriptorSet create(const PipelineLayout& layout, std::span<const BufferRange> bindings) {
        const Capabilities& can = device_.capabilities();
        const auto count = static_cast<uint32_t>(bindings.size());
        std::array<VkDescriptorBufferInfo, max_pipeline_bindings> buffers;
        std::array<VkWriteDescriptorSet, max_pipeline_bindings> writes;
        VkDescriptorSet set = allocate(layout, count);
        for (uint32_t i = 0; i < count; i++) {
            const BufferRange& range = bindings[i];
            check_range(range);
            require(range.size > 0 && range.size <= static_cast<uint64_t>(can.max_binding_bytes), "a binding has ",
                    range.size, " bytes, and the device allows 1 to ", can.max_binding_bytes);
            require(range.offset % can.binding_alignment == 0, "a binding's offset, ", range.offset,
                    ", is no multiple of ", can.binding_alignment);
            buffers[i] = {handle_of(range), range.offset, range.size};
            writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                         .dstSet = set,
                         .dstBinding = i,
                         .descriptorCount = 1,
                         .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                         .pBufferInfo = &buffers[i]};
        }
        device_.vk().vkUpdateDescriptorSets(device_.handle(), count, writes.data(), 0, nullptr);
        return set;
    }

private:
    VkDescriptorSet allocate(const PipelineLayout& layout, uint32_t descriptors) {
        const DeviceFunctions& vk = device_.vk();
        if (sets_left_ == 0 || descriptors_left_ < descriptors) {
            if (pools_in_use_ == pools_.size()) {
                const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors_per_pool};
                const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                                      .maxSets = sets_per_pool,
                                                      .poolSizeCount = 1,
                                                      .pPoolSizes = &size};
                pools_.emplace_back(device_, vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool, info,
                                    "create a descriptor pool");
            }
            pools_in_use_++;
            sets_left_ = sets_per_pool;
            descriptors_left_ = descriptors_per_pool;
        }
        sets_left_--;
        descriptors_left_ -= descriptors;
        const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = pools_[pools_in_use_ - 1].get(),
                                               .descriptorSetCount = 1,
                                               .pSetLayouts = &layout.set.get()};
        VkDescriptorSet set = VK_NULL_HANDLE;
        device_.check(vk.vkAllocateDescriptorSets(device_.handle(), &info, &set), "allocate descriptors");
        return set;
    }

    LogicalDevice& device_;
    std::vector<Owned<VkDescriptorPool>> pools_;
    size_t pools_in_use_ = 0;
    uint32_t sets_left_ = 0;
    uint32_t descriptors_left_ = 0;
};

class VulkanCommandList final : public CommandList {
public:
    explicit VulkanCommandList(std::shared_ptr<PipelineStore> pipelines)
        : pipelines_(std::move(pipelines)),
          device_(pipelines_->device()),
          vk_(device_.vk()),
          pool_(device_, vk_.vkCreateCommandPool, vk_.vkDestroyCommandPool,
                VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = device_.physical().info().details.queue_family},
                "create a command pool"),
          fence_(device_, vk_.vkCreateFence, vk_.vkDestroyFence, VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                 "create a fence"),
          sets_(device_) {}
    ~VulkanCommandList() override {
        if (queue_ && device_.may_destroy()) finish();
    }
    VulkanCommandList(const VulkanCommandList&) = delete;
    VulkanCommandList& operator=(const VulkanCommandList&) = delete;

    void begin() override {
        wait();
        require_device();
        recording_ = {};
        device_.check(vk_.vkResetCommandPool(device_.handle(), pool_.get(), 0), "reset a command pool");
        sets_.reset();
        begin_part();
    }

    void dispatch(const Pipeline& pipeline, std::span<const BufferRange> bindings,
                  std::span<const uint32_t> push_constants, std::array<uint32_t, 3> workgroups) override {
        const Capabilities& can = device_.capabilities();
        const PipelineLayout& layout = *pipeline.layout;
        require(std::ssize(bindings) == layout.bindings, "a shader with ", layout.bindings, " bindings got ",
                bindings.size());
        require(push_constants.size_bytes() <= static_cast<size_t>(can.push_constant_bytes),
                push_constants.size_bytes(), " bytes of push constants, where the device allows ",
                can.push_constant_bytes);
        require(std::ranges::max(workgroups) <= static_cast<uint32_t>(can.max_workgroup_count),
                std::ranges::max(workgroups), " workgroups on one axis, where the device allows ",
                can.max_workgroup_count);

        VkCommandBuffer commands = enter(compute_stage, recording_.ahead_of_compute);
        if (std::exchange(recording_.bound, &pipeline) != &pipeline)
            vk_.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle.get());
        if (!bindings.empty()) {
            VkDescriptorSet set = sets_.create(layout, bindings);
            vk_.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout.handle.get(), 0, 1, &set, 0,
                                        nullptr);
        }
        if (!push_constants.empty()) {
            vk_.vkCmdPushConstants(commands, layout.handle.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                   static_cast<uint32_t>(push_constants.size_bytes()), push_constants.data());
        }
        vk_.vkCmdDispatch(commands, workgroups[0], workgroups[1], workgroups[2]);
    }

    void copy(const BufferRange& from, const BufferRange& to) override {
        check_range(from);
        check_range(to);
        require(from.size <= to.size, "cannot copy ", from.size, " bytes into ", to.size);
        if (from.size == 0) return;
        const VkBufferCopy region{from.offset, to.offset, from.size};
        vk_.vkCmdCopyBuffer(enter(transfer_stage, recording_.ahead_of_transfer), handle_of(from), handle_of(to), 1,
                            &region);
    }

    void fill(const BufferRange& range, uint32_t word) override {
        check_range(range);
        require(range.offset % 4 == 0 && range.size % 4 == 0, "a fill must cover whole words");
        if (range.size == 0) return;
        vk_.vkCmdFillBuffer(enter(transfer_stage, recording_.ahead_of_transfer), handle_of(range), range.offset,
                            range.size, word);
    }

    void barrier() override {
        recording_.ahead_of_compute |= recording_.since_barrier;
        recording_.ahead_of_transfer |= recording_.since_barrier;
        recording_.since_barrier = 0;
    }

    void cut() override {
        barrier();
        end_part();
        begin_part();
    }

    void timestamp() override {
        require(device_.physical().timestamp_bits() > 0, "the device has no timestamps");
        const uint32_t pool = recording_.timestamps / timestamps_per_pool;
        const uint32_t query = recording_.timestamps % timestamps_per_pool;
        if (pool == query_pools_.size()) {
            const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                             .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                             .queryCount = timestamps_per_pool};
            query_pools_.emplace_back(device_, vk_.vkCreateQueryPool, vk_.vkDestroyQueryPool, info,
                                      "create a query pool");
        }
        if (query == 0) vk_.vkCmdResetQueryPool(open_part(), query_pools_[pool].get(), 0, timestamps_per_pool);
        vk_.vkCmdWriteTimestamp(open_part(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, query_pools_[pool].get(), query);
        recording_.timestamps++;
    }

    void end() override {
        if (recording_.stages != 0)
            record_barrier(recording_.stages, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
        end_part();
        recording_.ended = true;
    }

    void submit() override { submit_to(nullptr); }

    /// Barriers reach across the submissions of one queue.
    void submit_before(CommandList& next) override {
        barrier();
        enter(compute_stage, recording_.ahead_of_compute);
        enter(transfer_stage, recording_.ahead_of_transfer);
        end();
        submit();
        try {
            static_cast<VulkanCommandList&>(next).submit_to(queue_);
        } catch (...) {
            finish();
            throw;
        }
    }

    void wait() override {
        if (!queue_) return;
        const VkResult result = finish();
        if (result == VK_TIMEOUT) throw Error("the device was lost: it stopped answering", Error::Kind::DeviceLost);
        device_.check(device_.is_lost() ? VK_ERROR_DEVICE_LOST : result, "finish commands (vkQueueSubmit)");
    }

    std::vector<double> timestamps() const override {
        std::vector<uint64_t> ticks(recording_.timestamps);
        for (uint32_t first = 0; first < ticks.size(); first += timestamps_per_pool) {
            const uint32_t count = std::min(recording_.timestamps - first, timestamps_per_pool);
            const VkResult result = vk_.vkGetQueryPoolResults(
                device_.handle(), query_pools_[first / timestamps_per_pool].get(), 0, count, count * sizeof(uint64_t),
                &ticks[first], sizeof(uint64_t), VK_QUERY_RESULT_64_BIT);
            device_.check(result, "read timestamps");
            require(result == VK_SUCCESS, "timestamps were read before the commands had run");
        }
        const PhysicalDevice& physical = device_.physical();
        std::vector<double> microseconds;
        microseconds.reserve(ticks.size());
        for (const uint64_t tick : ticks) {
            const uint64_t elapsed = (tick - ticks[0]) & (~uint64_t{0} >> (64 - physical.timestamp_bits()));
            microseconds.push_back(static_cast<double>(elapsed) * physical.info().details.timestamp_period / 1000);
        }
        return microseconds;
    }

private:
    /// `barrier` records nothing itself: it notes which stages the next dispatch and the next transfer must wait for.
    /// So each Vulkan barrier names only the stages on its two sides.
    struct Recording {
        VkCommandBuffer open = VK_NULL_HANDLE;
        size_t parts = 0;
        const Pipeline* bound = nullptr;
        VkPipelineStageFlags stages = 0;
        VkPipelineStageFlags since_barrier = 0;
        VkPipelineStageFlags ahead_of_compute = 0;
        VkPipelineStageFlags ahead_of_transfer = 0;
        uint32_t timestamps = 0;
        /// How long the host waited for its last run.
        std::chrono::nanoseconds waited{};
        bool ended = false;
    };

    void require_device() const {
        if (device_.is_lost()) throw_vulkan_error(VK_ERROR_DEVICE_LOST, "run commands");
    }

    VkCommandBuffer open_part() const {
        require(recording_.open != VK_NULL_HANDLE, "a command was recorded outside begin and end");
        return recording_.open;
    }

    void begin_part() {
        if (recording_.parts == parts_.size()) {
            const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                   .commandPool = pool_.get(),
                                                   .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                                   .commandBufferCount = 1};
            VkCommandBuffer part = VK_NULL_HANDLE;
            device_.check(vk_.vkAllocateCommandBuffers(device_.handle(), &info, &part), "allocate a command buffer");
            parts_.push_back(part);
        }
        const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        device_.check(vk_.vkBeginCommandBuffer(parts_[recording_.parts], &info), "record commands");
        recording_.open = parts_[recording_.parts++];
        recording_.bound = nullptr;
    }

    void end_part() {
        const VkResult result = vk_.vkEndCommandBuffer(open_part());
        recording_.open = VK_NULL_HANDLE;
        device_.check(result, "record commands");
    }

    /// Gets ready for a command in `stage`, by recording the barrier that it is owed.
    VkCommandBuffer enter(VkPipelineStageFlags stage, VkPipelineStageFlags& ahead) {
        if (ahead != 0) {
            const VkAccessFlags reads =
                stage == compute_stage ? VK_ACCESS_SHADER_READ_BIT : VK_ACCESS_TRANSFER_READ_BIT;
            record_barrier(std::exchange(ahead, 0), stage, reads | writes_of(stage));
        }
        recording_.stages |= stage;
        recording_.since_barrier |= stage;
        return open_part();
    }

    void record_barrier(VkPipelineStageFlags before, VkPipelineStageFlags after, VkAccessFlags accesses) {
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes_of(before), accesses};
        vk_.vkCmdPipelineBarrier(open_part(), before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
    }

    /// Null stands for the idlest.
    void submit_to(LogicalDevice::Queue* queue) {
        require(recording_.ended, "a command list was submitted before its end");
        wait();
        require_device();
        device_.check(vk_.vkResetFences(device_.handle(), 1, &fence_.get()), "reset a fence");
        queue_ = queue ? queue : &device_.idlest_queue();
        queue_->in_flight++;
        for (size_t i = 0; i < recording_.parts; i++) {
            const VkResult result = submit_part(&parts_[i], i + 1 == recording_.parts);
            if (result == VK_SUCCESS) continue;
            // Earlier parts are running, and their buffers are about to be freed.
            if (i > 0 && result != VK_ERROR_DEVICE_LOST) {
                if (submit_part(nullptr, true) == VK_SUCCESS) {
                    finish();
                } else {
                    device_.abandon();
                }
            }
            leave_queue();
            device_.check(result, "run commands (vkQueueSubmit)");
        }
        device_.counters().submits++;
    }

    VkResult submit_part(const VkCommandBuffer* part, bool last) {
        const VkSubmitInfo info{
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = part ? 1U : 0U, .pCommandBuffers = part};
        const std::scoped_lock lock(queue_->mutex);
        return vk_.vkQueueSubmit(queue_->handle, 1, &info, last ? fence_.get() : VK_NULL_HANDLE);
    }

    void leave_queue() {
        if (queue_) std::exchange(queue_, nullptr)->in_flight--;
    }

    /// Expects this run to take as long as the last.
    VkResult await_expected_end() const noexcept {
        if (recording_.waited > polling_lead + shortest_sleep) {
            const std::chrono::nanoseconds sleep = recording_.waited - polling_lead;
            const VkResult result = vk_.vkWaitForFences(device_.handle(), 1, &fence_.get(), VK_TRUE, sleep.count());
            if (result != VK_TIMEOUT) return result;
        }
        VkResult result = VK_NOT_READY;
        for (const auto deadline = Clock::now() + polling_time; result == VK_NOT_READY && Clock::now() < deadline;)
            result = vk_.vkGetFenceStatus(device_.handle(), fence_.get());
        return result;
    }

    /// Waits for the fence. If that leaves it unknown whether the commands still run, the device is given up.
    VkResult finish() noexcept {
        const bool software = device_.capabilities().software;
        const Clock::time_point start = Clock::now();
        // A software device needs the core that polling would take.
        VkResult result = software ? VK_NOT_READY : await_expected_end();
        if (result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST) {
            const std::chrono::nanoseconds patience = software ? software_patience : hardware_patience;
            result =
                vk_.vkWaitForFences(device_.handle(), 1, &fence_.get(), VK_TRUE, patience.count() * recording_.parts);
        }
        if (result != VK_SUCCESS && result != VK_ERROR_DEVICE_LOST) device_.abandon();
        recording_.waited = Clock::now() - start;
        leave_queue();
        return result;
    }

    std::shared_ptr<PipelineStore> pipelines_;
    LogicalDevice& device_;
    const DeviceFunctions& vk_;
    Owned<VkCommandPool> pool_;
    Owned<VkFence> fence_;
    DescriptorSets sets_;
    std::vector<Owned<VkQueryPool>> query_pools_;
    /// One command buffer for each submission.
    std::vector<VkCommandBuffer> parts_;
    Recording recording_;
    /// Where the list is in flight, if it is.
    LogicalDevice::Queue* queue_ = nullptr;
};

}  // namespace

std::unique_ptr<CommandList> make_command_list(std::shared_ptr<PipelineStore> pipelines) {
    return std::make_unique<VulkanCommandList>(std::move(pipelines));
}

}  // namespace tessera
