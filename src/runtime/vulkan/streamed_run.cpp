#include "runtime/vulkan/streamed_run.h"

#include "runtime/vulkan/backend.h"

namespace tessera {

std::vector<Tensor> Program::run_in(Stream& stream, std::span<const Tensor> inputs) {
    return run(stream.to_host(inputs), allocate_dense);
}

StreamedRun run_in_stream(Stream& stream, const Executable& executable, std::span<const Tensor> inputs) try {
    const Plan& plan = executable.plan;
    StreamedRun run;
    bool input_overflowed = false;
    std::vector<Tensor> dense_inputs;
    for (size_t i = 0; i < inputs.size(); i++) {
        dense_inputs.push_back(
            stream.to_dense(inputs[i], plan.inputs[i].type == NumberType::F16, [&] { input_overflowed = true; }));
    }
    for (const Dims& shape : plan.output_shapes) run.outputs.push_back(stream.allocate(shape));

    const BufferRange arena = stream.scratch(plan.arena_bytes);
    const BufferRange counters = stream.scratch(plan.counter_bytes);
    const BufferRange flags = stream.scratch(plan.storages[plan.flags_storage].bytes);
    CommandList& commands = stream.next();
    commands.fill(counters, 0);
    commands.fill(flags, 0);
    executable.encode(stream.next(), [&](const Storage& storage) {
        if (storage.space == Space::Input) return stream.use(dense_inputs[storage.index]);
        if (storage.space == Space::Output) return stream.use(run.outputs[storage.index]);
        if (storage.space == Space::Flags) return flags;
        return BufferRange{(storage.space == Space::Arena ? arena : counters).buffer,
                           static_cast<size_t>(storage.offset), static_cast<size_t>(storage.bytes)};
    });
    stream.download(flags, [&](const std::byte* words) {
        run.wide = flagged_layers(plan, {reinterpret_cast<const uint32_t*>(words), 2 * plan.flag_layers.size()});
    });
    stream.finish();
    run.wide.inputs = input_overflowed;
    return run;
} catch (...) {
    stream.give_up();
    throw;
}

}  // namespace tessera
