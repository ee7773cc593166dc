#include <gtest/gtest.h>

#include <cmath>

#include "core/sample.h"
#include "support/device.h"
#include "support/guarded_run.h"
#include "support/tensors.h"
#include "vulkan/harness.h"

namespace tessera::test {
namespace {

using Operations = testing::TestWithParam<Way>;

TEST_P(Operations, Depthwise) {
    Cases c(GetParam());
    c.expect_stored("3x3", c.convolve(c.stored({2, 12, 9, 7}), 12, 3, 1, 12));
    c.expect("5x5 stride 2", c.convolve(c.stored({1, 7, 11, 10}), 7, 5, 2, 7));
    c.expect("transposed", c.convolution(c.stored({1, 6, 4, 5}), c.weights({6, 1, 3, 4}),
                                         {{{3, 2, 1, 1}, {4, 2, 1, 1}}, 6, true}, {7, 10}));
    c.check();
}

TEST_P(Operations, Pool) {
    using Kind = op::Pool::Kind;
    Cases c(GetParam());
    const Value x = c.stored({2, 6, 11, 9});
    c.expect("max", c.pool(x, {Kind::Max, {{3, 2, 1, 1}, {3, 2, 1, 1}}}, {6, 5}));
    c.expect("average", c.pool(x, {Kind::Average, {{3, 2, 1, 1}, {2, 1, 1, 0}}, {{0, 11}, {0, 10}}}, {6, 9}));
    c.expect("adaptive", c.pool(x, {Kind::Average, {}, {}, true}, {4, 2}));
    c.check();
}

TEST_P(Operations, ReduceAndNormalize) {
    using Kind = op::Reduce::Kind;
    using Norm = op::Normalize::Kind;
    Cases c(GetParam());
    const Value x = c.stored({2, 22, 7, 9});
    c.expect("mean of pixels", c.reduce(x, {Kind::Mean, 0b1100}));
    c.expect("max of channels", c.reduce(x, {Kind::Max, 0b0010}));
    c.expect("arg max", c.reduce(c.fed({3, 5, 37}), {Kind::ArgMax, 0b110}));
    c.expect("long sum", c.reduce(c.fed({1, 70001}), {Kind::SquareSum, 0b10}));
    c.expect("softmax of channels", c.normalize(x, {Norm::Softmax, 0b0010}));
    c.expect("instance norm", c.normalize(x, {Norm::Standard, 0b1100, 1e-5F}));
    c.expect("running sums of rows", c.add(op::Scan{1}, {c.fed({3, 2101}, 0, 1).id}, {3, 2101}));
    c.expect("running sums of columns", c.add(op::Scan{0}, {c.fed({701, 6}, 0, 1).id}, {701, 6}));
    c.expect("channel energy", c.add(op::ChannelEnergy{5, 4}, {x.id}, x.shape));
    c.expect("long RMS norm", c.normalize(c.fed({3, 5003}), {Norm::RootMeanSquare, 0b10, 1e-5F}));
    c.expect("large norm", c.normalize(c.stored({1, 4, 130, 131}), {Norm::Standard, 0b1110, 1e-5F}));
    c.check();
}

TEST_P(Operations, LargeNormsAreCutIntoParts) {
    using Norm = op::Normalize::Kind;
    Cases c(GetParam());
    c.expect("instance norm", c.normalize(c.stored({2, 6, 150, 131}), {Norm::Standard, 0b1100, 1e-5F}));
    const Value groups = c.reshape(c.stored({1, 18, 130, 131}), {1, 3, 6, 130, 131});
    c.expect("group norm", c.normalize(groups, {Norm::Standard, 0b11100, 1e-5F}));
    c.expect("sums of groups", c.reduce(groups, {op::Reduce::Kind::SquareSum, 0b11100}));
    c.expect("moments", c.reduce(c.stored({2, 6, 150, 131}), {op::Reduce::Kind::Moments, 0b1100}));
    c.expect("moments of rows", c.reduce(c.fed({2, 140003}, 9, 11), {op::Reduce::Kind::Moments, 0b10}));
    c.expect("arg max", c.reduce(c.fed({2, 140003}), {op::Reduce::Kind::ArgMax, 0b10}));
    c.expect("arg max of columns", c.reduce(c.fed({40001, 5}), {op::Reduce::Kind::ArgMax, 0b01}));
    c.expect("first of equals", c.reduce(c.map(ElementOp::greater, {c.stored({2, 6, 150, 131}), 0.99F}),
                                         {op::Reduce::Kind::ArgMax, 0b1110}));
    c.expect("far from zero", c.normalize(c.fed({2, 140003}, 9, 11), {Norm::Standard, 0b10, 1e-5F}));
    c.expect("RMS norm", c.normalize(c.fed({1, 140003}, 0, 2), {Norm::RootMeanSquare, 0b10, 1e-5F}));
    c.check();
}

TEST_P(Operations, LargeMaps) {
    Cases c(GetParam());
    const int64_t rows = int64_t{88} * test_device()->capabilities().compute_units;
    const Value x = c.stored({1, 20, rows, 44});
    c.expect_stored("transposition", c.map(ElementOp::neg, {c.reshape(x, {1, 1, volume(x.shape)})}));
    const Value blocks = c.permute(c.reshape(c.stored({1, 64, 3, 5}), {1, 16, 2, 2, 3, 5}), {0, 1, 4, 2, 5, 3});
    c.expect_stored("pixel shuffle", c.map(ElementOp::neg, {c.reshape(blocks, {1, 16, 6, 10})}));
    c.expect("odd size", c.map(ElementOp::mul, {x, c.fed({1, 20, 1, 1})}));
    c.check();
}

TEST_P(Operations, ResizeAndPad) {
    Cases c(GetParam());
    const Value x = c.stored({1, 5, 6, 7});
    for (const auto kind : {op::Resize::Kind::Nearest, op::Resize::Kind::Linear, op::Resize::Kind::Cubic}) {
        c.expect("resize", c.resize(x, {kind, {0.4F, -0.3F}, {0.7F, 0}}, 15, 10));
    }
    for (const auto kind : {op::Pad::Kind::Constant, op::Pad::Kind::Replicate, op::Pad::Kind::Reflect}) {
        c.expect_stored("pad",
                        c.pad(x, {kind, {0, kind == op::Pad::Kind::Constant ? 3 : 0, 2, 1}, 0.5F}, {0, 0, 1, 3}));
    }
    c.check();
}

TEST_P(Operations, LargeResampling) {
    using Sample = op::Sample;
    Cases c(GetParam());
    const int64_t rows = int64_t{8} * test_device()->capabilities().compute_units;
    const Value x = c.stored({1, 63, 33, 35});
    c.expect_stored("resize", c.resize(x, {op::Resize::Kind::Linear, {0.4F, -0.3F}, {0.5F, 0}}, rows, 67));
    const Sample bilinear{op::Resize::Kind::Linear, Sample::Border::Zero, Sample::Combine::None, {{}, {}}};
    c.expect("points", c.sample(x, c.fed({1, 67 * rows, 2}, -2, 36), bilinear));

    // A start, a step and a count for y and x: the whole image, fewer samples than parts, and none.
    const Tensor lattices = Tensor::allocate({1, 3, 6});
    std::ranges::copy(std::array<float, 18>{0, 1, 33, 0, 1, 35, 4, 1, 2, 7, 2, 3, 5, 1, 0, 5, 1, 9},
                      lattices.data.get());
    const Value negative = c.map(ElementOp::sub, {x, 2.F});
    for (const auto combine : {Sample::Combine::Max, Sample::Combine::Mean}) {
        const Sample pool{op::Resize::Kind::Nearest, Sample::Border::Clamp, combine, {{}, {}}, 64 * rows};
        c.expect("lattices", c.sample(negative, c.fed(lattices), pool));
    }
    c.check();
}

TEST_P(Operations, Views) {
    Cases c(GetParam());
    const Value x = c.stored({1, 12, 5, 6});
    const Value joined = c.concat(std::array{c.convolve(x, 12, 3, 1, 12), x}, 1);
    const Value shuffled = c.reshape(c.permute(c.reshape(joined, {1, 2, 12, 5, 6}), {0, 2, 1, 3, 4}), joined.shape);
    c.expect_stored("shuffle and split", c.slice(shuffled, 1, 5, 14));
    c.expect("pixel shuffle",
             c.reshape(c.permute(c.reshape(x, {1, 3, 2, 2, 5, 6}), {0, 1, 4, 2, 5, 3}), {1, 3, 10, 12}));
    c.expect("flip", c.slice(x, 3, 5, 3, -2));
    c.expect("a reshape that cuts across axes", c.reshape(x, {8, 45}));
    c.expect("broadcast", c.map(ElementOp::mul, {x, c.fed({1, 1, 5, 1})}));
    c.check();
}

TEST(Fusion, AResidualJoinsAProductAcrossViews) {
    Cases c(default_way());
    const Value x = c.stored({1, 16, 5, 6});
    const Value rows = c.matmul(c.reshape(c.permute(x, {0, 2, 3, 1}), {1, 30, 16}), c.weights({1, 16, 16}));
    const Value image = c.permute(c.reshape(rows, {1, 5, 6, 16}), {0, 3, 1, 2});
    c.expect_stored("block", c.map(ElementOp::add, {c.map(ElementOp::mul, {image, c.weights({1, 16, 1, 1})}), x}));
    EXPECT_EQ(std::ranges::count(c.check().steps, "MatMul mul add", &StepReport::operation), 1);
}

TEST(Fusion, GrowingConcatsShareTheirMemory) {
    Cases c(default_way());
    std::vector features{c.stored({1, 8, 5, 6})};
    for (int i = 0; i < 4; i++) features.push_back(c.convolve(c.map(ElementOp::relu, {c.concat(features, 1)}), 8, 1));
    c.expect_stored("dense block", c.concat(features, 1));
    const auto is_copy = [](const StepReport& step) { return step.operation == "Concat"; };
    EXPECT_EQ(std::ranges::count_if(c.check().steps, is_copy), 0);
}

TEST_P(Operations, Offshoots) {
    Cases c(GetParam());
    const auto expect_branches = [&](const std::string& name, const Value& y, int maps) {
        Dims per_channel = Dims::filled(y.rank(), 1);
        per_channel[1] = y.shape[1];
        c.expect_stored(name, y);
        for (int i = 0; i < maps; i++) {
            const Value scaled = c.map(ElementOp::mul, {y, c.weights(per_channel)});
            c.expect_stored(text(name, ", offshoot ", i), c.map(ElementOp::leaky_relu, {scaled, 0.5F}));
        }
    };
    const Value x = c.stored({2, 12, 9, 7});
    expect_branches("product", c.convolve(x, 22, 3), 2);
    expect_branches("joined depthwise", c.convolve(c.convolve(x, 24, 1), 24, 3, 1, 24), 1);
    expect_branches("pool", c.pool(x, {op::Pool::Kind::Max, {{3, 2, 1, 1}, {3, 2, 1, 1}}}, {5, 4}), 4);
    expect_branches("norm", c.normalize(x, {op::Normalize::Kind::Standard, 0b1100, 1e-5F}), 1);
    const auto is_map = [](const StepReport& step) { return step.operation == "Map mul leaky_relu"; };
    const auto separate = std::ranges::count_if(c.check().steps, is_map);
    EXPECT_EQ(separate, uses_addresses(test_device(GetParam().mask)->capabilities()) ? 1 : 8);
}

TEST_P(Operations, SqueezeAndExcitation) {
    Cases c(GetParam());
    const op::Reduce mean{op::Reduce::Kind::Mean, 0b1100};
    const Value x = c.stored({2, 42, 13, 11});
    const Value gate = c.map(ElementOp::sigmoid, {c.convolve(c.convolve(c.reduce(x, mean), 10, 1), 42, 1)});
    c.expect_stored("of convolutions", c.map(ElementOp::mul, {x, gate}));
    const Value y = c.stored({1, 16, 3, 5});
    const Value hidden =
        c.map(ElementOp::relu, {c.matmul(c.reshape(c.reduce(y, mean), {1, 16}), c.weights({16, 141}))});
    c.expect("of matrices",
             c.map(ElementOp::fma, {y, c.reshape(c.matmul(hidden, c.weights({141, 16})), {1, 16, 1, 1}), y}));
    const ProgramReport report = c.check();
    if (GetParam().mask.empty()) {
        EXPECT_EQ(std::ranges::count(report.steps, "gate", &StepReport::kernel), 4);
    }
}

TEST_P(Operations, Attention) {
    Cases c(GetParam());
    c.expect("grouped heads with a mask", c.attention(c.fed({1, 4, 19, 16}), c.fed({1, 2, 70, 16}),
                                                      c.fed({1, 2, 70, 24}), c.fed({1, 1, 19, 70}), 0.25F));
    c.expect("one query", c.attention(c.fed({2, 2, 1, 15}), c.fed({2, 2, 133, 15}), c.fed({2, 2, 133, 15}), {}, 0.5F));
    c.expect("a long past", c.attention(c.fed({1, 2, 2, 32}), c.fed({1, 1, 700, 32}), c.fed({1, 1, 700, 20}),
                                        c.fed({1, 2, 2, 700}, -4, 4), 0.5F));
    c.check();
}

TEST(FlashAttention, RunsOnBothSpellingsOfSubgroupMatrices) {
    for (const Loop loop : {Loop::Khr, Loop::Nv}) {
        if (!can_run(loop, test_device()->capabilities())) continue;
        Cases c(loop_way(loop));
        Tensor causal = random_tensor({1, 1, 200, 200}, 0, 0, 0);
        for (int i = 0; i < 200 * 200; i++) causal.data.get()[i] = i % 200 > i / 200 ? -INFINITY : 0;
        c.expect("causal", c.attention(c.fed({1, 24, 200, 24}), c.fed({1, 8, 200, 24}), c.fed({1, 8, 200, 12}),
                                       c.fed(causal), 2));
        EXPECT_EQ(std::ranges::count(c.check().steps, "attention", &StepReport::kernel), 1);
    }
}

TEST(FlashAttention, SkipsHiddenBlocksOnBothSidesOfAWindow) {
    constexpr int kTokens = 290, kWindow = 70;
    Cases c(can_run(Loop::Khr, test_device()->capabilities()) ? loop_way(Loop::Khr) : default_way());
    Tensor mask = random_tensor({1, 1, kTokens, kTokens}, 0);
    for (int i = 0; i < kTokens * kTokens; i++) {
        const int query = i / kTokens, key = i % kTokens;
        // Query 100 sees no key, and so weighs them all alike.
        if (key > query || key < query - kWindow || query == 100) mask.data.get()[i] = -1e38F;
    }
    c.expect("window", c.attention(c.fed({1, 8, kTokens, 16}), c.fed({1, 4, kTokens, 16}), c.fed({1, 4, kTokens, 16}),
                                   c.fed(mask), 1));
    c.check();
}

INSTANTIATE_TEST_SUITE_P(Layouts, Operations,
                         testing::Values(default_way(), fp32_way(), packed_way(4), masked_way("baseline")),
                         testing::PrintToStringParamName());

TEST(Bf16Storage, KeepsFp32sRangeAndRoundsToEightBits) {
    Builder builder;
    builder.set_origin({"case", {.fp16_storage = false, .bf16_storage = true}});
    const Tensor x = random_tensor({1, 6, 5, 7}, 0, -1e30F, 1e30F);
    const Value stored = through_memory(builder, builder.input(x.shape));
    const std::array parts{builder.map(ElementOp::neg, {stored}), builder.slice(stored, 1, 1, 4),
                           builder.slice(stored, 1, 2, 4)};
    VulkanBackend backend(test_device());
    const std::vector<Tensor> results = run_program(*backend.compile(builder.finish(parts)), {&x, 1});

    for (float& value : std::span(x.data.get(), x.size())) {
        int exponent = 0;
        const float fraction = std::frexp(value, &exponent);
        value = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
    }
    EXPECT_EQ(values(results[0])[0], -*x.data);
    for (const int first : {1, 2}) EXPECT_EQ(values(results[first]), values(x.sliced(1, first, 4)));
}

TEST(ElementFunctions, MatchTheCpu) {
    Cases c(fp32_way());
    for (size_t i = 0; i < std::size(kElementOps); i++) {
        using enum ElementOp;
        const auto function = static_cast<ElementOp>(i);
        const auto among = [&](std::initializer_list<ElementOp> list) {
            return std::ranges::count(list, function) > 0;
        };
        const Dims shape{1, 203};
        const Value x = among({asin, acos, atanh})                            ? c.fed(shape, -0.99F, 0.99F)
                        : among({sqrt, rsqrt, log, log1p, log10, acosh, pow}) ? c.fed(shape, 1, 50)
                        : among({tanh, sigmoid, swish, mish, softplus, gelu, gelu_tanh, erf, sin, cos})
                            ? c.map(mul, {c.fed(shape), c.map(exp, {c.fed(shape, -3, 5)})})
                        : function == tan ? c.fed(shape, -1.5F, 1.5F)
                                          : c.fed(shape, -8, 8);
        const Term y = c.fed(shape, 0.5F, 3);
        const int arity = info(function).arity;
        c.expect(std::string(info(function).name), arity == 1   ? c.map(function, {x})
                                                   : arity == 2 ? c.map(function, {x, y})
                                                                : c.map(function, {x, y, 3.5F}));
    }
    c.check();
}

}  // namespace
}  // namespace tessera::test
