#pragma once

#include "kernel/tile.h"

/// Estimated times, in cycles of one compute unit.
namespace tessera {

/// How likely the weights are to come from memory and not from a cache, from 0 to 1. Large ones belong to large models.
double cold_share(const MatmulProblem& problem);

/// Of one dispatch, without its launch.
double estimate_cycles(const Tile& tile, const MatmulProblem& problem, const Capabilities& device);

/// Of a dispatch that only moves `bytes`, with its launch.
double estimate_copy_cycles(double bytes, const Capabilities& device);

/// Of a problem's window stage as a dispatch of its own, with its launch.
double estimate_window_cycles(const MatmulProblem& problem, const Capabilities& device);

}  // namespace tessera
