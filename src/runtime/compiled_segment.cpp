#include "runtime/compiled_segment.h"

#include <algorithm>
#include <utility>

#include "runtime/vulkan/stream.h"

namespace tessera {
namespace {

void check_blob_rank(const Dims& shape) {
    require(shape.size() >= 2 && shape.size() <= 5, "expected a result with 1 to 4 axes, found shape ", shape);
}

/// Expands layers into one graph, and keeps the segment's values.
class Expansion {
public:
    Expansion(const Model& model, const Features& features) : model_(model), features_(features) {}

    std::vector<Value> expand(const Segment::Step& step) {
        const Layer& layer = *model_.layer(step.layer);
        const LayerRecord& record = model_.record(step.layer);
        try {
            inputs_.clear();
            for (const int value : step.inputs) {
                const int input = static_cast<int>(inputs_.size());
                inputs_.push_back(value == Segment::kAbsent ? Value{} : values[value]);
                if (!inputs_.back().present() && !layer.is_optional(input) && !layer.takes_empty_inputs())
                    fail("input ", in_quotes(model_.file().blobs[record.inputs[input]]), " is empty");
                if (inputs_.back().present() && !layer.takes_any_length(input)) fixed_.push_back(inputs_.back().id);
            }
            builder.set_origin({record.name, model_.features(step.layer, features_)});
            std::vector<Value> outputs = layer.expand(builder, inputs_);
            if (layer.finishes_on_host()) return outputs;
            require(outputs.size() == record.outputs.size(), "expected ", outputs.size(), " outputs, found ",
                    record.outputs.size());
            for (const Value& output : outputs) {
                if (output.present()) check_blob_rank(output.shape);
            }
            return outputs;
        } catch (const Error& error) {
            throw error.at(model_.place(step.layer));
        }
    }

    /// For each node of the finished graph, whether a layer may have looked at its shape.
    std::vector<bool> fixed_shapes(const Graph& graph) const {
        std::vector<bool> is_fixed(graph.size());
        for (const NodeId id : fixed_) is_fixed[id] = true;
        return is_fixed;
    }

