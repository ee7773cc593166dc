#include <gtest/gtest.h>

#include <cmath>

#include "core/log.h"
#include "support/device.h"
#include "support/tensors.h"
#include "vulkan/harness.h"

namespace tessera::test {
namespace {

Tensor filled(const Dims& shape, float value) { return random_tensor(shape, 0, value, value); }

/// The logarithm of a 1x1 convolution of 16 channels, with default options.
class Overflow : public testing::Test {
protected:
    static constexpr int64_t kSide = 16;

    void SetUp() override {
        set_log_sink([](const char* line, void* log) { *static_cast<std::string*>(log) += line; }, &log_);
    }
    void TearDown() override { set_log_sink(nullptr, nullptr); }

    void build(float weight, bool stored) {
        Builder builder;
        builder.set_origin({"large"});
        Value x = builder.convolution(builder.input({1, 16, kSide, kSide}),
                                      builder.constant(filled({16, 16, 1, 1}, weight)), {{{}, {}}}, {kSide, kSide});
        builder.set_origin({"after"});
        if (stored) x = builder.resize(x, {}, kSide, kSide);
        program_ = backend_.compile(builder.finish(std::array{builder.map(ElementOp::log, {x})}));
    }

    float result_for(float input) {
        const std::vector<float> results =
            values(run_program(*program_, std::array{filled({1, 16, kSide, kSide}, input)})[0]);
        EXPECT_EQ(std::ranges::count(results, results[0]), std::ssize(results));
        return results[0];
    }

    int64_t submits_for(float input) {
        const int64_t before = device_->counters().submits;
        result_for(input);
        return device_->counters().submits - before;
    }

    std::string log_;
    std::shared_ptr<Device> device_ = test_device();
    VulkanBackend backend_{device_};
    std::unique_ptr<Program> program_;
};

TEST_F(Overflow, SumsMayExceedFp16) {
    build(100, false);
    EXPECT_NEAR(result_for(100), 11.9829, 1e-3);
    EXPECT_EQ(log_, "");
}

TEST_F(Overflow, AStoredValueIsCaughtAndPaidForOnce) {
    build(100, true);
    EXPECT_NEAR(result_for(1), std::log(1600), 1e-3);
    EXPECT_EQ(log_, "");
    EXPECT_NEAR(result_for(100), 11.9829, 1e-3);
    EXPECT_NE(log_.find("layer large"), std::string::npos) << log_;
    EXPECT_NEAR(result_for(100), 11.9829, 1e-3);
    EXPECT_EQ(submits_for(100), 1);
}

TEST_F(Overflow, AnOffshootIsCaughtUnderItsOwnName) {
    Builder builder;
    builder.set_origin({"small"});
    const Value x = builder.resize(builder.input({1, 16, kSide, kSide}), {}, kSide, kSide);
    builder.set_origin({"large"});
    const Value scaled = builder.map(ElementOp::mul, {x, 1000.F});
    builder.set_origin({"after"});
    const Value ratio = builder.map(ElementOp::div, {builder.resize(scaled, {}, kSide, kSide), x});
    program_ = backend_.compile(builder.finish(std::array{ratio}));

    EXPECT_EQ(result_for(1), 1000);
    EXPECT_EQ(log_, "");
    EXPECT_NEAR(result_for(100), 1000, 1e-3);
    EXPECT_NE(log_.find("layer large"), std::string::npos) << log_;
    EXPECT_EQ(submits_for(100), 1);
}

TEST_F(Overflow, AnInputIsCaught) {
    build(0.001F, true);
    for (int run = 0; run < 2; run++) EXPECT_NEAR(result_for(1e6F), std::log(16000), 1e-3);
    EXPECT_NE(log_.find("layer large"), std::string::npos) << log_;
    EXPECT_EQ(submits_for(1e6F), 1);
}

TEST_F(Overflow, AWeightIsCaught) {
    build(1e6F, true);
    EXPECT_NEAR(result_for(0.001F), std::log(16000), 1e-3);
    EXPECT_NE(log_.find("layer large"), std::string::npos) << log_;
}

TEST(LargeValues, SurviveSoftmaxAndNorms) {
    Cases c(default_way());
    const Value x = c.map(ElementOp::mul, {c.fed({3, 300}, 0.5F, 1), 1e6F});
    c.expect("softmax", c.normalize(x, {op::Normalize::Kind::Softmax, 0b10}));
    c.expect("variance", c.normalize(x, {op::Normalize::Kind::Standard, 0b10, 1e-5F}));
    c.expect("mean", c.reduce(x, {op::Reduce::Kind::Mean, 0b10}));
    for (const ElementOp function :
         {ElementOp::tanh, ElementOp::gelu, ElementOp::gelu_tanh, ElementOp::swish, ElementOp::mish}) {
        c.expect(std::string(info(function).name), c.map(function, {c.fed({1, 100}, -1e6F, 1e6F)}));
    }
    c.check();
}

}  // namespace
}  // namespace tessera::test
