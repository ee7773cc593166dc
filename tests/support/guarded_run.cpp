#include "support/guarded_run.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "runtime/vulkan/host_copy.h"

namespace tessera::test {
namespace {

/// A NaN both as fp32 and as two fp16 values.
constexpr uint32_t kPoison = 0x7fff7fff;
constexpr int kGuardBytes = 256;

bool has_any_set(std::span<const uint32_t> words) {
    return std::ranges::any_of(words, [](uint32_t word) { return word != 0; });
}

}  // namespace

Value through_memory(Builder& builder, const Value& x) {
    if (x.rank() < 3 || x.rank() > 5) {
        const Value rows = builder.reshape(x, {1, x.shape.back(), volume(x.shape) / x.shape.back()});
        return builder.reshape(through_memory(builder, rows), x.shape);
    }
    const Dims size(x.shape.begin() + 2, x.shape.end());
    return builder.pool(x, {op::Pool::Kind::Max, op::Windows::filled(size.size(), {})}, size);
}

GuardedRun::GuardedRun(VulkanBackend& backend, const Graph& graph, std::span<const Tensor> inputs)
    : planned_(backend.plan(backend.prepare(graph), [](PlanOptions& options) { options.guard_bytes = kGuardBytes; })),
      plan_(planned_->executable.plan) {
    Device& device = backend.device();
    const std::pair<Space, int64_t> sizes[] = {{Space::Arena, plan_.arena_bytes},
                                               {Space::Input, plan_.input_bytes},
                                               {Space::Output, plan_.output_bytes},
                                               {Space::Counters, plan_.counter_bytes}};
    for (const auto& [space, bytes] : sizes) {
        const auto& buffer = buffers_[space] = device.create_buffer(bytes + 4, Memory::Download);
        std::fill_n(reinterpret_cast<uint32_t*>(buffer->mapped()), bytes / 4, kPoison);
    }
    buffers_[Space::Flags] = buffers_[Space::Output];
    for (const Storage& storage : plan_.storages) {
        if (storage.space == Space::Counters || storage.space == Space::Flags)
            std::memset(at(storage), 0, storage.bytes);
        if (storage.space != Space::Input) continue;
        store_as(storage.type, inputs[storage.index], at(storage), dense_strides(inputs[storage.index].shape));
    }
    for (const auto& [space, buffer] : buffers_) buffer->flush();

    const auto commands = device.create_command_list();
    commands->begin();
    planned_->executable.encode(*commands, [&](const Storage& storage) {
        return BufferRange{buffers_[storage.space].get(), static_cast<size_t>(storage.offset),
                           static_cast<size_t>(storage.bytes)};
    });
    commands->end();
    commands->submit();
    commands->wait();
    for (const auto& [space, buffer] : buffers_) buffer->invalidate();
}

Tensor GuardedRun::output(int index) {
    const Dims& shape = plan_.output_shapes[index];
    auto* values = reinterpret_cast<float*>(at(plan_.storages[plan_.output_storages[index]]));
    return {{std::shared_ptr<float>(), values}, shape, dense_strides(shape)};
}

std::span<const uint32_t> GuardedRun::words(const Storage& storage) {
    return {reinterpret_cast<const uint32_t*>(at(storage)), static_cast<size_t>(storage.bytes / 4)};
}

bool GuardedRun::overflowed() { return has_any_set(words(plan_.storages[plan_.flags_storage])); }

void GuardedRun::expect_clean() {
    for (const Storage& storage : plan_.storages) {
        if (storage.space == Space::Constant) continue;
        const uint32_t* guard = std::to_address(words(storage).end());
        EXPECT_EQ(std::count(guard, guard + kGuardBytes / 4, kPoison), kGuardBytes / 4) << "a write past a tensor";
        EXPECT_FALSE(storage.space == Space::Counters && has_any_set(words(storage))) << "a counter is left set";
    }
}

}  // namespace tessera::test
