#pragma once

#include <mutex>

#include "api/pipeline.h"
#include "gpu/device.h"

struct ncnn::Pipeline::State {
    /// Builds the pipeline anew if `device` is not the one that it was last used on, as after a loss.
    const tessera::Pipeline& on(const std::shared_ptr<tessera::Device>& device) {
        const std::scoped_lock lock(mutex);
        if (built_on.lock() != device) {
            built = device->pipelines({&variant, 1})[0];
            built_on = device;
        }
        return *built;
    }

    tessera::ShaderVariant variant;
    std::mutex mutex;
    std::weak_ptr<tessera::Device> built_on;
    const tessera::Pipeline* built = nullptr;
};
