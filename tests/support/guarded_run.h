#pragma once

#include <map>

#include "graph/builder.h"
#include "runtime/vulkan/backend.h"

namespace tessera::test {

/// `x` as an inner tensor: channels-last or packed, and in fp16 where the features allow.
Value through_memory(Builder& builder, const Value& x);

/// One run of a graph in memory that starts as poison, with guard bytes after every tensor.
class GuardedRun {
public:
    GuardedRun(VulkanBackend& backend, const Graph& graph, std::span<const Tensor> inputs);

    /// A view of this run's memory.
    Tensor output(int index);
    /// Whether a value did not fit fp16, so that the outputs mean nothing.
    bool overflowed();
    /// Fails the running test if a shader wrote past a tensor or left a counter set.
    void expect_clean();

private:
    std::byte* at(const Storage& storage) { return buffers_[storage.space]->mapped() + storage.offset; }
    std::span<const uint32_t> words(const Storage& storage);

    std::shared_ptr<const PlannedGraph> planned_;
    const Plan& plan_;
    std::map<Space, std::shared_ptr<Buffer>> buffers_;
};

}  // namespace tessera::test
