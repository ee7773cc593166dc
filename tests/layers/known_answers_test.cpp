// What the wheel cannot confirm.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "format/bin_reader.h"
#include "layer/boxes.h"
#include "layers/trial.h"
#include "support/tensors.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

Tensor blob(const Dims& shape, const std::vector<float>& numbers) {
    Tensor tensor = Tensor::allocate(shape);
    std::ranges::copy(numbers, tensor.data.get());
    return tensor;
}

Tensor counting(const Dims& shape) {
    Tensor tensor = Tensor::allocate(shape);
    std::iota(tensor.data.get(), tensor.data.get() + tensor.size(), 0.F);
    return tensor;
}

/// `line` is a type and its parameters. Empty inputs stay unfed.
std::vector<Tensor> run(const std::string& line, const std::vector<Tensor>& inputs, int outputs = 1,
                        WeightReader* weights = nullptr) {
    Draft draft(0);
    draft.params = line.substr(line.find(' '));
    draft.outputs = outputs;
    draft.inputs.resize(inputs.size());
    Trial trial;
    trial.add(line.substr(0, line.find(' ')), draft);
    for (size_t i = 0; i < inputs.size(); i++) {
        if (!inputs[i].empty()) trial.inputs.push_back({text("b", i), inputs[i]});
    }
    return trial.run_on_cpu(weights);
}

std::vector<float> result(const std::string& line, const std::vector<Tensor>& inputs) {
    return values(run(line, inputs)[0]);
}

TEST(ArgMax, GivesTheLargestValuesAndTheirPositions) {
    EXPECT_THAT(result("ArgMax 0=1 1=3", {blob({1, 2, 3}, {4, 9, -1, 7, 9, 0})}), ElementsAre(9, 9, 7, 1, 4, 3));
}

TEST(Spp, ListsEachLevelChannelByChannel) {
    EXPECT_THAT(result("SPP 0=0 1=2", {counting({1, 2, 2, 4})}), ElementsAre(7, 15, 1, 3, 5, 7, 9, 11, 13, 15));
    EXPECT_THAT(result("SPP 0=1 1=2", {counting({1, 1, 2, 3})}), ElementsAre(2.5, 0, 1.5, 1.5, 4.5));
}

TEST(Pooling3D, PutsTheOddPadOfSameLowerInFrontOnEveryAxis) {
    EXPECT_THAT(result("Pooling3D 1=1 21=2 5=3", {counting({1, 1, 4, 1, 1})}), ElementsAre(0, 1, 2, 3));
}

TEST(Interp, ClampsItsTapsIntoASmallInput) {
    EXPECT_THAT(result("Interp 0=3 3=2 4=2", {blob({1, 1, 1, 1}, {5})}),
                Pointwise(FloatNear(1e-5), std::vector<float>(4, 5)));
    EXPECT_THAT(result("Interp 0=2 3=1 4=1 6=1", {blob({1, 1, 2, 2}, {3, 4, 5, 6})}), ElementsAre(3));
}

TEST(GridSample, ReflectsAgainAndAgain) {
    const Tensor grid = blob({1, 1, 3, 2}, {2, 0, 4, 0, -7, 0});
    EXPECT_THAT(result("GridSample 0=1 1=3 2=1", {counting({1, 1, 1, 3}), grid}), ElementsAre(1, 1, 2));
}

TEST(RoiAlign, CountsSamplesFarOutsideTheInputAsZeros) {
    // Of 100,000 x 2 samples, those at -0.5, 0.5 and 1.5 of each row are near enough to count.
    EXPECT_THAT(result("ROIAlign 0=1 1=1 5=1", {blob({1, 1, 2, 2}, {6, 6, 6, 6}), blob({1, 4}, {-5e4, 0, 5e4, 2})}),
                ElementsAre(FloatNear(6 * 3 / 1e5, 1e-9)));
}

TEST(RoiPooling, RefusesAnInputPastItsLimit) {
    EXPECT_THAT([] { result("ROIPooling 0=1 1=1", {counting({1, 1, 1, 4097}), blob({1, 4}, {0, 0, 4096, 0})}); },
                ThrowsMessage<Error>(HasSubstr("at most 4096 rows and columns")));
}

TEST(RoiPooling, KeepsEdgesThatAreWholeNumbers) {
    const Tensor falling = blob({1, 1, 1, 6}, {6, 5, 4, 3, 2, 1});
    EXPECT_THAT(result("ROIPooling 0=3 1=1", {falling, blob({1, 4}, {0, 0, 5, 0})}), ElementsAre(6, 4, 2));
}

TEST(Unfold, TakesLargeWindowsThatFoldPutsBack) {
    const Tensor image = counting({1, 2, 9, 18});
    const Tensor columns = run("Unfold 1=9 3=9", {image})[0];
    EXPECT_THAT(values(columns.sliced(1, 8, 2)), ElementsAre(8, 17, 18, 27));
    EXPECT_EQ(relative_error(run("Fold 1=9 3=9 20=18 21=9", {columns})[0], image), 0);
}

