#include "runtime/vulkan/streamed_program.h"

#include <algorithm>
#include <cstring>

#include "runtime/vulkan/stream_cache.h"

namespace tessera {
namespace {

/// For each output that is a KV cache with new rows, the input that is its past; -1 for the others.
std::vector<int> find_pasts(const Graph& graph) {
    std::vector<int> pasts(graph.outputs.size(), -1);
    for (const Node& node : graph.nodes) {
        if (!node.is<op::Attention>()) continue;
        for (const NodeId id : {node.inputs[1], node.inputs[2]}) {
            const auto* concat = graph[id].as<op::Concat>();
            const auto* past = concat && concat->axis == 2 ? graph[graph[id].inputs[0]].as<op::Input>() : nullptr;
            const auto output = std::ranges::find(graph.outputs, id);
            if (past && output != graph.outputs.end() && std::ranges::count(pasts, past->index) == 0)
                pasts[output - graph.outputs.begin()] = past->index;
        }
    }
    return pasts;
}

std::vector<Edge> edges_of(std::span<const Tensor> tensors, bool halves) {
    std::vector<Edge> edges;
    for (const Tensor& tensor : tensors) {
        const DeviceTensor& place = *tensor.resident;
        edges.push_back({halves && place.halves ? NumberType::F16 : NumberType::F32,
                         Layout::packed(tensor.shape, place.pack, place.channel_step, place.batch_step)});
    }
    return edges;
}

}  // namespace

std::vector<Tensor> Program::run_in(Stream& stream, std::span<const Tensor> inputs,
                                    const OutputAllocator& /*allocate*/) {
    return run(stream.to_host(inputs), allocate_dense);
}

StreamedProgram::StreamedProgram(VulkanBackend& backend, Graph graph)
    : backend_(backend), pasts_(find_pasts(graph)), graph_(backend.prepare(std::move(graph))) {}

/// The resident tensors that one run reads and writes.
struct StreamedProgram::Ends {
    /// Tells apart the layouts that need different plans.
    CacheKey key(int revision) const {
        CacheKey key(pasts.begin(), pasts.end());
        key.push_back(revision);
        for (const auto* tensors : {&inputs, &outputs}) {
            for (const Tensor& tensor : *tensors) {
                const DeviceTensor& place = *tensor.resident;
                key.insert(key.end(), {place.halves, place.pack, place.channel_step, place.batch_step});
            }
        }
        return key;
    }

