#include "runtime/schedule.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace tessera {
namespace {

class Scheduler {
public:
    Scheduler(const Model& model, std::span<const int> fed, std::span<const int> wanted)
        : model_(model), blobs_(model.blob_count()), layers_(model.layer_count()) {
        schedule_.wanted.assign(wanted.begin(), wanted.end());
        for (const int blob : fed) {
            slot(blob);
            blobs_[blob].is_fed = true;
        }
        for (const int blob : wanted) {
            slot(blob);
            blobs_[blob].is_wanted = true;
        }
    }

    Schedule make() {
        mark_needed_layers();
        assign_stages();
        for (const int blob : schedule_.wanted) hand_on(blob);
        for (int stage = 0; stage < std::ssize(stages_); stage++) {
            if (!stages_[stage].exports.empty() || !stages_[stage].host_layers.empty()) add_segment(stage);
        }
        for (const BlobState& blob : blobs_) {
            if (blob.slot >= 0 && !blob.is_wanted && blob.last_segment >= 0)
                schedule_.segments[blob.last_segment].spent_slots.push_back(blob.slot);
        }
        return std::move(schedule_);
    }

private:
    struct BlobState {
        bool is_fed = false;
        bool is_wanted = false;
        bool is_exported = false;
        int slot = -1;
        int last_segment = -1;  ///< the last to touch its slot
        int value = 0;          ///< in the segment of `value_stage`
        int value_stage = -1;
    };
    struct LayerState {
        bool is_needed = false;
        /// It depends on no fed blob and no host layer, so each segment that reads it makes its own copy.
        bool is_constant = false;
        int stage = 0;  ///< the most host layers on any path to it
        int position = 0;
        int listed_stage = -1;
    };
    struct Stage {
        std::vector<int> exports;  ///< blobs
        std::vector<int> host_layers;
    };

    int slot(int blob) {
        if (blobs_[blob].slot < 0) blobs_[blob].slot = schedule_.slot_count++;
        return blobs_[blob].slot;
    }
    bool on_host(int layer) const { return model_.layer(layer)->finishes_on_host(); }
    /// The layer that computes `blob` in this schedule, or -1.
    int computer(int blob) const { return blobs_[blob].is_fed || model_.is_source(blob) ? -1 : model_.producer(blob); }

    void need(int blob, bool is_optional) {
        if (computer(blob) >= 0) {
            layers_[computer(blob)].is_needed = true;
        } else if (!blobs_[blob].is_fed && !is_optional) {
            fail("input ", in_quotes(model_.file().blobs[blob]), " was never fed");
        }
    }

    void mark_needed_layers() {
        for (const int blob : schedule_.wanted) need(blob, false);
        for (int position = model_.layer_count() - 1; position >= 0; position--) {
            const int layer = model_.order()[position];
            layers_[layer].position = position;
            if (!layers_[layer].is_needed) continue;
            try {
                int input = 0;
                for (const int blob : model_.record(layer).inputs)
                    need(blob, model_.layer(layer)->is_optional(input++));
            } catch (const Error& error) {
                throw error.at(model_.place(layer));
            }
        }
    }

    /// Has the segment that computes `blob` put it in a slot.
    void hand_on(int blob) {
        const int layer = computer(blob);
        if (on_host(layer) || std::exchange(blobs_[blob].is_exported, true)) return;
        stages_[layers_[layer].stage].exports.push_back(blob);
    }

    void assign_stages() {
        for (const int layer : model_.order()) {
            LayerState& state = layers_[layer];
            if (!state.is_needed) continue;
            const std::vector<int>& inputs = model_.record(layer).inputs;
            state.is_constant = !on_host(layer);
            for (const int blob : inputs) {
                const int source = computer(blob);
                state.is_constant &= source >= 0 && layers_[source].is_constant;
                if (source >= 0) state.stage = std::max(state.stage, layers_[source].stage + (on_host(source) ? 1 : 0));
            }
            if (state.stage == std::ssize(stages_)) stages_.emplace_back();
            if (on_host(layer)) stages_[state.stage].host_layers.push_back(layer);
            for (const int blob : inputs) {
                if (computer(blob) >= 0 && !is_computed_in(state.stage, blob)) hand_on(blob);
            }
        }
    }

