#include "runtime/vulkan/weight_store.h"

#include <algorithm>
#include <cstring>

#include "plan/memory.h"
#include "runtime/vulkan/host_copy.h"

namespace tessera {
namespace {

/// Constants share buffers of up to this size, which keeps allocations few.
constexpr int64_t kSharedBufferBytes = 64 << 20;

bool is_same_view(const Tensor& a, const Tensor& b) {
    return a.data == b.data && a.shape == b.shape && a.strides == b.strides;
}

bool packs_alike(const PackedConstant& a, const PackedConstant& b) {
    const PackedConstant::Transform &first = a.transform, &second = b.transform;
    return a.type == b.type && a.strides == b.strides && is_same_view(a.source, b.source) &&
           first.apply == second.apply && first.parameters == second.parameters &&
           first.stack.interleaved == second.stack.interleaved &&
           std::ranges::equal(first.stack.parts, second.stack.parts, is_same_view, &op::Stack::Part::values,
                              &op::Stack::Part::values);
}

bool pack(const PackedConstant& constant, std::byte* to) {
    const PackedConstant::Transform& transform = constant.transform;
    const Tensor values = transform.apply ? transform.apply(constant.source, transform) : constant.source;
    if (values.size() * bytes_of(constant.type) < constant.bytes) std::memset(to, 0, constant.bytes);
    return store_as(constant.type, values, to, constant.strides);
}

}  // namespace

WeightStore::Entry WeightStore::entry_for(const PackedConstant& constant) {
    Entry entry{constant};
    const auto disown = [&](Tensor& tensor) {
        entry.owners.emplace_back(tensor.data);
        tensor.data = {std::shared_ptr<float>(), tensor.data.get()};
    };
    disown(entry.key.source);
    for (op::Stack::Part& part : entry.key.transform.stack.parts) disown(part.values);
    return entry;
}

WeightStore::Entry* WeightStore::find(Entries& entries, const PackedConstant& constant) {
    for (auto [entry, last] = entries.equal_range(constant.source.data.get()); entry != last; ++entry) {
        if (packs_alike(entry->second.key, constant)) return &entry->second;
    }
    return nullptr;
}

std::vector<DeviceConstant> WeightStore::fetch(std::span<const PackedConstant> constants, bool keep) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) {
        return std::ranges::any_of(entry.second.owners, &std::weak_ptr<float>::expired);
    });

    Entries added;
    std::vector<Entry*> wanted, missing;
    wanted.reserve(constants.size());
    for (const PackedConstant& constant : constants) {
        Entry* entry = find(entries_, constant);
        if (!entry) entry = find(added, constant);
        if (!entry) {
            entry = &added.emplace(constant.source.data.get(), entry_for(constant))->second;
            missing.push_back(entry);
        }
        wanted.push_back(entry);
    }
    if (!missing.empty()) upload(missing);

    std::vector<DeviceConstant> result;
    result.reserve(wanted.size());
    for (const Entry* entry : wanted) result.push_back(entry->value);
    if (keep) entries_.merge(added);
    return result;
}

void WeightStore::upload(std::span<Entry* const> entries) {
    std::vector<Device::Upload> uploads;
    while (!entries.empty()) {
        size_t count = 0;
        int64_t bytes = 0;
        for (; count < entries.size() && (count == 0 || bytes + entries[count]->key.bytes <= kSharedBufferBytes);
             count++) {
            entries[count]->value.offset = bytes;
            bytes += round_up(entries[count]->key.bytes, kStorageAlignment);
        }
        const std::shared_ptr<Buffer> buffer = device_.create_buffer(bytes, Memory::Device);
        for (Entry* entry : entries.first(count)) {
            entry->value.buffer = buffer;
            uploads.push_back({{buffer.get(), entry->value.offset, static_cast<size_t>(entry->key.bytes)},
                               [entry](std::byte* to) { entry->value.fits = pack(entry->key, to); }});
        }
        entries = entries.subspan(count);
    }
    device_.upload(uploads);
}

}  // namespace tessera