    std::vector<Tensor> inputs, outputs;
    /// For each output, the input that it extends in place, or -1.
    std::vector<int> pasts;
};

StreamedProgram::Ends StreamedProgram::prepare(Stream& stream, std::span<const Tensor> inputs,
                                               const OutputAllocator& allocate, bool halves) const {
    const auto is_usable = [&](const Tensor& tensor) {
        return tensor.resident && (halves || !tensor.resident->halves);
    };
    Ends ends{.pasts = pasts_};
    for (const Tensor& input : inputs) ends.inputs.push_back(is_usable(input) ? input : stream.to_input(input));
    for (int i = 0; i < std::ssize(graph_->outputs); i++) {
        const Node& node = (*graph_)[graph_->outputs[i]];
        const Dims& shape = node.shape;
        int& past = ends.pasts[i];
        if (const auto* input = node.as<op::Input>()) {
            past = input->index;
            ends.outputs.push_back(ends.inputs[past]);
        } else if (past >= 0 && is_usable(inputs[past])) {
            ends.outputs.push_back(extend_cache(stream, ends.inputs[past], shape));
        } else {
            past = -1;
            const Tensor output = has_overflowed_ ? Tensor{} : allocate(i, shape);
            ends.outputs.push_back(is_usable(output) ? output : stream.allocate(shape));
        }
    }
    return ends;
}

std::shared_ptr<const PlannedGraph> StreamedProgram::plan(const Ends& ends, bool probe_range) const {
    return backend_.plan(graph_, [&](PlanOptions& options) {
        const bool halves = can_store_halves(options.tiles->device());
        options.probe_range = probe_range;
        options.inputs = edges_of(ends.inputs, halves);
        options.outputs = edges_of(ends.outputs, halves);
        for (size_t i = 0; i < ends.pasts.size(); i++) options.outputs[i].extends = ends.pasts[i];
        options.outputs_on_host = std::ranges::any_of(
            ends.outputs, [](const Tensor& output) { return !output.resident->buffer->is_device_local(); });
    });
}

WideLayers StreamedProgram::execute(Stream& stream, const Executable& executable, const Ends& ends) {
    const Plan& plan = executable.plan;
    const std::shared_ptr<Buffer> flag_memory =
        stream.device()->borrow_buffer(plan.storages[plan.flags_storage].bytes, Memory::Download);
    const BufferRange flags = stream.use(flag_memory, 0, plan.storages[plan.flags_storage].bytes);
    std::memset(flag_memory->mapped(), 0, flags.size);
    const BufferRange arena = stream.scratch(plan.arena_bytes), counters = stream.scratch(plan.counter_bytes);

    // No other thread has the borrowed memory, so none has the recording that names it.
    CacheKey key{static_cast<int64_t>(executable.id), flags.buffer->serial(), arena.buffer->serial(),
                 counters.buffer->serial()};
    for (const auto* tensors : {&ends.inputs, &ends.outputs}) {
        for (const Tensor& tensor : *tensors) {
            const BufferRange range = stream.use(tensor);
            key.insert(key.end(), {range.buffer->serial(), static_cast<int64_t>(range.offset)});
        }
    }
    const auto locate = [&](const Storage& storage) {
        const auto bytes = static_cast<size_t>(storage.bytes);
        if (storage.space == Space::Input || storage.space == Space::Output) {
            const Tensor& tensor = (storage.space == Space::Input ? ends.inputs : ends.outputs)[storage.index];
            return BufferRange{tensor.resident->buffer.get(), tensor.resident->offset, bytes};
        }
        if (storage.space == Space::Flags) return flags;
        return BufferRange{(storage.space == Space::Arena ? arena : counters).buffer,
                           static_cast<size_t>(storage.offset), bytes};
    };

    std::shared_ptr<CommandList> commands = recordings_.find(key);
    if (!commands) {
        commands = stream.device()->borrow_command_list();
        commands->begin();
        commands->fill(counters, 0);
        commands->barrier();
        executable.encode(*commands, locate);
        commands->end();
        // A shape that comes once, as a prompt does, gives its list back.
        if (has_run_.exchange(true)) recordings_.insert(key, commands);
    }
    stream.finish(commands.get());
    return flagged_layers(plan,
                          {reinterpret_cast<const uint32_t*>(flag_memory->mapped()), 2 * plan.flag_layers.size()});
}

std::vector<Tensor> StreamedProgram::run(Stream& stream, std::span<const Tensor> inputs,
                                         const OutputAllocator& allocate) {
    const bool halves = can_store_halves(backend_.capabilities());
    Ends ends = prepare(stream, inputs, allocate, halves);
    const auto planned = plans_.find_or_make(ends.key(backend_.revision()), [&] { return plan(ends, false); });
    // Planning may have had the self-check rule fp16 out.
    if (halves && !can_store_halves(backend_.capabilities())) return run(stream, inputs, allocate);

    WideLayers wide = execute(stream, planned->executable, ends);
    if (wide.empty()) return std::move(ends.outputs);

    has_overflowed_ = true;
    ends = prepare(stream, inputs, allocate, false);
    WideLayers found = execute(stream, plan(ends, true)->executable, ends);
    wide.stores.merge(found.stores);
    wide.operands.merge(found.operands);
    backend_.widen(wide);
    return std::move(ends.outputs);
}

}  // namespace tessera