    bool is_computed_in(int stage, int blob) const {
        const int layer = computer(blob);
        return layer >= 0 && !on_host(layer) && (layers_[layer].stage == stage || layers_[layer].is_constant);
    }

    int touch_slot(int blob) {
        blobs_[blob].last_segment = static_cast<int>(schedule_.segments.size());
        return slot(blob);
    }

    /// Walks back from what the stage must give. Returns the layers on the way, in order, and numbers the inputs.
    std::vector<int> gather(int stage, Segment& segment) {
        std::vector<int> layers;
        std::vector<int> pending = stages_[stage].exports;
        const auto add_inputs = [&](int layer) {
            pending.insert(pending.end(), model_.record(layer).inputs.begin(), model_.record(layer).inputs.end());
        };
        std::ranges::for_each(stages_[stage].host_layers, add_inputs);
        for (size_t next = 0; next < pending.size(); next++) {
            const int blob = pending[next];
            BlobState& state = blobs_[blob];
            if (std::exchange(state.value_stage, stage) == stage) continue;
            if (is_computed_in(stage, blob)) {
                if (std::exchange(layers_[computer(blob)].listed_stage, stage) == stage) continue;
                layers.push_back(computer(blob));
                add_inputs(layers.back());
            } else if (state.is_fed || computer(blob) >= 0) {
                state.value = static_cast<int>(segment.input_slots.size());
                segment.input_slots.push_back(touch_slot(blob));
            } else {
                state.value = Segment::kAbsent;
            }
        }
        std::ranges::sort(layers, {}, [&](int layer) { return layers_[layer].position; });
        return layers;
    }

    Segment::Step step_for(int layer) const {
        Segment::Step step{layer};
        for (const int blob : model_.record(layer).inputs) step.inputs.push_back(blobs_[blob].value);
        return step;
    }

    void add_segment(int stage) {
        static std::atomic<int64_t> next_id;
        Segment segment{next_id++};
        const std::vector<int> layers = gather(stage, segment);
        int value = static_cast<int>(segment.input_slots.size());
        for (const int layer : layers) {
            segment.steps.push_back(step_for(layer));
            for (const int blob : model_.record(layer).outputs) {
                if (!blobs_[blob].is_fed) blobs_[blob].value = value;
                value++;
            }
        }
        for (const int blob : stages_[stage].exports)
            segment.outputs.push_back({blobs_[blob].value, touch_slot(blob), blobs_[blob].is_wanted});
        for (const int layer : stages_[stage].host_layers) {
            Segment::HostStep& step = segment.host_steps.emplace_back(Segment::HostStep{step_for(layer)});
            for (const int blob : model_.record(layer).outputs)
                step.output_slots.push_back(blobs_[blob].is_fed ? Segment::kAbsent : touch_slot(blob));
        }
        schedule_.segments.push_back(std::move(segment));
    }

    const Model& model_;
    std::vector<BlobState> blobs_;
    std::vector<LayerState> layers_;
    std::vector<Stage> stages_;
    Schedule schedule_;
};

}  // namespace

Schedule make_schedule(const Model& model, std::span<const int> fed, std::span<const int> wanted) {
    return Scheduler(model, fed, wanted).make();
}

std::vector<int> reachable_outputs(const Model& model, std::span<const int> fed) {
    enum class Reach : uint8_t { None, Fed, Computed };
    std::vector<Reach> reach(model.blob_count(), Reach::None);
    for (const int blob : fed) reach[blob] = Reach::Fed;
    for (const int layer : model.order()) {
        bool can_run = model.layer(layer) != nullptr;
        int input = 0;
        for (const int blob : model.record(layer).inputs) {
            can_run &= reach[blob] != Reach::None || (model.is_source(blob) && model.layer(layer)->is_optional(input));
            input++;
        }
        for (const int blob : model.record(layer).outputs) {
            if (can_run && reach[blob] == Reach::None) reach[blob] = Reach::Computed;
        }
    }
    std::vector<int> outputs = model.outputs();
    std::erase_if(outputs, [&](int blob) { return reach[blob] != Reach::Computed; });
    return outputs;
}

}  // namespace tessera
