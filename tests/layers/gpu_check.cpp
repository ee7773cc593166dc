#include "layers/gpu_check.h"

#include <gtest/gtest.h>

#include <bit>

#include "core/sample.h"
#include "support/device.h"
#include "support/guarded_run.h"

namespace tessera::test {
namespace {

/// Drops the digits that fp16 lacks, in place.
void cut_to_halves(const Tensor& dense) {
    constexpr uint32_t kBitsOfHalf = 0xFFFFE000;
    for (float& value : std::span(dense.data.get(), dense.size()))
        value = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & kBitsOfHalf);
}

Graph surrounded(const Graph& graph, const Features& features) {
    Builder builder;
    builder.set_origin({"around", features});
    std::vector<Value> values;
    for (Node node : graph.nodes) {
        for_each_read(node, [&](NodeId& read) { read = values[read].id; });
        values.push_back(node.is<op::Input>() ? through_memory(builder, builder.input(node.shape))
                                              : builder.append(node));
    }
    std::vector<Value> outputs;
    for (const NodeId id : graph.outputs) outputs.push_back(through_memory(builder, values[id]));
    return builder.finish(outputs);
}

/// Runs twice, and expects the same from both.
class GuardedProgram final : public Program {
public:
    GuardedProgram(VulkanBackend& backend, Graph graph)
        : backend_(backend), graph_(std::move(graph)), program_(backend.compile(graph_)) {}

    std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) override {
        GuardedRun guarded(backend_, graph_, inputs);
        guarded.expect_clean();
        std::vector<Tensor> results = program_->run(inputs, allocate);
        for (int i = 0; i < std::ssize(results) && !guarded.overflowed(); i++)
            EXPECT_EQ(relative_error(guarded.output(i), results[i]), 0) << "in poisoned memory";
        return results;
    }
    ProgramReport describe() override { return program_->describe(); }
    ProgramReport profile(std::span<const Tensor> inputs, int repeats) override {
        return program_->profile(inputs, repeats);
    }

private:
    VulkanBackend& backend_;
    Graph graph_;
    std::unique_ptr<Program> program_;
};

class GuardedBackend final : public Backend {
public:
    GuardedBackend(const GpuWay& way, const Features& features)
        : is_surrounded_(way.is_surrounded),
          features_(features),
          backend_(test_device(), {.plan = {.join_nodes = way.is_fused, .forced_elempack = way.elempack}}) {}

    std::unique_ptr<Program> compile(Graph graph) override {
        return std::make_unique<GuardedProgram>(backend_, is_surrounded_ ? surrounded(graph, features_) : graph);
    }

private:
    bool is_surrounded_;
    Features features_;
    VulkanBackend backend_;
};

}  // namespace

GpuWay gpu_way(int index, unsigned seed) {
    constexpr GpuWay kWays[][2] = {
        {{"fp32"}, {"fp32, unfused", false, false, 0, false}},
        {{"fp16, surrounded", true, true}, {"fp16", true}},
        {{"fp16, elempack 4", true, true, 4}, {"fp32, elempack 1", false, true, 1}},
    };
    return kWays[index % 3][Dice(seed).one_in(3) ? 1 : 0];
}

void expect_gpu_agrees(const Trial& trial, GpuWay way, double fp16_tolerance) {
    SCOPED_TRACE(way.name + (", " + trial.describe()));
    way.in_halves &= !trial.is_list;
    way.is_surrounded &= !trial.has_integers;
    if (way.in_halves && way.is_surrounded) {
        for (const Trial::Input& input : trial.inputs) cut_to_halves(input.values);
    }
    const Features features{.fp16_storage = way.in_halves, .fp16_arithmetic = way.in_halves};
    const double tolerance = trial.quantises ? kInt8Tolerance : way.in_halves ? fp16_tolerance : 1e-4;
    try {
        const auto actual = trial.run([&] { return std::make_shared<GuardedBackend>(way, features); }, features);
        expect_close(trial, actual, trial.run_on_cpu(), tolerance);
    } catch (const Error& error) {
        ADD_FAILURE() << error.what();
    }
}

}  // namespace tessera::test
