#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/backend.h"
#include "runtime/vulkan/context.h"

namespace tessera {

/// Departures from the usual plans, for tests, benchmarks and the tuner.
struct VulkanSettings {
    /// If unset, TESSERA_MATMUL says.
    std::optional<Loop> loop;
    bool fuse = true;
    /// Of these, the back end itself sets `tiles`, `wide` and `probe_range`.
    PlanOptions plan;
};

/// A graph in the form in which it runs.
struct PlannedGraph {
    Graph graph;
    Executable executable;
    /// The back end's `revision` when planning began.
    int revision;
};

class VulkanBackend final : public Backend {
public:
    explicit VulkanBackend(std::shared_ptr<Device> device, VulkanSettings settings = {});

    std::unique_ptr<Program> compile(Graph graph) override;

    /// `adjust` may change the options first.
    std::shared_ptr<const PlannedGraph> plan(const Graph& graph, const std::function<void(PlanOptions&)>& adjust = {});

    /// Keeps these layers in fp32 from now on, and logs those that are new.
    void widen(const WideLayers& layers);
    /// Changes whenever earlier plans should be made again.
    int revision() const { return revision_; }

    ContextPool& contexts() { return contexts_; }

private:
    std::shared_ptr<Device> device_;
    VulkanSettings settings_;
    TileChooser tiles_;
    WeightStore weights_;
    ContextPool contexts_;
    std::mutex mutex_;
    WideLayers wide_;
    std::atomic<int> revision_ = 0;
};

/// The layers that a run's flags name.
WideLayers flagged_layers(const Plan& plan, std::span<const uint32_t> flags);

}  // namespace tessera
