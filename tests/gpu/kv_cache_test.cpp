// KV caches that stay on the GPU, checked against host caches on the CPU.

#include <thread>

#include "api/gpu_access.h"
#include "api/internal/net_state.h"
#include "format/random_weights.h"
#include "gpu/app.h"
#include "graph/builder.h"
#include "runtime/vulkan/backend.h"
#include "support/device.h"

namespace tessera::test {
namespace {

using ncnn::Mat;
using ncnn::VkMat;
using testing::FloatNear;
using testing::Pointwise;

constexpr int kWidth = 64, kHeads = 8, kKvHeads = 4;

/// The keys are computed, and the values are fed.
constexpr const char* kDecoder =
    "Input q 0 1 q\nInput k 0 1 k\nInput v 0 1 v\nInput past_k 0 1 past_k\nInput past_v 0 1 past_v\n"
    "BinaryOp twice 1 1 k twice 0=2 1=1 2=2.0\n"
    "SDPA attention 5 3 q twice v past_k past_v y keys values 7=1\n";

template <class AnyMat>
struct Step {
    AnyMat keys, values;
    Mat y;
};

/// The state after some tokens, by both routes.
struct Sequence {
    Step<VkMat> gpu;
    Step<Mat> cpu;
};

class KvCache : public App, public testing::WithParamInterface<bool> {
protected:
    void SetUp() override {
        opt.use_fp16_storage = opt.use_fp16_packed = GetParam();
        load(kDecoder);
        ASSERT_EQ(reference_.load_param_mem(param_text(kDecoder).c_str()), 0);
        RandomWeights weights;
        reference_.state().load_weights(weights);
    }

    Sequence append(const Sequence& past, int tokens, unsigned seed) const {
        ncnn::VkCompute own(gpu);
        Sequence next{step(*net, past.gpu, tokens, seed, own), step(reference_, past.cpu, tokens, seed)};
        EXPECT_EQ(own.submit_and_wait(), 0) << ncnn::get_last_error();
        EXPECT_THAT(values(next.gpu.y), Pointwise(FloatNear(tolerance()), values(next.cpu.y)));
        return next;
    }

    void expect_right(const Sequence& sequence) {
        EXPECT_THAT(download(sequence.gpu.keys), Pointwise(FloatNear(tolerance()), values(sequence.cpu.keys)));
        EXPECT_THAT(download(sequence.gpu.values), Pointwise(FloatNear(tolerance()), values(sequence.cpu.values)));
    }

    /// A cache gets room to grow when it is first extended.
    Sequence prompt() const { return append(append({}, 5, 0), 1, 1); }

    static bool share_memory(const Sequence& a, const Sequence& b) {
        return a.gpu.keys.data == b.gpu.keys.data && a.gpu.values.data == b.gpu.values.data;
    }

    int batch = 1;

private:
    static double tolerance() { return GetParam() ? 4e-3 : 1e-5; }

    template <class AnyMat, class... Commands>
    Step<AnyMat> step(const ncnn::Net& model, const Step<AnyMat>& past, int tokens, unsigned seed,
                      Commands&... commands) const {
        ncnn::Extractor extractor = model.create_extractor();
        extractor.input("q", random_mat(kWidth, tokens, kHeads, 3 * seed, batch));
        extractor.input("k", random_mat(kWidth, tokens, kKvHeads, 3 * seed + 1, batch));
        extractor.input("v", random_mat(kWidth, tokens, kKvHeads, 3 * seed + 2, batch));
        extractor.input("past_k", past.keys);
        extractor.input("past_v", past.values);
        Step<AnyMat> next;
        EXPECT_EQ(extractor.extract("keys", next.keys, commands...), 0) << ncnn::get_last_error();
        EXPECT_EQ(extractor.extract("values", next.values, commands...), 0) << ncnn::get_last_error();
        EXPECT_EQ(extractor.extract("y", next.y), 0) << ncnn::get_last_error();
        return next;
    }