TEST(Crop, TakesItsRegionFromTheDataOfAnInput) {
    std::vector<float> region;
    for (const int number : {1, 2, 0, 2, 1, 0}) region.push_back(std::bit_cast<float>(number));
    EXPECT_THAT(result("Crop 0=-233", {counting({1, 3, 4}), blob({1, 6}, region)}), ElementsAre(9, 10));
}

TEST(Reshape, MovesValuesBetweenTheBatchAndTheOtherAxes) {
    const Tensor folded = run("Reshape 0=2 1=-1 12=1", {counting({3, 2, 2})})[0];
    EXPECT_EQ(folded.shape, (Dims{1, 6, 2}));
    EXPECT_THAT(values(folded), ElementsAre(0, 1, 4, 5, 8, 9, 2, 3, 6, 7, 10, 11));
    const Tensor restored = run("Reshape 0=2 1=3 2=2 13=1", {folded})[0];
    EXPECT_EQ(relative_error(restored, counting({3, 2, 2})), 0);
}

TEST(Reshape, WorksOutExpressions) {
    const std::pair<std::string, int64_t> cases[] = {
        {"neg(//(-7,2))", 3},      {"neg(//(-7.5,2))", 4}, {"*(/(1,3),3)", 1},    {"remainder(-1,5)", 4},
        {"lshift(xor(1,2),1)", 6}, {"ceil(log(0w))", 3},   {"+(0n,pow(2,0h))", 3}};
    for (const auto& [expression, width] : cases)
        EXPECT_EQ(run(text("Reshape 6=\"", expression, ",-1\""), {counting({1, 12})})[0].shape.back(), width)
            << expression;
}

Tensor causal_mask(int64_t queries, int64_t keys) {
    Tensor mask = Tensor::allocate({1, queries, keys});
    for (int64_t i = 0; i < mask.size(); i++) mask.data.get()[i] = i % keys > i / keys + keys - queries ? -INFINITY : 0;
    return mask;
}

TEST(KvCache, LetsSdpaContinueASequence) {
    const Tensor q = random_tensor({1, 4, 7, 6}, 1);
    const Tensor k = random_tensor({1, 2, 7, 6}, 2);
    const Tensor v = random_tensor({1, 2, 7, 3}, 3);
    const auto step = [&](int64_t first, int64_t count, const Tensor& past_k, const Tensor& past_v) {
        return run("SDPA 5=1 7=1",
                   {q.sliced(2, first, count), k.sliced(2, first, count), v.sliced(2, first, count),
                    causal_mask(count, first + count), past_k, past_v},
                   3);
    };
    const auto prompt = step(0, 5, {}, {});
    const auto next = step(5, 2, prompt[1], prompt[2]);
    EXPECT_LT(relative_error(next[0], run("SDPA 5=1", {q, k, v, causal_mask(7, 7)})[0].sliced(2, 5, 2)), 1e-5);
    EXPECT_EQ(relative_error(next[1], k), 0);
    EXPECT_EQ(relative_error(next[2], v), 0);
}

TEST(KvCache, GrowsInSelfAttentionAndStaysInCrossAttention) {
    const std::string layer = "MultiHeadAttention 0=8 1=2 2=64";
    const Tensor x = random_tensor({1, 7, 8}, 1);
    const auto prompt = run(layer + " 5=1 7=1", {x.sliced(1, 0, 5), causal_mask(5, 5), {}, {}}, 3);
    const auto next = run(layer + " 5=1 7=1", {x.sliced(1, 5, 2), causal_mask(2, 7), prompt[1], prompt[2]}, 3);
    EXPECT_EQ(next[1].shape, (Dims{1, 8, 7}));
    EXPECT_LT(relative_error(next[0], run(layer + " 5=1", {x, causal_mask(7, 7)})[0].sliced(1, 5, 2)), 1e-5);

    const Tensor query = random_tensor({1, 3, 8}, 2);
    const auto crossed = run(layer + " 7=1", {query, random_tensor({1, 2, 8}, 3), next[1], next[2]}, 3);
    EXPECT_LT(relative_error(crossed[0], run(layer, {query, x})[0]), 1e-5);
    EXPECT_EQ(relative_error(crossed[2], next[2]), 0);
}

