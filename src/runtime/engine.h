#pragma once

#include <mutex>

#include "runtime/compiled_segment.h"
#include "runtime/lru_cache.h"

namespace tessera {

struct SegmentReport {
    ProgramReport program;                 ///< has no steps if the segment computes nothing from its inputs
    std::vector<std::string> host_layers;  ///< these finish on the host after the program
};

/// A model on a backend, with the schedules and programs that its runs share. All of it is thread-safe.
/// Lists of blobs are in ascending order.
class Engine {
public:
    /// Called at once, and again for the first run after a device was lost.
    using BackendMaker = std::function<std::shared_ptr<Backend>()>;

    Engine(std::shared_ptr<const Model> model, const Features& features, BackendMaker make_backend);

    const Model& model() const { return *model_; }

    std::shared_ptr<const Schedule> schedule(std::span<const int> fed, std::span<const int> wanted);

    /// What callers who fed `fed` and asked for `first` went on to ask for. Null if none has done so.
    std::shared_ptr<const Schedule> habit(std::span<const int> fed, int first);
    /// Adds to that. `asked` starts with the blob that was asked for first, and may be in any order.
    void remember(std::span<const int> fed, std::span<const int> asked);

    /// Takes the fed tensors, and returns all of the schedule's slots, of which the wanted ones are set.
    std::vector<Tensor> run(const Schedule& schedule, std::span<const Tensor> fed, const ResultAllocator& allocate,
                            Stream* stream = nullptr);

    /// Describes each segment, with times if `repeats` is positive. Segments that feed host layers are also run.
    std::vector<SegmentReport> report(const Schedule& schedule, std::span<const Tensor> fed, int repeats);

private:
    std::shared_ptr<Backend> backend();
    std::shared_ptr<const CompiledSegment> compiled(const Segment& segment, std::span<const Tensor> slots,
                                                    const Stream* stream = nullptr);
    void drop_lost_backend();
    void recover_from(const Error& error);

    std::shared_ptr<const Model> model_;
    Features features_;
    BackendMaker make_backend_;
    std::mutex backend_mutex_;
    std::shared_ptr<Backend> backend_;
    LruCache<const Schedule> schedules_, habits_;
    LruCache<const CompiledSegment> programs_;
};

}  // namespace tessera
