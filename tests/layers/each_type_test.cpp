#include <gtest/gtest.h>

#include "layer/layer.h"
#include "layers/trial.h"
#include "support/device.h"

namespace tessera::test {
namespace {

constexpr Features kFp32{.fp16_storage = false, .fp16_arithmetic = false};

/// One flipped rounding moves a value by 1/127 of its range, and a small output has few values.
constexpr double kInt8Tolerance = 2e-2;

void expect_gpu_agrees(const Trial& trial, bool in_halves, double tolerance) {
    SCOPED_TRACE(in_halves ? "fp16" : "fp32");
    try {
        const auto actual =
            trial.run([] { return make_vulkan_backend(test_device()); }, in_halves ? Features{} : kFp32);
        expect_close(trial, actual, trial.run_on_cpu(), trial.quantises ? kInt8Tolerance : tolerance);
    } catch (const Error& error) {
        ADD_FAILURE() << error.what() << ", " << trial.describe();
    }
}

class EachType : public testing::TestWithParam<int> {
protected:
    static const Recipe& recipe() { return recipes()[GetParam()]; }
};

TEST_P(EachType, RunsOnTheGpuAsOnTheCpu) {
    for (int i = 0; i < 2 * rounds(); i++) {
        const unsigned seed = trial_seed(recipe().type, i);
        const Trial trial = Trial::of_layer(recipe(), seed, seed % 4 == 0 ? 2 : 1);
        const bool in_halves = i % 2 == 1 && !trial.is_list;
        expect_gpu_agrees(trial, in_halves, in_halves ? 5e-3 : 1e-4);
    }
}

TEST_P(EachType, TreatsABatchAsItsItems) {
    constexpr int kBatch = 3;
    for (int i = 0; i < 8 * rounds(); i++) {
        const Trial whole = Trial::of_layer(recipe(), trial_seed(recipe().type, i), kBatch);
        const std::vector<Tensor> results = whole.run_on_cpu();
        for (int item = 0; item < (whole.takes_batches ? kBatch : 1); item++) {
            const auto item_of = [&](const Tensor& blob) {
                return blob.empty() ? blob : blob.sliced(0, item % blob.shape[0], 1);
            };
            Trial single = whole;
            for (Trial::Input& input : single.inputs) input.values = item_of(input.values);
            std::vector<Tensor> parts(results.size());
            std::ranges::transform(results, parts.begin(), item_of);
            expect_close(whole, parts, single.run_on_cpu(), whole.quantises ? kInt8Tolerance : 1e-4);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Layers, EachType, testing::Range(0, static_cast<int>(recipes().size())),
                         [](const auto& info) { return recipes()[info.param].type; });

TEST(Layers, EveryTypeIsImplementedAndTested) {
    EXPECT_EQ(layer_types().size(), 110U);
    for (const LayerType& type : layer_types()) {
        if (type.name == "Input") continue;
        EXPECT_NE(type.create, nullptr) << type.name;
        EXPECT_EQ(std::ranges::count(recipes(), type.name, &Recipe::type), 1) << type.name;
    }
}

TEST(Graphs, RunOnTheGpuAsOnTheCpu) {
    for (int i = 0; i < 10 * rounds(); i++)
        expect_gpu_agrees(Trial::of_graph(trial_seed("graph", i)), i % 2 == 1, i % 2 == 1 ? 1e-2 : 1e-4);
}

}  // namespace
}  // namespace tessera::test
