#include <gtest/gtest.h>

#include <fstream>

#include "layer/layer.h"
#include "layers/gpu_check.h"
#include "layers/scenarios.h"

namespace tessera::test {
namespace {

class EachType : public testing::TestWithParam<int> {
protected:
    static const Recipe& recipe() { return recipes()[GetParam()]; }
};

TEST_P(EachType, RunsOnTheGpuAsOnTheCpu) {
    for (int i = 0; i < 3 * rounds(); i++) {
        const unsigned seed = trial_seed(recipe().type, i);
        expect_gpu_agrees(Trial::of_layer(recipe(), seed, seed % 4 == 0 ? 2 : 1), gpu_way(i, ~seed), 5e-3);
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

TEST(Layers, EveryTypeIsInTheManual) {
    std::ifstream file(LAYER_TESTS_FOLDER "/../../docs/layers.md");
    if (!file) GTEST_SKIP() << "needs the source tree";
    const std::string manual{std::istreambuf_iterator<char>(file), {}};
    for (const LayerType& type : layer_types())
        EXPECT_NE(manual.find(text("`", type.name, "`")), manual.npos) << type.name;
}

TEST(GridSample, IsBicubicOnTheGpuToo) {
    Draft draft(0);
    draft.input({5, 4, 6});
    draft.input({3, 7, 2});
    draft.set(0, 3);
    Trial trial;
    trial.add("GridSample", draft);
    expect_gpu_agrees(trial, {"fp32"}, 0);
}

TEST(Int8, RoundsOnTheGpuExactlyAsOnTheCpu) {
    for (int i = 0; i < rounds(); i++) {
        Trial trial = int8_network(trial_seed("int8", i), 64);
        trial.quantises = false;
        expect_gpu_agrees(trial, {"fp16", true}, 1e-6);
    }
}

TEST(Graphs, RunOnTheGpuAsOnTheCpu) {
    for (int i = 0; i < 9 * rounds(); i++) {
        const unsigned seed = trial_seed("graph", i);
        expect_gpu_agrees(Trial::of_graph(seed), gpu_way(i, ~seed), 1e-2);
    }
}

TEST(Scenarios, RunOnTheGpuAsOnTheCpu) {
    for (int i = 0; i < 2 * rounds(); i++) {
        const unsigned seed = trial_seed("scenario", i);
        for (const Trial& trial : scenarios(seed)) expect_gpu_agrees(trial, gpu_way(i, ~seed), 5e-3);
    }
}

}  // namespace
}  // namespace tessera::test
