#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "runtime/schedule.h"

namespace tessera {

/// Gives the memory for a blob that the caller wants, so that it needs no further copy.
using ResultAllocator = std::function<Tensor(const Dims& shape)>;

/// A segment, expanded and compiled for the shapes in its input slots. Tensors that merely pass through it, and
/// constants, stay on the host, so a segment that computes nothing from its inputs has no program.
class CompiledSegment {
public:
    CompiledSegment(const Model& model, const Features& features, const Segment& segment, std::span<const Tensor> slots,
                    std::shared_ptr<Backend> backend, const Stream* stream);

    /// Whether it serves these slots in runs with a stream, whatever the length of their KV caches. The same ones must
    /// be empty as when it was made.
    bool continues(std::span<const Tensor> slots) const {
        return program_ && program_->continues(program_inputs(slots));
    }

    /// Runs the program and the host steps of the same `segment`, and fills their slots. Only with a `stream` may
    /// slots be resident.
    void run(const Model& model, const Segment& segment, std::span<Tensor> slots, const ResultAllocator& allocate,
             Stream* stream = nullptr) const;

    /// With times, if `repeats` is positive.
    ProgramReport report(std::span<const Tensor> slots, int repeats) const;

private:
    /// One of the segment's outputs, or an argument of a host step. With no field set it is an empty blob.
    struct Result {
        int program_output = -1;
        int slot = -1;
        Tensor constant;
    };

    void route(Graph& graph, const Segment& segment);
    void fold_constants(Graph graph);
    std::vector<Tensor> program_inputs(std::span<const Tensor> slots) const;

    std::shared_ptr<Backend> backend_;
    std::unique_ptr<Program> program_;
    std::vector<int> input_slots_;  ///< of the program
    std::vector<bool> is_wanted_;   ///< for each of the program's outputs
    std::vector<bool> gives_int8_;  ///< for each of the segment's outputs
    std::vector<Result> results_;
    std::vector<size_t> argument_counts_;  ///< for each host step
};

}  // namespace tessera
