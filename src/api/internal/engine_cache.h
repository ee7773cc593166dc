#pragma once

#include "api/gpu.h"
#include "api/option.h"
#include "runtime/engine.h"

namespace tessera {

/// The GPU that `opt` asks for. Null for the CPU, which is also the answer, with a notice, where Vulkan does not work.
const ncnn::VulkanDevice* chosen_gpu(const ncnn::Option& opt);

/// A model's engine for the options that it was last run with, which apps may change at any time. Thread-safe.
class EngineCache {
public:
    /// Programs come from `make_backend` if that is set, wherever the options would have them run.
    explicit EngineCache(std::shared_ptr<const Model> model, Engine::BackendMaker make_backend = {})
        : model_(std::move(model)), make_backend_(std::move(make_backend)) {}

    std::shared_ptr<Engine> engine(const ncnn::Option& opt);

private:
    struct Settings {
        Features features;
        bool on_gpu = false;
        int gpu_index = -1;
        int threads = 0;

        friend bool operator==(const Settings&, const Settings&) = default;
    };
    static Settings settings_of(const ncnn::Option& opt);

    const std::shared_ptr<const Model> model_;
    const Engine::BackendMaker make_backend_;
    std::mutex mutex_;
    Settings settings_;
    std::shared_ptr<Engine> engine_;
};

}  // namespace tessera
