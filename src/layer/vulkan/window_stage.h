#pragma once

#include "plan/lowering.h"

namespace tessera {

/// The window of `reader`, if it is a depthwise convolution or a pool that a product can run on its own tiles.
std::optional<WindowStage> window_stage_of(const Lowering& reader);

/// Sets the macros of matmul/patch.glsl and matmul/window_results.glsl, but for the product's own steps.
void bind_window_stage(DispatchBuilder& kernel, Lowering& reader, const WindowStage& stage);

/// For shader/matmul/patch.glsl.
void bind_patches(DispatchBuilder& kernel, const WindowStage& stage, const Tile& tile);

}  // namespace tessera
