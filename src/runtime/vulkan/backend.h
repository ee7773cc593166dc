#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "kernel/familiar_tiles.h"
#include "runtime/backend.h"
#include "runtime/vulkan/context.h"
#include "runtime/vulkan/self_check.h"
#include "runtime/vulkan/tuned_tiles.h"

namespace tessera {

/// Departures from the usual plans, for tests, benchmarks and the tuner.
struct VulkanSettings {
    /// If unset, TESSERA_MATMUL says.
    std::optional<Loop> loop;
    /// Of these, the back end itself sets `tiles`, `wide` and `probe_range`.
    PlanOptions plan;
};

/// A graph in the form in which it runs.
struct PlannedGraph {
    std::shared_ptr<const Graph> graph;
    Executable executable;
    /// The back end's `revision` when planning began.
    int revision;
};

class VulkanBackend final : public Backend {
public:
    explicit VulkanBackend(std::shared_ptr<Device> device, VulkanSettings settings = {});

    std::unique_ptr<Program> compile(Graph graph) override;
    std::unique_ptr<Program> compile_decoder(const Graph& graph, const std::vector<bool>& has_fixed_shape,
                                             const Stream& stream) override;
    bool is_lost() const override { return device_->is_lost(); }

    /// Rewrites a graph into the form that plans are made from.
    std::shared_ptr<const Graph> prepare(Graph graph);
    /// Takes a prepared graph. `adjust` may change the options first.
    std::shared_ptr<const PlannedGraph> plan(std::shared_ptr<const Graph> graph,
                                             const std::function<void(PlanOptions&)>& adjust = {});

    /// Keeps these layers in fp32 from now on, and logs those that are new.
    void widen(const WideLayers& layers);
    /// Changes whenever earlier plans should be made again.
    int revision() const { return revision_; }

    Device& device() const { return *device_; }
    Capabilities capabilities();
    std::optional<Loop> forced_loop() const { return settings_.loop; }
    ContextPool& contexts() { return contexts_; }

private:
    struct Tiles {
        Tiles(const Capabilities& device, std::optional<Loop> forced) : chooser(device, forced) {}

        const TileChooser chooser;
        FamiliarTiles familiar;
    };

    /// What a plan is made with, read at one moment.
    struct State {
        PlanOptions options;
        std::shared_ptr<Tiles> tiles;
        int revision;
    };

    State state();
    bool passes_self_check(const Plan& plan, const Tiles& tiles);

    std::shared_ptr<Device> device_;
    VulkanSettings settings_;
    TunedTiles tuned_;
    WeightStore weights_;
    ContextPool contexts_;
    std::mutex mutex_;
    /// For the device less the paths that failed their self-check.
    std::shared_ptr<Tiles> tiles_;
    WideLayers wide_;
    std::atomic<PathSet> passed_ = 0;
    std::atomic<int> revision_ = 0;
};

/// The layers that a run's flags name.
WideLayers flagged_layers(const Plan& plan, std::span<const uint32_t> flags);

}  // namespace tessera
