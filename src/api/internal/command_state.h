#pragma once

#include <exception>
#include <optional>

#include "api/command.h"
#include "api/gpu_access.h"
#include "api/internal/guard.h"
#include "runtime/vulkan/stream.h"

struct ncnn::VkCompute::State {
    /// Calls `action(stream)`, unless an earlier one has failed. Returns 0 or the first failure's `ErrorCode`.
    template <class Action>
    int record(const Action& action) noexcept {
        if (failure) return status;
        status = tessera::guarded([&] {
            try {
                if (!lent && !own) own.emplace(tessera::device_of(gpu));
                action(lent ? *lent : *own);
            } catch (...) {
                failure = std::current_exception();
                throw;
            }
        });
        return status;
    }

    const VulkanDevice* gpu;
    /// The stream of a run, while one of the app's layers adds to it.
    tessera::Stream* lent = nullptr;
    std::optional<tessera::Stream> own;
    std::exception_ptr failure;
    int status = 0;
};