    ncnn::Net reference_;
};

TEST_P(KvCache, GrowsInPlaceAndMovesEverMoreSeldom) {
    Sequence sequence = prompt();
    int moves = 0;
    for (unsigned seed = 2; sequence.gpu.keys.h < 120; seed++) {
        const Sequence next = append(sequence, 8, seed);
        moves += share_memory(sequence, next) ? 0 : 1;
        sequence = next;
    }
    EXPECT_THAT(moves, testing::AllOf(testing::Gt(0), testing::Lt(4)));
    expect_right(sequence);
}

TEST_P(KvCache, TwoContinuationsAreBothRightAndLeaveTheirPast) {
    batch = GetParam() ? 1 : 2;
    const Sequence past = prompt();
    const Sequence first = append(past, 1, 2), second = append(past, 1, 3);
    EXPECT_TRUE(share_memory(past, first));
    EXPECT_NE(second.gpu.keys.data, past.gpu.keys.data);
    for (const Sequence& sequence : {append(second, 1, 4), append(first, 1, 5), past, first, second})
        expect_right(sequence);
}

TEST_P(KvCache, ADroppedContinuationGivesItsRowsBack) {
    const Sequence past = prompt();
    append(append(past, 1, 2), 1, 4);
    const Sequence next = append(past, 1, 3);
    EXPECT_TRUE(share_memory(past, next));
    expect_right(next);
}

TEST_P(KvCache, ThreadsContinueOneCacheAtOnce) {
    const Sequence past = prompt();
    std::vector<Sequence> beams(4);
    {
        std::vector<std::jthread> threads;
        for (unsigned i = 0; i < beams.size(); i++)
            threads.emplace_back([&, i] { beams[i] = append(append(past, 1, 10 + i), 1, 20 + i); });
    }
    for (const Sequence& beam : beams) expect_right(beam);
}

TEST_P(KvCache, ACloneIsRightAndWritingToACacheLeavesItsRelatives) {
    const Sequence past = prompt();
    Sequence next = append(past, 1, 2), clone = next;
    commands.record_clone(next.gpu.keys, clone.gpu.keys, opt);
    EXPECT_NE(clone.gpu.keys.data, next.gpu.keys.data);
    expect_right(clone);
    expect_right(append(clone, 1, 3));

    const std::unique_ptr<ncnn::Layer> relu(ncnn::create_layer("ReLU"));
    ASSERT_EQ(relu->forward_inplace(next.gpu.keys, commands, opt), 0) << ncnn::get_last_error();
    EXPECT_THAT(download(next.gpu.keys), testing::Each(testing::Ge(0)));
    expect_right(past);
}

/// Decoders with a mask and rotations, whose one key head serves two.
class Generation : public App {
protected:
    /// `more` are further layers, which may read the blobs `mask2` and `keys`.
    void load_decoder(bool interleaved, const std::string& more = "") {
        const std::string layers =
            text("Input in 0 8 q k v mask cos sin past_k past_v\nSplit masks 1 2 mask mask1 mask2\n",
                 "RotaryEmbed turn_q 3 1 q cos sin q2 0=", int{interleaved},
                 "\nRotaryEmbed turn_k 3 1 k cos sin k2 0=", int{interleaved}, "\nTile repeat 1 1 k2 k3 0=0 1=2\n",
                 "SDPA attention 6 3 q2 k3 v mask1 past_k past_v y keys values 5=1 7=1\n", more);
        load(layers);
        ASSERT_EQ(reference_.load_param_mem(param_text(layers).c_str()), 0);
        RandomWeights weights;
        reference_.state().load_weights(weights);
    }

    /// Returns the GPU's and the CPU's `blob`.
    std::pair<std::vector<float>, std::vector<float>> advance(int tokens, const char* blob = "y") {
        step(*net, sequence.gpu, tokens, blob, commands);
        step(reference_, sequence.cpu, tokens, blob);
        length_ += tokens;
        return {values(sequence.gpu.y), values(sequence.cpu.y)};
    }

    void expect_alike(int tokens, const char* blob = "y") {
        const auto [actual, expected] = advance(tokens, blob);
        EXPECT_THAT(actual, Pointwise(FloatNear(4e-3), expected)) << "at length " << length_;
    }

    Sequence sequence;

private:
    template <class AnyMat, class... Commands>
    void step(const ncnn::Net& model, Step<AnyMat>& state, int tokens, const char* blob, Commands&... own) const {
        ncnn::Extractor extractor = model.create_extractor();
        unsigned seed = 8 * length_;
        for (const auto& [name, heads] : {std::pair{"q", 4}, {"k", 1}, {"v", 2}})
            extractor.input(name, random_mat(16, tokens, heads, seed++));
        for (const auto& [name, width] : {std::pair{"mask", length_ + tokens}, {"cos", 8}, {"sin", 8}})
            extractor.input(name, random_mat(width, tokens, 1, seed++).reshape(width, tokens));
        extractor.input("past_k", state.keys);
        extractor.input("past_v", state.values);
        EXPECT_EQ(extractor.extract("keys", state.keys, own...) + extractor.extract("values", state.values, own...) +
                      extractor.extract(blob, state.y),
                  0)
            << ncnn::get_last_error();
    }