    Builder builder;
    std::vector<Value> values;

private:
    const Model& model_;
    Features features_;
    std::vector<Value> inputs_;
    std::vector<NodeId> fixed_;
};

bool outputs_read_inputs(const Graph& graph) {
    std::vector<bool> reads_input(graph.size());
    for (NodeId id = 0; id < graph.size(); id++) {
        bool reads = graph[id].is<op::Input>();
        for_each_read(graph[id], [&](NodeId read) { reads = reads || reads_input[read]; });
        reads_input[id] = reads;
    }
    return std::ranges::any_of(graph.outputs, [&](NodeId id) { return reads_input[id]; });
}

std::vector<Tensor> finish_layer(const Layer& layer, std::span<Tensor> arguments, Stream* stream) {
    if (stream && layer.finishes_on_device()) return layer.finish_in(*stream, arguments);
    for (Tensor& argument : arguments) {
        if (!argument.empty()) argument = argument.resident ? stream->to_host(argument) : argument.dense();
    }
    return layer.finish_on_host(arguments);
}

void finish_step(const Model& model, const Segment::HostStep& step, std::span<Tensor> arguments,
                 std::span<Tensor> slots, Stream* stream) {
    try {
        std::vector<Tensor> outputs = finish_layer(*model.layer(step.layer), arguments, stream);
        require(outputs.size() == step.output_slots.size(), "expected ", outputs.size(), " outputs, found ",
                step.output_slots.size());
        for (size_t i = 0; i < outputs.size(); i++) {
            if (!outputs[i].empty()) check_blob_rank(outputs[i].shape);
            if (step.output_slots[i] != Segment::kAbsent) slots[step.output_slots[i]] = std::move(outputs[i]);
        }
    } catch (const Error& error) {
        throw error.at(model.place(step.layer));
    }
}

}  // namespace

CompiledSegment::CompiledSegment(const Model& model, const Features& features, const Segment& segment,
                                 std::span<const Tensor> slots, std::shared_ptr<Backend> backend, const Stream* stream)
    : backend_(std::move(backend)) {
    Expansion expansion(model, features);
    std::vector<Value>& values = expansion.values;
    expansion.builder.reserve(4 * segment.steps.size());
    values.reserve(segment.input_slots.size() + 2 * segment.steps.size());
    for (const int slot : segment.input_slots) {
        values.push_back(slots[slot].empty() ? Value{} : expansion.builder.input(slots[slot].shape));
        values.back().is_int8 = slots[slot].is_int8;
        if (values.back().present()) input_slots_.push_back(slot);
    }
    for (const Segment::Step& step : segment.steps) {
        const std::vector<Value> outputs = expansion.expand(step);
        values.insert(values.end(), outputs.begin(), outputs.end());
    }

    std::vector<Value> results;
    results.reserve(segment.outputs.size());
    for (const Segment::Output& output : segment.outputs) results.push_back(values[output.value]);
    for (const Segment::HostStep& step : segment.host_steps) {
        const std::vector<Value> arguments = expansion.expand(step);
        results.insert(results.end(), arguments.begin(), arguments.end());
        argument_counts_.push_back(arguments.size());
    }

    Graph graph = expansion.builder.finish(results);
    route(graph, segment);
    for (size_t i = 0; i < segment.outputs.size(); i++) gives_int8_.push_back(results[i].is_int8);
    if (outputs_read_inputs(graph)) {
        if (stream) program_ = backend_->compile_decoder(graph, expansion.fixed_shapes(graph), *stream);
        if (!program_) program_ = backend_->compile(std::move(graph));
    } else if (!graph.outputs.empty()) {
        fold_constants(std::move(graph));
    }
}

/// Turns the graph's outputs into `results_`, and leaves in the graph those that have to be computed.
void CompiledSegment::route(Graph& graph, const Segment& segment) {
    for (const NodeId id : std::exchange(graph.outputs, {})) {
        const size_t index = results_.size();
        Result& result = results_.emplace_back();
        if (id < 0) continue;
        if (const auto* input = graph[id].as<op::Input>()) {
            result.slot = input_slots_[input->index];
        } else if (const auto* constant = graph[id].as<op::Constant>()) {
            result.constant = constant->value;
        } else {
            result.program_output = static_cast<int>(graph.outputs.size());
            graph.outputs.push_back(id);
            is_wanted_.push_back(index < segment.outputs.size() && segment.outputs[index].is_wanted);
        }
    }
}

void CompiledSegment::fold_constants(Graph graph) {
    const std::vector<Tensor> unread(graph.inputs.size());
    const std::unique_ptr<Backend> cpu = make_cpu_backend(1);
    const std::vector<Tensor> constants =
        cpu->compile(std::move(graph))->run(unread, [](int, const Dims& shape) { return Tensor::allocate(shape); });
    for (Result& result : results_) {
        if (result.program_output >= 0) result = {.constant = constants[result.program_output]};
    }
}

std::vector<Tensor> CompiledSegment::program_inputs(std::span<const Tensor> slots) const {
    std::vector<Tensor> inputs;
    inputs.reserve(input_slots_.size());
    for (const int slot : input_slots_) inputs.push_back(slots[slot]);
    return inputs;
}

void CompiledSegment::run(const Model& model, const Segment& segment, std::span<Tensor> slots,
                          const ResultAllocator& allocate, Stream* stream) const {
    std::vector<Tensor> computed;
    if (program_ && stream) {
        computed = program_->run_in(*stream, program_inputs(slots), [&](int index, const Dims& shape) {
            return is_wanted_[index] ? allocate(shape) : stream->allocate(shape);
        });
    } else if (program_) {
        computed = program_->run(program_inputs(slots), [this, &allocate](int index, const Dims& shape) {
            return is_wanted_[index] ? allocate(shape) : Tensor::allocate(shape);
        });
    }
    auto result = results_.begin();
    const auto next_result = [&]() -> Tensor {
        const Result& current = *result++;
        if (current.program_output >= 0) return std::move(computed[current.program_output]);
        return current.slot >= 0 ? slots[current.slot] : current.constant;
    };
    for (size_t i = 0; i < segment.outputs.size(); i++) {
        Tensor& output = slots[segment.outputs[i].slot] = next_result();
        output.is_int8 = gives_int8_[i];
    }
    for (size_t i = 0; i < segment.host_steps.size(); i++) {
        std::vector<Tensor> arguments(argument_counts_[i]);
        std::ranges::generate(arguments, next_result);
        finish_step(model, segment.host_steps[i], arguments, slots, stream);
    }
}

ProgramReport CompiledSegment::report(std::span<const Tensor> slots, int repeats) const {
    if (!program_) return {};
    return repeats > 0 ? program_->profile(program_inputs(slots), repeats) : program_->describe();
}

}  // namespace tessera
