#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "runtime/lru_cache.h"
#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/stream.h"

namespace tessera {

/// Runs a graph between resident tensors. It is planned for their layouts, so nothing is converted, and replayed when
/// the same memory comes round again. Thread-safe.
class StreamedProgram {
public:
    /// The back end must outlive it.
    StreamedProgram(VulkanBackend& backend, Graph graph);

    /// As prepared.
    const std::shared_ptr<const Graph>& graph() const { return graph_; }

    /// As `Program::run_in`. It finishes the stream, since only then is it known whether fp16 was enough. An
    /// output that is an input is given as the shaders saw it, which may be a copy.
    std::vector<Tensor> run(Stream& stream, std::span<const Tensor> inputs, const OutputAllocator& allocate);

private:
    struct Ends;
    static constexpr size_t kPlansKept = 4, kRecordingsKept = 16;

    Ends prepare(Stream& stream, std::span<const Tensor> inputs, const OutputAllocator& allocate, bool halves) const;
    std::shared_ptr<const PlannedGraph> plan(const Ends& ends, bool probe_range) const;
    /// Returns the layers that raised their range flags.
    WideLayers execute(Stream& stream, const Executable& executable, const Ends& ends);

    VulkanBackend& backend_;
    std::vector<int> pasts_;  ///< found before attention is expanded
    std::shared_ptr<const Graph> graph_;
    LruCache<const PlannedGraph> plans_{kPlansKept};
    LruCache<CommandList> recordings_{kRecordingsKept};
    std::atomic<bool> has_run_ = false;
    /// From then on the outputs are fp32, since they may have been the cause.
    std::atomic<bool> has_overflowed_ = false;
};

}  // namespace tessera
