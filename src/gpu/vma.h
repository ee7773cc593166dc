#pragma once

// Vulkan Memory Allocator, configured to find its functions at run time and to need no more than Vulkan 1.1.

#include "gpu/vulkan_api.h"

#define VMA_VULKAN_VERSION 1001000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#include <vk_mem_alloc.h>
