#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/vulkan/executable.h"

namespace tessera {

/// The memory and recorded commands of one run at a time. It serves any executable of its device, and grows to the
/// largest, so that a repeated shape creates nothing and a new one only records.
class Context {
public:
    explicit Context(Device& device) : device_(device) {}

    /// Returns false, without running, if an input is past the range of the type that the plan takes it in.
    bool run(const Executable& executable, std::span<const Tensor> inputs);
    /// Runs the steps one by one, each `burst` times in a row, on the last run's inputs. Returns the median
    /// microseconds of each.
    std::vector<double> time_steps(const Executable& executable, int repeats, int burst = 1);

    /// The last run's range flags; see `Plan::flag_layers`.
    std::span<const uint32_t> flags(const Plan& plan) const;
    std::vector<Tensor> take_outputs(const Plan& plan, const OutputAllocator& allocate) const;

private:
    struct Recording {
        uint64_t executable = 0;
        std::unique_ptr<CommandList> commands;
    };

    void reserve(const Plan& plan);
    bool grow(std::shared_ptr<Buffer>& buffer, int64_t bytes, Memory memory);
    BufferRange locate(const Storage& storage) const;
    void record(CommandList& commands, const Executable& executable, int timed_burst) const;
    CommandList& commands_for(const Executable& executable);

    Device& device_;
    std::shared_ptr<Buffer> arena_, counters_, upload_, download_;
    /// Where inputs are copied to if shaders would have to read `upload_` across the bus.
    std::shared_ptr<Buffer> device_inputs_;
    std::chrono::steady_clock::time_point last_timed_;
    std::vector<Recording> recordings_;  ///< the latest first
};

/// Lends contexts, making as many as there are runs at once.
class ContextPool {
public:
    explicit ContextPool(Device& device) : device_(device) {}

    /// Calls `use(context)`. If that throws, the context is dropped, with its memory and whatever state it was left in.
    template <class Use>
    auto with_context(Use&& use) {
        std::unique_ptr<Context> context = take();
        auto result = use(*context);
        give_back(std::move(context));
        return result;
    }

private:
    std::unique_ptr<Context> take();
    void give_back(std::unique_ptr<Context> context);

    Device& device_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Context>> idle_;
};

}  // namespace tessera