    ncnn::Net reference_;
    int length_ = 0;
};

TEST_F(Generation, MatchesTheCpuAsCachesGrowAndMove) {
    load_decoder(false);
    for (const int tokens : {120, 1, 1, 1, 3, 3, 140, 1, 1}) expect_alike(tokens);
    EXPECT_THAT(download(sequence.gpu.keys), Pointwise(FloatNear(4e-3), values(sequence.cpu.keys)));
}

TEST_F(Generation, CreatesNothingForFurtherTokens) {
    load_decoder(true);
    for (const int tokens : {5, 1, 1, 1}) expect_alike(tokens);
    const DeviceCounters before = device_of(gpu)->counters();
    for (int i = 0; i < 40; i++) expect_alike(1);
    const DeviceCounters after = device_of(gpu)->counters();
    EXPECT_EQ(after.pipelines_created, before.pipelines_created);
    EXPECT_EQ(after.buffers_created, before.buffers_created);
}

TEST_F(Generation, KeepsItsCachesWhenAStepOverflowsFp16) {
    load_decoder(
        false,
        "BinaryOp up 1 1 y large 0=2 1=1 2=1e7\nPooling keep 1 1 large kept 1=1\nPooling again 1 1 kept same 1=1\n"
        "BinaryOp down 1 1 same z 0=2 1=1 2=1e-7\n");
    advance(5, "z");
    // A new engine has forgotten which layers need fp32.
    net->opt.use_winograd_convolution = false;
    for (int i = 0; i < 3; i++) expect_alike(1, "z");
    EXPECT_THAT(download(sequence.gpu.keys), Pointwise(FloatNear(4e-3), values(sequence.cpu.keys)));
}

TEST_F(Generation, FollowsTheLengthWhereAnotherLayerLooksAtIt) {
    load_decoder(false, "Tile wide 1 1 y y2 0=2 1=4\nCrop part 2 1 y2 mask2 z 19=\"0\" 20=\"1w\" 21=\"2\"\n");
    for (const int tokens : {5, 1, 1, 1}) expect_alike(tokens, "z");
    EXPECT_EQ(sequence.gpu.y.w, 8);
}

using TransposedKvCache = App;

TEST_F(TransposedKvCache, OfMultiHeadAttentionGivesWhatHostCachesGive) {
    opt.use_fp16_storage = opt.use_fp16_packed = false;
    load(
        "Input x 0 1 x\nInput past 0 2 past_k past_v\n"
        "MultiHeadAttention attention 3 3 x past_k past_v y keys values 0=16 1=2 2=256 7=1\n");
    const auto advance = [&](auto& step, unsigned seed, auto&... own) {
        ncnn::Extractor extractor = net->create_extractor();
        extractor.input("x", random_mat(16, 1, 1, seed).reshape(16, 1));
        extractor.input("past_k", step.keys);
        extractor.input("past_v", step.values);
        EXPECT_EQ(extractor.extract("y", step.y) + extractor.extract("keys", step.keys, own...) +
                      extractor.extract("values", step.values, own...),
                  0)
            << ncnn::get_last_error();
    };
    Sequence sequence;
    for (unsigned seed = 0; seed < 3; seed++) {
        advance(sequence.cpu, seed);
        advance(sequence.gpu, seed, commands);
        EXPECT_THAT(download(sequence.gpu.keys), Pointwise(FloatNear(1e-5), values(sequence.cpu.keys)));
        EXPECT_THAT(values(sequence.gpu.y), Pointwise(FloatNear(1e-5), values(sequence.cpu.y)));
    }
    EXPECT_EQ(sequence.gpu.keys.w, 3);
}

TEST(KvCachePlan, OnlyTheNewRowsAreWritten) {
    Builder builder;
    const std::array pieces{builder.input({1, 2, 500, 8}), builder.input({1, 2, 1, 8})};
    const Value whole = builder.concat(pieces, 2);
    const auto roomy = [](const Value& cache) { return Layout::packed(cache.shape, 1, 8192, 16384); };
    VulkanBackend backend(test_device());
    const auto planned = backend.plan(backend.prepare(builder.finish(std::array{whole})), [&](PlanOptions& options) {
        options.inputs = {{.layout = roomy(pieces[0])}, {.layout = Layout::row_major(pieces[1].shape)}};
        options.outputs = {{.layout = roomy(whole), .extends = 0}};
    });
    ASSERT_EQ(planned->executable.plan.steps.size(), 1);
    EXPECT_EQ(planned->executable.plan.steps[0].bytes, 2 * 16 * sizeof(float));
}

INSTANTIATE_TEST_SUITE_P(, KvCache, testing::Bool(), [](const auto& info) { return info.param ? "fp16" : "fp32"; });

}  // namespace
}  // namespace tessera::test
