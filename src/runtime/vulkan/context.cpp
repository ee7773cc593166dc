#include "runtime/vulkan/context.h"

#include <algorithm>
#include <cstring>

#include "runtime/vulkan/host_copy.h"

namespace tessera {
namespace {

constexpr size_t kMaxRecordings = 8;
constexpr int64_t kSmallestBufferBytes = 4096;

}  // namespace

bool Context::grow(std::shared_ptr<Buffer>& buffer, int64_t bytes, Memory memory) {
    const auto size = static_cast<int64_t>(buffer ? buffer->size() : 0);
    if (buffer && size >= bytes) return false;
    for (Recording& recording : recordings_) recording.executable = 0;
    buffer.reset();
    // Small buffers double, so that slowly growing inputs seldom allocate.
    constexpr int64_t kMostSpareBytes = 16 << 20;
    buffer =
        device_.create_buffer(std::max({bytes, size + std::min(size, kMostSpareBytes), kSmallestBufferBytes}), memory);
    return true;
}

void Context::reserve(const Plan& plan) {
    grow(arena_, plan.arena_bytes, Memory::Device);
    grow(download_, plan.output_bytes, Memory::Download);
    if (grow(upload_, plan.input_bytes, Memory::Upload)) device_inputs_.reset();
    if (!upload_->is_device_local()) grow(device_inputs_, static_cast<int64_t>(upload_->size()), Memory::Device);
    if (plan.counter_bytes > 0 && grow(counters_, plan.counter_bytes, Memory::Device)) {
        const Device::Upload zeros{{counters_.get(), 0, counters_->size()},
                                   [&](std::byte* to) { std::memset(to, 0, counters_->size()); }};
        device_.upload({&zeros, 1});
    }
}

BufferRange Context::locate(const Storage& storage) const {
    const auto& buffer = storage.space == Space::Arena      ? arena_
                         : storage.space == Space::Counters ? counters_
                         : storage.space == Space::Input    ? (device_inputs_ ? device_inputs_ : upload_)
                                                            : download_;
    return {buffer.get(), static_cast<size_t>(storage.offset), static_cast<size_t>(storage.bytes)};
}

void Context::record(CommandList& commands, const Executable& executable, int timed_burst) const {
    commands.begin();
    if (device_inputs_) {
        const auto bytes = static_cast<size_t>(executable.plan.input_bytes);
        commands.copy({upload_.get(), 0, bytes}, {device_inputs_.get(), 0, bytes});
        commands.barrier();
    }
    executable.encode(commands, [this](const Storage& storage) { return locate(storage); }, timed_burst);
    commands.end();
}

CommandList& Context::commands_for(const Executable& executable) {
    auto found = std::ranges::find(recordings_, executable.id, &Recording::executable);
    if (found == recordings_.end()) {
        if (recordings_.size() < kMaxRecordings) recordings_.push_back({0, device_.create_command_list()});
        found = recordings_.end() - 1;
        record(*found->commands, executable, 0);
        found->executable = executable.id;
    }
    std::rotate(recordings_.begin(), found, found + 1);
    return *recordings_.front().commands;
}

bool Context::run(const Executable& executable, std::span<const Tensor> inputs) {
    const Plan& plan = executable.plan;
    reserve(plan);
    CommandList& commands = commands_for(executable);
    for (size_t i = 0; i < inputs.size(); i++) {
        const Storage& storage = plan.storages[plan.input_storages[i]];
        if (!store_as(storage.type, inputs[i], upload_->mapped() + storage.offset, dense_strides(inputs[i].shape),
                      copy_threads(inputs[i].size()))) {
            return false;
        }
    }
    upload_->flush();
    const Storage& flags = plan.storages[plan.flags_storage];
    std::memset(download_->mapped() + flags.offset, 0, flags.bytes);
    download_->flush();

    commands.submit();
    commands.wait();
    download_->invalidate();
    return true;
}

std::vector<double> Context::time_steps(const Executable& executable, int repeats, int burst) {
    const std::unique_ptr<CommandList> commands = device_.create_command_list();
    record(*commands, executable, burst);
    // An idle GPU runs at a fraction of its clock, and takes a while under load to raise it.
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    while (start - last_timed_ > 100ms && std::chrono::steady_clock::now() - start < 250ms) {
        commands->submit();
        commands->wait();
    }
    std::vector<std::vector<double>> samples(executable.plan.steps.size());
    for (int repeat = 0; repeat < std::max(repeats, 1); repeat++) {
        commands->submit();
        commands->wait();
        const std::vector<double> times = commands->timestamps();
        for (size_t i = 0; i < samples.size(); i++) samples[i].push_back((times[i + 1] - times[i]) / burst);
    }
    last_timed_ = std::chrono::steady_clock::now();
    std::vector<double> medians;
    for (std::vector<double>& times : samples) {
        std::ranges::sort(times);
        medians.push_back(times[times.size() / 2]);
    }
    return medians;
}

std::span<const uint32_t> Context::flags(const Plan& plan) const {
    const Storage& storage = plan.storages[plan.flags_storage];
    return {reinterpret_cast<const uint32_t*>(download_->mapped() + storage.offset), 2 * plan.flag_layers.size()};
}

std::vector<Tensor> Context::take_outputs(const Plan& plan, const OutputAllocator& allocate) const {
    std::vector<Tensor> outputs;
    outputs.reserve(plan.outputs.size());
    for (int i = 0; i < std::ssize(plan.outputs); i++) {
        const Dims& shape = plan.output_shapes[i];
        auto* values = reinterpret_cast<float*>(download_->mapped() + plan.storages[plan.output_storages[i]].offset);
        const Tensor mapped{{std::shared_ptr<float>(), values}, shape, dense_strides(shape)};
        const Tensor& output = outputs.emplace_back(allocate(i, shape));
        store_as(NumberType::F32, mapped, reinterpret_cast<std::byte*>(output.data.get()), output.strides,
                 copy_threads(mapped.size()));
    }
    return outputs;
}

std::unique_ptr<Context> ContextPool::take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<Context>(device_);
    std::unique_ptr<Context> context = std::move(idle_.back());
    idle_.pop_back();
    return context;
}

void ContextPool::give_back(std::unique_ptr<Context> context) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(context));
}

}  // namespace tessera
