#pragma once

#include "runtime/backend.h"

namespace tessera {

class VulkanBackend;

/// A program that replays its plan, and answers from fp32 where a value does not fit fp16.
std::unique_ptr<Program> make_vulkan_program(VulkanBackend& backend, Graph graph);

}  // namespace tessera