TEST(WeightBlocks, AreReadWithOrWithoutATag) {
    // 1, -2, 31 and -32 in six bits each, a byte of padding, and a scale of 2.
    const std::string blocks("\x81\xFF\x81\x00\x00\x00\x00\x40", 8);
    for (const std::string& file : {blocks, std::string("\x38\x4B\x0D\x00", 4) + blocks}) {
        MemorySource source(file);
        BinReader reader(source);
        const Tensor identity = blob({1, 4, 4}, {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
        EXPECT_THAT(values(run("Gemm 3=1 5=1 8=1 9=4 18=600", {identity}, 1, &reader)[0]),
                    ElementsAre(0.5, -1, 15.5, -16));
    }
}

TEST(Sdpa, HidesTheKeysThatAMaskOfBooleansLeavesOut) {
    Trial trial{
        0, {"Input in 0 3 q k v", "MemoryData data 0 1 mask 0=2 1=2 21=3", "SDPA sdpa 4 1 q k v mask y 5=1"}, 5};
    const Tensor zeros = blob({1, 1, 2, 1}, {0, 0});
    trial.inputs = {{"q", zeros}, {"k", zeros}, {"v", blob({1, 1, 2, 1}, {2, 4})}};
    trial.outputs = {"y"};
    MemorySource source(std::string_view("\1\0\1\1", 4));
    BinReader reader(source);
    EXPECT_THAT(values(trial.run_on_cpu(&reader)[0]), ElementsAre(2, 3));
}

TEST(Interp, StepsByTheGivenScaleWhereTheSizeIsRoundedDown) {
    EXPECT_THAT(result("Interp 0=2 2=1.5", {counting({1, 1, 3})}),
                Pointwise(FloatNear(1e-5), {0.F, 0.5F, 7.F / 6, 11.F / 6}));
    EXPECT_NEAR(result("Interp 0=3 2=1.1", {counting({1, 1, 7})})[5], 4.5, 1e-5);
}

TEST(Int8, RoundsHalvesAwayFromZeroAndQuantisesFloatWeightsOnLoad) {
    // An fp32 tag, the weights 0.25 and -300, their scale and the input's.
    const std::vector<float> numbers{0, 0.25F, -300, 2, 10};
    MemorySource source(
        std::string_view(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)));
    BinReader reader(source);
    const Tensor y = run("InnerProduct 0=1 2=2 8=1", {blob({1, 2}, {0.25F, -0.25F})}, 1, &reader)[0];
    EXPECT_FLOAT_EQ(*y.data, (3 * 1 + -3 * -127) / 20.F);
}

TEST(Detectors, PadShorterListsOfABatchAndGiveAnEmptyBlobForNothing) {
    const std::string layer = "Yolov3DetectionOutput 0=1 1=1 2=0.5 4=16.0,8.0 5=0.0, 6=32.0,";
    const Tensor heads = blob({2, 6, 1, 1}, {0, 0, 0, 0, -30, 30, 0, 0, 0, 0, 30, 30});
    EXPECT_THAT(result(layer, {heads}), ElementsAre(0, 0, 0, 0, 0, 0, 1, 1, 0.25, 0.375, 0.75, 0.625));
    EXPECT_TRUE(run(layer, {heads.sliced(0, 0, 1)})[0].empty());
}

TEST(Suppression, KeepsWhatComparingAllPairsKeeps) {
    using layers::Detection;
    Dice dice(1);
    for (const float threshold : {0.F, 0.05F, 0.45F, 0.9F, 1.F}) {
        std::vector<Detection> found(600);
        for (size_t i = 0; i < found.size(); i++) {
            const float size = std::exp(dice.real(-4, 0));
            found[i] = {static_cast<float>(i), dice.real(-1, 1),
                        layers::Box::around(dice.real(0, 1), dice.real(0, 1), size, size * dice.real(0.5F, 2))};
        }
        std::vector<Detection> sorted = found;
        std::ranges::stable_sort(sorted, std::greater{}, &Detection::score);
        std::vector<Detection> expected;
        for (const Detection& next : sorted) {
            if (std::ranges::none_of(expected,
                                     [&](const Detection& kept) { return overlap(kept.box, next.box, threshold); }))
                expected.push_back(next);
        }
        layers::sort_by_score(found);
        layers::suppress_overlaps(found, threshold, SIZE_MAX);
        EXPECT_TRUE(std::ranges::equal(found, expected, {}, &Detection::label, &Detection::label)) << threshold;
    }
}

TEST(Layers, SayWhatIsWrong) {
    const std::pair<std::string, std::string> cases[] = {
        {"Convolution 0=4 1=3 6=100", "the number of weights, 100, is not a multiple of 36"},
        {"Convolution 0=4 1=1 6=8", "expected 2 input channels, found 3"},
        {"Convolution 0=1 1=7 6=147", "smaller than the window"},
        {"Pooling 1=2 2=0", "parameter 2: expected 1 to"},
        {"BinaryOp 0=0", "expected 2 inputs, found 1"},
        {"Reshape 0=7 1=-1", "cannot reshape"},
        {"Reshape 6=\"+(0w)\"", "+ lacks an operand"},
        {"Reshape 6=\"1w,-1\"", "reads 1w, but the layer has 1 inputs"},
        {"Reshape 6=\"//(1,0)\"", "no 32-bit integer"},
        {"Softmax 0=1", "convert the model again"},
        {"Softmax 0=3 1=1", "axis 3 is out of range"},
        {"BatchNorm 0=5", "expected 5 channels, found 3"},
        {"Gemm 3=1 5=1 8=2 9=5 18=500", "500 is no known quantisation"},
    };
    for (const auto& [line, message] : cases) {
        const auto attempt = [line = line] { run(line, {counting({1, 3, 4, 5})}); };
        EXPECT_THAT(attempt, ThrowsMessage<Error>(HasSubstr(message))) << line;
    }
}

}  // namespace
}  // namespace tessera::test
