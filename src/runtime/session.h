#pragma once

#include "runtime/engine.h"

namespace tessera {

/// One caller's inputs, and the results that it has not yet taken.
///
/// Callers do not say in advance which blobs they want, so the first `extract` also computes what earlier callers went
/// on to ask for, or else every output. A blob that was not foreseen costs another run from the inputs.
class Session {
public:
    explicit Session(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}
    /// A copy has the same inputs, and computes results of its own.
    Session(const Session& other) : engine_(other.engine_), fed_(other.fed_), inputs_(other.inputs_) {}
    Session& operator=(const Session&) = delete;
    ~Session() { end_round(); }

    const Model& model() const { return engine_->model(); }

    /// `value` is read by each later `extract`. An empty one leaves an input empty, and has any other blob computed.
    void feed(int blob, Tensor value);
    /// Empty if the blob is not fed.
    Tensor fed(int blob) const;

    /// Drops the inputs and results.
    void clear() noexcept;

    /// The result is in memory from `allocate` if a program wrote it. Otherwise it is the model's or the caller's, and
    /// must be copied before it is changed. Resident inputs need a `stream`, and with one the result may be resident.
    Tensor extract(int blob, const ResultAllocator& allocate, Stream* stream = nullptr);

    /// The segments that compute `wanted` from the inputs, or every output if that is empty.
    std::vector<SegmentReport> report(std::vector<int> wanted, int repeats) const;

private:
    void check_index(int blob) const;
    void run_foreseen(int first, const ResultAllocator& allocate, Stream* stream);
    /// Tells the engine what was asked for, and drops the results.
    void end_round() noexcept;

    std::shared_ptr<Engine> engine_;
    std::vector<int> fed_;  ///< ascending
    std::vector<Tensor> inputs_;

    std::vector<int> asked_;
    std::shared_ptr<const Schedule> schedule_;
    std::vector<Tensor> slots_;   ///< of `schedule_`
    std::vector<bool> is_ready_;  ///< for each of its wanted blobs
    bool has_news_ = false;       ///< the engine's habit lacks some of `asked_`
};

}  // namespace tessera
