#pragma once

#include "runtime/backend.h"

namespace tessera {

class VulkanBackend;

/// As `Backend::compile_decoder`. The program plans once for each size of its caches' memory, and then replays.
std::unique_ptr<Program> make_decoder_program(VulkanBackend& backend, const Graph& graph,
                                              const std::vector<bool>& has_fixed_shape);

}  // namespace tessera
