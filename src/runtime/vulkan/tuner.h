#pragma once

#include "runtime/vulkan/backend.h"

namespace tessera {

struct TileTime {
    MatmulProblem problem;
    Tile tile;
    double microseconds = 0;
};

struct Tuning {
    /// How many tiles to time for each product.
    int candidates = 24;
    int burst = 1;  ///< see `Context::time_steps`
    /// Called, on any thread, as candidates are compiled.
    std::function<void(int done)> progress;
};

/// Times tiles for each of a graph's products in their place in the graph, so that caches are as warm as in real runs.
/// Each product's first entry is the default tile. Throws if a tile changes the results by more than rounding.
std::vector<TileTime> time_tiles(VulkanBackend& backend, const Graph& graph, std::span<const Tensor> inputs,
                                 const Tuning& tuning);

/// For each product, the entry to use: the fastest, or the default unless that is clearly slower.
std::vector<TileTime> winners(std::span<const TileTime> times);

/// A back end whose programs time their tiles on every run, and pass the times on.
std::unique_ptr<Backend> make_tuning_backend(std::shared_ptr<Device> device, Tuning tuning,
                                             std::function<void(std::span<const TileTime>)> report);

}  // namespace tessera
