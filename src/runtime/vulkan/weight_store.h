#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "gpu/device.h"
#include "plan/plan.h"

namespace tessera {

struct DeviceConstant {
    std::shared_ptr<Buffer> buffer;
    size_t offset = 0;
    /// False if a value is past the range of the type that it was packed as.
    bool fits = true;
};

/// One Net's constants in device memory. Each is packed and uploaded once, and kept while its host values exist.
class WeightStore {
public:
    explicit WeightStore(Device& device) : device_(device) {}

    /// With `keep` off, those that are new go when the caller lets go of them.
    std::vector<DeviceConstant> fetch(std::span<const PackedConstant> constants, bool keep);

private:
    struct Entry {
        PackedConstant key;  ///< its tensors do not own their values
        std::vector<std::weak_ptr<float>> owners;
        DeviceConstant value;
    };
    using Entries = std::unordered_multimap<const float*, Entry>;

    static Entry entry_for(const PackedConstant& constant);
    static Entry* find(Entries& entries, const PackedConstant& constant);
    void upload(std::span<Entry* const> entries);

    Device& device_;
    std::mutex mutex_;
    Entries entries_;
};

}  // namespace tessera
