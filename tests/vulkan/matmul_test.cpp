#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "core/sample.h"
#include "graph/passes.h"
#include "support/device.h"
#include "vulkan/harness.h"

namespace tessera::test {
namespace {

/// Every use of the matrix multiply, on each loop and in each layout.
class Products : public testing::TestWithParam<Way> {
protected:
    void SetUp() override {
        const Way& way = GetParam();
        if (way.settings.loop && !can_run(*way.settings.loop, test_device(way.mask)->capabilities())) {
            GTEST_SKIP() << "this device has no " << way.name << " loop";
        }
    }

    static void check(Cases& cases) {
        const ProgramReport report = cases.check();
        if (!GetParam().settings.loop) return;
        for (const StepReport& step : report.steps) {
            if (step.kernel.starts_with("matmul")) {
                EXPECT_NE(step.kernel.find(name_of(*GetParam().settings.loop)), std::string::npos) << step.kernel;
            }
        }
    }
};

TEST_P(Products, Convolution) {
    Cases c(GetParam());
    c.expect_stored("1x1", c.convolve(c.stored({2, 40, 7, 9}), 36, 1));
    c.expect("1x1 with odd channels", c.convolve(c.stored({1, 13, 5, 7}), 7, 1));
    c.expect_stored("3x3 stride 2 from a picture", c.convolve(c.fed({1, 3, 41, 37}), 12, 3, 2));
    c.expect_stored("dilated", c.convolve(c.stored({1, 20, 9, 8}), 44, 3, 1, 1, 2));
    c.expect("grouped", c.convolve(c.stored({1, 18, 6, 7}), 15, 3, 1, 3));
    c.expect("3-D", c.convolve(c.stored({1, 8, 4, 5, 3}), 8, 2, 2));
    check(c);
}

TEST_P(Products, Deconvolution) {
    Cases c(GetParam());
    c.expect_stored("4x4 stride 2", c.convolution(c.stored({1, 12, 5, 7}), c.weights({20, 12, 4, 4}),
                                                  {{{4, 2, 1, 1}, {4, 2, 1, 1}}, 1, true}, {10, 14}));
    c.expect("uneven", c.convolution(c.stored({2, 6, 4, 5}), c.weights({10, 3, 3, 2}),
                                     {{{3, 2, 2, 1}, {2, 3, 1, 0}}, 2, true}, {10, 15}));
    check(c);
}

TEST_P(Products, MatMul) {
    Cases c(GetParam());
    const auto linear = [&](const Value& x, int64_t outputs) {
        return c.matmul(x, c.permute(c.weights({outputs, x.shape[1]}), {1, 0}));
    };
    c.expect("one row and a long K", linear(c.stored({1, 2500}), 21));
    c.expect("aligned", linear(c.stored({70, 328}), 72));
    c.expect("batched, with two computed operands", c.matmul(c.fed({2, 3, 17, 29}), c.fed({1, 3, 29, 11})));
    check(c);
}

/// Random blocks, and the [k, n] matrix that they hold. Bits past the end of a row are set too.
std::pair<op::MatMul, Tensor> random_blocks(int64_t n, int64_t k, int bits, int block_size, unsigned seed = 1) {
    const int64_t row_bytes = ceil_div(k * bits, 8);
    op::WeightBlocks blocks{bits, block_size, std::vector<uint8_t>(n * row_bytes),
                            random_tensor({n, ceil_div(k, block_size)}, seed, 0.001F, 0.01F),
                            std::ldexp(0.01F, bits - 1)};
    std::ranges::generate(blocks.bytes, std::minstd_rand(bits + seed));
    const Tensor values = Tensor::allocate({n, k});
    for (int64_t i = 0; i < n * k; i++) {
        int value = 0;
        for (int bit = 0; bit < bits; bit++) {
            const int64_t at = i % k * bits + bit;
            value +=
                (blocks.bytes[i / k * row_bytes + at / 8] >> at % 8 & 1) * (bit == bits - 1 ? -(1 << bit) : 1 << bit);
        }
        values.data.get()[i] =
            static_cast<float>(value) * blocks.steps.data.get()[i / k * blocks.steps.shape[1] + i % k / block_size];
    }
    return {{{std::make_shared<op::WeightBlocks>(blocks)}}, values.permuted({1, 0})};
}

TEST_P(Products, WeightBlocksStayPacked) {
    Cases c(GetParam());
    constexpr int64_t kOutputs = 61, kDepth = 251;
    for (const auto& [rows, bits, block_size] : {std::array{19, 4, 32}, {2, 6, 64}, {33, 8, 128}}) {
        const auto [operation, values] = random_blocks(kOutputs, kDepth, bits, block_size);
        c.expect(text(bits, " bits"), c.matmul(c.stored({rows, kDepth}), c.constant(values), operation));
    }
    const size_t as_halves = 3 * kOutputs * kDepth * 2;
    EXPECT_LT(c.check().weight_bytes, as_halves / 2);
}

TEST_P(Products, Int8) {
    Way way = GetParam();
    if (way.mask != "baseline") way.mask += way.mask.empty() ? "any_dot_product" : ",any_dot_product";
    way.features.winograd = false;
    Cases c(way);
    c.set_origin({"case", way.features, true});
    const auto quantised = [&](const Dims& shape) {
        return c.map(ElementOp::round_away, {c.map(ElementOp::clamp, {c.fed(shape, -140, 140), -127.F, 127.F})});
    };
    const auto weights = [&](const Dims& shape) {
        const Tensor values = random_tensor(shape, shape[0], -128, 128);
        std::for_each_n(values.data.get(), values.size(), [](float& value) { value = std::floor(value); });
        return c.constant(values);
    };
    const op::Window window{3, 1, 1, 1};
    for (const auto& [inputs, groups] : {std::pair{3, 1}, {32, 1}, {42, 2}}) {
        c.expect(text(inputs, " channels"),
                 c.convolution(quantised({1, inputs, 6, 7}), weights({38, inputs / groups, 3, 3}),
                               {{window, window}, groups}, {6, 7}));
    }
    c.expect("one row", c.matmul(quantised({1, 603}), c.permute(weights({21, 603}), {1, 0})));
    c.expect("not quantised", c.matmul(c.fed({9, 40}), c.permute(weights({12, 40}), {1, 0})));

    const Capabilities& device = test_device(way.mask)->capabilities();
    int steps = 0;
    for (const StepReport& step : c.check().steps) {
        const auto loop = std::ranges::find_if(
            kLoopNames, [&](auto name) { return step.kernel.find(text(", ", name, " ")) != std::string::npos; });
        if (loop == std::end(kLoopNames)) continue;
        const bool can = (loop != kLoopNames || device.fragments == Fragments::Simulated) &&
                         !integer_tiles_for(static_cast<Loop>(loop - kLoopNames), device, false).empty();
        EXPECT_EQ(step.kernel.find(text(*loop, " int8")) != std::string::npos, can && step.shape[0] != 9)
            << step.kernel;
        steps++;
    }
    EXPECT_EQ(steps, 5);
}

TEST_P(Products, SiblingsAndTheNormBeforeThemAreOneStep) {
    for (const auto& [rows, bits] : {std::array{1, 0}, {1, 4}, {21, 6}}) {
        Cases c(GetParam());
        const Value unit = c.normalize(c.stored({rows, 136}), {op::Normalize::Kind::RootMeanSquare, 0b10, 1e-5F});
        const Value x = c.map(ElementOp::mul, {unit, c.constant(random_tensor({1, 136}, 0, 0.5F, 1))});
        unsigned seed = 0;
        const auto linear = [&, bits = bits](int64_t outputs) {
            if (bits == 0) return c.matmul(x, c.permute(c.weights({outputs, 136}), {1, 0}));
            const auto [operation, values] = random_blocks(outputs, 136, bits, 32, ++seed);
            return c.matmul(x, c.constant(values), operation);
        };
        for (const int outputs : {40, 8, 16}) c.expect_stored("stacked", linear(outputs));
        const Value gate = c.map(ElementOp::swish, {c.map(ElementOp::add, {linear(38), c.weights({1, 38})})});
        c.expect_stored("gated", c.map(ElementOp::mul, {gate, linear(38)}));

        const ProgramReport report = c.check();
        if (GetParam().mask == "baseline") continue;
        EXPECT_EQ(std::ranges::count_if(report.steps, [](auto& step) { return step.kernel.starts_with("matmul"); }), 2);
        EXPECT_EQ(std::ranges::count(report.steps, "reduce", &StepReport::kernel),
                  rows > 1 || GetParam().settings.loop);
    }
}

TEST(LargeProduct, TransposesAComputedRightOperandFirst) {
    Cases c(default_way());
    const int64_t rows = int64_t{130} * test_device()->capabilities().compute_units;
    c.expect("product", c.matmul(c.fed({rows, 130}), c.fed({130, 131})));
    EXPECT_EQ(c.check().steps.at(0).kernel, "map");
}

TEST(LargeWeights, AreCutIntoPiecesThatFitABinding) {
    Cases c(default_way());
    const auto [operation, values] = random_blocks(100, 64, 4, 32);
    c.expect("blocks", c.map(ElementOp::relu, {c.matmul(c.stored({3, 64}), c.constant(values), operation)}));
    c.expect("convolution", c.convolve(c.stored({1, 8, 5, 5}), 70, 3));
    const op::Sample look_up{.border = op::Sample::Border::Clamp, .axes = {op::Resize::Axis{}}};
    c.expect("table", c.sample(c.weights({1, 24, 300}), c.fed({1, 5, 1}, 0, 299), look_up));
    const ProgramReport report = c.check([](Graph& graph) { split_large_weights(graph, 2500); });
    EXPECT_EQ(std::ranges::count(report.steps, "sample", &StepReport::kernel), 3);
}

TEST(LargeWeights, RunOnTheLeastDevice) {
    Cases c(masked_way("baseline"));
    const int64_t outputs = Capabilities{}.max_binding_bytes / 4 / 1024 + 40;
    c.expect("product", c.matmul(c.fed({1, 1024}), c.permute(c.weights({outputs, 1024}), {1, 0})));
    c.check();
}

TEST_P(Products, ConvolutionAndWindow) {
    Way way = GetParam();
    way.settings.plan.forced_joins = true;
    Cases c(way);
    c.expect_stored("depthwise", c.convolve(c.convolve(c.stored({2, 24, 13, 11}), 42, 1), 42, 3, 1, 42));
    c.expect("5x5 stride 2", c.convolve(c.convolve(c.stored({1, 16, 9, 12}), 16, 1, 1, 2), 16, 5, 2, 16));
    c.expect("max pool",
             c.pool(c.convolve(c.fed({1, 3, 23, 30}), 8, 3, 2), {op::Pool::Kind::Max, {{3, 2}, {3, 2}}}, {6, 7}));
    c.expect("mean", c.reduce(c.convolve(c.stored({2, 8, 4, 5}), 35, 1), {op::Reduce::Kind::Mean, 0b1100}));
    const ProgramReport report = c.check();
    const auto is_joined = [](const StepReport& step) { return step.operation.starts_with("Convolution, "); };
    if (way.settings.loop.value_or(Loop::Subgroup) != Loop::Subgroup) {
        EXPECT_EQ(std::ranges::count_if(report.steps, is_joined), 4);
    }
}

TEST_P(Products, Winograd) {
    for (const int patch : {2, 4}) {
        Way way = GetParam();
        if (patch == 4 && way.features.fp16_storage) continue;
        way.settings.plan.forced_winograd = patch;
        Cases c(way);
        c.expect("3x3", c.convolve(c.stored({2, 12, 9, 7}), 10, 3));
        check(c);
    }
}

/// A software device only picks plain tiles, so the ways of sharing and buffering K are forced here.
TEST(Tiles, SplitAndBufferK) {
    const Capabilities& device = test_device()->capabilities();
    for (const Loop loop : {Loop::Khr, Loop::Shared}) {
        if (!can_run(loop, device)) continue;
        Tile tile{
            .loop = loop, .m = 32, .n = 16, .k = 32, .parts_k = 2, .stages = 2, .prefetch = 2, .bands = 2, .splits = 3};
        const Tile usual = tiles_for(loop, device, false).at(0);
        std::tie(tile.matrix_m, tile.matrix_n, tile.matrix_k) =
            std::tie(usual.matrix_m, usual.matrix_n, usual.matrix_k);
        tile.parts_m = loop == Loop::Khr ? 1 : 4;
        tile.parts_n = loop == Loop::Khr ? 1 : 4;
        tile.threads = loop == Loop::Khr ? 2 * device.subgroup_size : 32;
        Way way = default_way();
        way.settings.plan.tile_override = [&](const MatmulProblem&) { return Tiling{tile}; };
        Cases c(way);
        c.expect("3x3", c.convolve(c.stored({1, 50, 7, 6}), 21, 3));
        c.check();
    }
}

/// The tiles are simulated where the device's own matrices are opaque.
TEST(Tiles, EveryKindOfFragments) {
    Way way =
        can_run(Loop::Fragments, test_device()->capabilities()) ? default_way() : masked_way("simulated_fragments");
    const Capabilities& device = test_device(way.mask)->capabilities();
    if (!can_run(Loop::Fragments, device)) GTEST_SKIP() << "this device has no matrices";
    for (Tile tile : tiles_for(Loop::Fragments, device, false)) {
        SCOPED_TRACE(text(tile));
        way.settings.plan.forced_joins = true;
        way.settings.plan.tile_override = [&](const MatmulProblem& problem) {
            Tile fitted = tile;
            fitted.splits = problem.batch;
            // Three groups of rows make two uneven bands.
            if (tile.m == 24 * tile.parts_m && !problem.then) fitted.bands = 2;
            return Tiling{fitted.can_serve(problem, device) ? fitted : Tile{}};
        };
        Cases c(way);
        c.expect("grouped and split", c.convolve(c.stored({2, 320, 9, 13}), 70, 3, 1, 2));
        c.expect("pooled",
                 c.pool(c.convolve(c.stored({1, 90, 12, 10}), 40, 3), {op::Pool::Kind::Max, {{2, 2}, {2, 2}}}, {6, 5}));
        c.check();
    }
}

Way on_loop(Loop loop, Way way) {
    way.name += text("_", name_of(loop));
    way.settings.loop = loop;
    return way;
}

INSTANTIATE_TEST_SUITE_P(Loops, Products,
                         testing::Values(loop_way(Loop::Coopmat2), loop_way(Loop::Khr), loop_way(Loop::Nv),
                                         loop_way(Loop::Subgroup), loop_way(Loop::Shared)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Layouts, Products,
                         testing::Values(default_way(), fp32_way(), packed_way(1), on_loop(Loop::Khr, packed_way(1)),
                                         on_loop(Loop::Shared, packed_way(4)), masked_way("simulated_fragments"),
                                         masked_way("baseline")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tessera::test
