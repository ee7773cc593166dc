#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/model.h"

namespace tessera {

/// Layers that become one program, and the layers that then finish on the host.
///
/// Tensors pass between segments in a run's numbered slots. Inside a segment they are numbered values: first its
/// inputs, then the outputs of each step in turn.
struct Segment {
    static constexpr int kAbsent = -1;

    struct Step {
        int layer;
        std::vector<int> inputs;  ///< values, or `kAbsent` for optional inputs that were not fed
    };
    struct Output {
        int value;
        int slot;
        bool is_wanted;  ///< by the caller, and not only by later segments
    };
    struct HostStep : Step {
        std::vector<int> output_slots;
    };

    int64_t id;  ///< unique in the process
    std::vector<int> input_slots;
    std::vector<Step> steps;
    std::vector<Output> outputs;
    std::vector<HostStep> host_steps;
    std::vector<int> spent_slots;  ///< nothing reads them after this segment
};

/// How to get some blobs from some others, whatever their shapes. The fed blobs fill the first slots, and the wanted
/// ones the next, each in the order given.
struct Schedule {
    std::vector<int> wanted;
    std::vector<Segment> segments;
    int slot_count = 0;
};

/// Uses only the layers that the wanted blobs need, in as few segments as the host layers allow. No wanted blob may
/// be fed. Throws if a needed input is not fed.
Schedule make_schedule(const Model& model, std::span<const int> fed, std::span<const int> wanted);

/// The model's outputs that can be computed from `fed`, and are not fed themselves, in ascending order.
std::vector<int> reachable_outputs(const Model& model, std::span<const int> fed);

}  // namespace tessera
