#include "plan/plan.h"

#include <gtest/gtest.h>

#include "core/sample.h"
#include "graph/builder.h"
#include "kernel/known_devices.h"
#include "layer/vulkan/kernels.h"

namespace tessera::test {
namespace {

/// Plans need no GPU.
class Planning : public testing::Test, protected Builder {
protected:
    Value convolve(const Value& x, int64_t outputs, int size = 1, int groups = 1) {
        const op::Window window{size, 1, 1, size / 2};
        const Value weights = constant(random_tensor({outputs, x.shape[1] / groups, size, size}, 0));
        return convolution(x, weights, {{window, window}, groups}, {x.shape[2], x.shape[3]});
    }

    /// Shrinks `y` last, so that no step is spent on the bus.
    Plan plan(const Value& y, const Capabilities& device = h100()) {
        Graph graph = finish(std::array{reduce(y, {op::Reduce::Kind::Max, 0b1110})});
        const TileChooser tiles(device);
        prepare_for_vulkan(graph, {&tiles});
        Plan made = make_plan(graph, device, kVulkanKernels, {&tiles});
        std::erase_if(made.steps, [](const Step& step) { return step.dispatch.file == "reduce.comp"; });
        return made;
    }

    Value x = input({1, 32, 14, 14});
};

TEST_F(Planning, FusesAChainIntoItsConvolutionAndFoldsItsConstants) {
    const Value scale = map(ElementOp::exp, {constant(random_tensor({1, 32, 1, 1}, 1))});
    const Value padded = pad(x, {.before = {0, 0, 1, 1}}, {0, 0, 1, 1});
    const Value sums = convolution(padded, constant(random_tensor({32, 32, 3, 3}, 2)), {{{3}, {3}}}, {14, 14});
    const Value y = map(ElementOp::add, {map(ElementOp::leaky_relu, {map(ElementOp::mul, {sums, scale}), 0.1F}), x});
    EXPECT_EQ(plan(y).steps.size(), 1U);
}

TEST_F(Planning, ConcatSliceAndShuffleTakeNoStep) {
    const Value joined = concat(std::array{convolve(x, 16), convolve(x, 16, 3)}, 1);
    const Value shuffled = reshape(permute(reshape(joined, {1, 2, 16, 14, 14}), {0, 2, 1, 3, 4}), joined.shape);
    const Plan made = plan(convolve(slice(shuffled, 1, 16, 16), 8));
    ASSERT_EQ(made.steps.size(), 3U);
    EXPECT_EQ(made.steps[0].dispatch.level, made.steps[1].dispatch.level) << "independent branches have no barrier";
    EXPECT_EQ(made.steps[2].dispatch.level, 1);
}

TEST_F(Planning, JoinsADepthwiseConvolutionToTheProductBeforeIt) {
    EXPECT_EQ(plan(convolve(convolve(x, 96), 96, 3, 96)).steps.size(), 1U);
}

TEST_F(Planning, PreActivationsTakeNoStep) {
    Value y = convolve(x, 32);
    for (int i = 0; i < 3; i++) y = map(ElementOp::add, {convolve(map(ElementOp::relu, {y}), 32), y});
    EXPECT_EQ(plan(y).steps.size(), 4U);
}

TEST_F(Planning, TheArenaDoesNotGrowWithDepth) {
    Value y = x;
    for (int i = 0; i < 100; i++) y = map(ElementOp::add, {convolve(convolve(y, 32), 32), y});
    EXPECT_LE(plan(y).arena_bytes, 4 * volume(x.shape) * 2);
}

TEST_F(Planning, TakesWinogradOnlyWithoutMatrixUnitsAndOnLargeLayers) {
    const auto transforms = [&](const Capabilities& device, int64_t channels) {
        const Plan made = plan(convolve(input({1, channels, 56, 56}), channels, 3), device);
        return std::ranges::count(made.steps, "winograd.comp", [](const Step& step) { return step.dispatch.file; });
    };
    EXPECT_EQ(transforms({}, 128), 2);
    EXPECT_EQ(transforms({}, 8), 0);
    EXPECT_EQ(transforms(h100(), 128), 0);
}

TEST(Rehearsals, ComeEarlyAndTouchNothingThatStepsUse) {
    Builder builder;
    Value x = builder.input({64, 4096});
    for (const int64_t outputs : {4096, 1024, 256})
        x = builder.matmul(x, builder.constant(Tensor::allocate({x.shape[1], outputs})));
    const TileChooser tiles(h100());
    const Plan plan = make_plan(builder.finish(std::array{x}), tiles.device(), kVulkanKernels, {&tiles});

    ASSERT_EQ(plan.rehearsals.size(), 2);
    for (const Dispatch& rehearsal : plan.rehearsals) {
        EXPECT_EQ(rehearsal.level, 0);
        for (const Dispatch::Operand& operand : rehearsal.operands) {
            const Storage& stage = plan.storages[operand.storage];
            if (stage.space == Space::Constant) continue;
            ASSERT_EQ(stage.space, Space::Arena);
            for (const Dispatch::Operand& live : plan.steps[0].dispatch.operands) {
                const Storage& used = plan.storages[live.storage];
                EXPECT_TRUE(used.space != Space::Arena || used.offset >= stage.offset + stage.bytes ||
                            stage.offset >= used.offset + used.bytes);
            }
        }
    }
}

}  // namespace
}  // namespace tessera::test
