#include "runtime/vulkan/program.h"

#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/streamed_program.h"

namespace tessera {
namespace {

std::string work_of(const Node& node) {
    std::string work(node.operation_name());
    for (const Epilogue::Step& fused : node.epilogue.steps) work += text(" ", info(fused.op).name);
    return work;
}

StepReport report_step(const Step& step, const Graph& graph) {
    const Node& node = graph[step.node];
    std::string operation = work_of(node);
    for (const NodeId offshoot : step.offshoots) operation += text(", also ", work_of(graph[offshoot]));
    std::string kernel(step.dispatch.file.substr(0, step.dispatch.file.find('.')));
    if (const auto& problem = step.problem) {
        kernel += text(" ", *problem, ", ", step.tile);
        if (problem->then) operation.insert(0, "Convolution, ");
    }
    return {std::string(node.origin.name), operation, kernel, node.shape, step.dispatch.level, step.flops, step.bytes};
}

ProgramReport report_plan(const PlannedGraph& planned) {
    const Plan& plan = planned.executable.plan;
    ProgramReport report{{}, static_cast<size_t>(plan.arena_bytes)};
    for (const Step& step : plan.steps) report.steps.push_back(report_step(step, *planned.graph));
    for (const PackedConstant& constant : plan.constants) report.weight_bytes += constant.bytes;
    return report;
}

class VulkanProgram final : public Program {
public:
    VulkanProgram(VulkanBackend& backend, Graph graph) : backend_(backend), streamed_(backend, std::move(graph)) {}

    std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) override {
        return backend_.contexts().with_context([&](Context& context) {
            const std::shared_ptr<const PlannedGraph> planned = current();
            const Executable& executable = planned->executable;
            WideLayers wide;
            if (context.run(executable, inputs)) {
                wide = flagged_layers(executable.plan, context.flags(executable.plan));
                if (wide.empty()) return context.take_outputs(executable.plan, allocate);
            } else {
                wide.inputs = true;
            }
            return run_in_fp32(context, inputs, allocate, std::move(wide));
        });
    }

    std::vector<Tensor> run_in(Stream& stream, std::span<const Tensor> inputs,
                               const OutputAllocator& allocate) override {
        if (stream.device().get() != &backend_.device()) return Program::run_in(stream, inputs, allocate);
        return streamed_.run(stream, inputs, allocate);
    }

    ProgramReport describe() override { return report_plan(*current()); }

    ProgramReport profile(std::span<const Tensor> inputs, int repeats) override {
        run(inputs, allocate_dense);
        const std::shared_ptr<const PlannedGraph> planned = current();
        ProgramReport report = report_plan(*planned);
        const std::vector<double> times = backend_.contexts().with_context([&](Context& context) {
            context.run(planned->executable, inputs);
            return context.time_steps(planned->executable, repeats);
        });
        for (size_t i = 0; i < times.size(); i++) report.steps[i].microseconds = times[i];
        return report;
    }

private:
    std::shared_ptr<const PlannedGraph> current() {
        const std::scoped_lock lock(mutex_);
        if (!planned_ || planned_->revision != backend_.revision()) planned_ = backend_.plan(streamed_.graph());
        return planned_;
    }

    /// Values after the first overflow mean nothing, so only a run in fp32 can tell all the layers that need it.
    std::vector<Tensor> run_in_fp32(Context& context, std::span<const Tensor> inputs, const OutputAllocator& allocate,
                                    WideLayers known) {
        const auto probe = backend_.plan(streamed_.graph(), [](PlanOptions& options) { options.probe_range = true; });
        const Plan& plan = probe->executable.plan;
        context.run(probe->executable, inputs);
        WideLayers found = flagged_layers(plan, context.flags(plan));
        known.stores.merge(found.stores);
        known.operands.merge(found.operands);
        backend_.widen(known);
        return context.take_outputs(plan, allocate);
    }

    VulkanBackend& backend_;
    std::mutex mutex_;
    std::shared_ptr<const PlannedGraph> planned_;
    StreamedProgram streamed_;
};

}  // namespace

std::unique_ptr<Program> make_vulkan_program(VulkanBackend& backend, Graph graph) {
    return std::make_unique<VulkanProgram>(backend, std::move(graph));
}

}  // namespace tessera
