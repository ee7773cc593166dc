// What the runtime asks of a backend, and how it copes with one that fails.

#include "api/internal/net_state.h"
#include "support/net.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

struct Activity {
    int backends = 0, compiles = 0, runs = 0, programs_alive = 0;
    std::vector<const float*> last_inputs;
    size_t last_output_count = 0;
    std::optional<Error::Kind> next_fault;
};

class WatchedProgram final : public Program {
public:
    WatchedProgram(std::unique_ptr<Program> program, Activity& activity)
        : program_(std::move(program)), activity_(activity) {
        activity_.compiles++;
        activity_.programs_alive++;
    }
    ~WatchedProgram() override { activity_.programs_alive--; }

    std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) override {
        if (const auto fault = std::exchange(activity_.next_fault, {})) throw Error("injected fault", *fault);
        activity_.runs++;
        activity_.last_inputs.clear();
        for (const Tensor& input : inputs) activity_.last_inputs.push_back(input.data.get());
        std::vector<Tensor> outputs = program_->run(inputs, allocate);
        activity_.last_output_count = outputs.size();
        return outputs;
    }
    ProgramReport describe() override { return program_->describe(); }
    ProgramReport profile(std::span<const Tensor> inputs, int repeats) override {
        return program_->profile(inputs, repeats);
    }

private:
    std::unique_ptr<Program> program_;
    Activity& activity_;
};

class WatchedBackend final : public Backend {
public:
    explicit WatchedBackend(Activity& activity) : activity_(activity) { activity_.backends++; }
    std::unique_ptr<Program> compile(Graph graph) override {
        return std::make_unique<WatchedProgram>(cpu_->compile(std::move(graph)), activity_);
    }

private:
    std::unique_ptr<Backend> cpu_ = make_cpu_backend(1);
    Activity& activity_;
};

class Runtime : public NetFixture {
protected:
    Runtime() {
        net->state().make_backend = [this] { return std::make_shared<WatchedBackend>(activity); };
    }
    ~Runtime() override { net = nullptr; }

    int extract(std::initializer_list<const char*> blobs) {
        ncnn::Extractor extractor = net->create_extractor();
        extractor.input("x", mat({1}));
        int status = 0;
        ncnn::Mat result;
        for (const char* blob : blobs) status |= extractor.extract(blob, result);
        return status;
    }

    Activity activity;
};

constexpr std::string_view kRelu = "Input in 0 1 x\nReLU relu 1 1 x y\n";
constexpr std::string_view kFork =
    "Input in 0 1 x\nAbsVal abs 1 1 x inner\nTanH a 1 1 inner y\nSigmoid b 1 1 inner z\n";

TEST_F(Runtime, ARepeatedShapeIsCompiledOnceAndReadInPlace) {
    load(kRelu);
    const ncnn::Mat x = random_mat(3, 3, 3);
    for (int i = 0; i < 3; i++) run(x);
    EXPECT_EQ(std::tie(activity.compiles, activity.runs), std::tuple(1, 3));
    EXPECT_THAT(activity.last_inputs, ElementsAre(x.data));
}

TEST_F(Runtime, ProgramsAreBoundedAndTheRecentOnesStay) {
    load(kRelu);
    constexpr int kShapes = 1000;
    for (int w = 2; w <= kShapes; w++) {
        run(mat({1}));
        run(mat(Floats(w)));
    }
    EXPECT_EQ(activity.compiles, kShapes);
    EXPECT_LT(activity.programs_alive, kShapes / 2);
}

TEST_F(Runtime, AllOutputsComeFromOneRun) {
    load(kFork);
    EXPECT_EQ(extract({"y", "z"}) | extract({"y", "z"}), 0);
    EXPECT_EQ(std::tie(activity.compiles, activity.runs), std::tuple(1, 2));
}

TEST_F(Runtime, LaterRunsComputeWhatCallersAskedFor) {
    load(kFork);
    extract({"y", "inner"});
    activity.runs = 0;
    extract({"y", "inner"});
    EXPECT_EQ(activity.runs, 1);
    EXPECT_EQ(activity.last_output_count, 2);
}

TEST_F(Runtime, ConstantsNeedNoBackend) {
    load("Input in 0 1 x\nMemoryData data 0 1 a 0=2\nBinaryOp zero 2 1 a a y 0=1\n");
    EXPECT_THAT(run(mat({1})), ElementsAre(0, 0));
    EXPECT_EQ(activity.compiles, 0);
}

TEST_F(Runtime, HostLayersSideBySideShareOneCut) {
    struct Pass : ncnn::Layer {
        Pass() { support_inplace = true; }
        int forward_inplace(std::vector<ncnn::Mat>& /*blobs*/, const ncnn::Option& /*opt*/) const override { return 0; }
    };
    net->register_custom_layer("Pass", [](void*) -> ncnn::Layer* { return new Pass; });
    load("Input in 0 1 x\nAbsVal a 1 1 x a\nPass p 1 1 a p\nReLU b 1 1 x b\nPass q 1 1 b q\nBinaryOp sum 2 1 p q y\n");
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", mat({1}));
    const std::vector<SegmentReport> segments = extractor.state().session().report({}, 0);
    ASSERT_EQ(segments.size(), 2);
    EXPECT_THAT(segments[0].host_layers, ElementsAre("p", "q"));
    EXPECT_EQ(segments[1].program.steps.at(0).layer, "sum");
}

TEST_F(Runtime, ALostDeviceFailsOneCallAndIsRebuilt) {
    load(kRelu);
    extract({"y"});
    activity.next_fault = Error::Kind::DeviceLost;
    EXPECT_EQ(extract({"y"}), ncnn::ERROR_GPU_LOST);
    EXPECT_EQ(activity.programs_alive, 0);
    EXPECT_THAT(run(mat({2})), ElementsAre(2));
    EXPECT_EQ(activity.backends, 2);
}

TEST_F(Runtime, RunningOutOfMemoryFreesThePrograms) {
    load(kRelu);
    run(mat({1, 2}));
    activity.next_fault = Error::Kind::OutOfMemory;
    EXPECT_EQ(extract({"y"}), ncnn::ERROR_NO_MEMORY);
    EXPECT_EQ(activity.programs_alive, 0);
    EXPECT_THAT(run(mat({2})), ElementsAre(2));
    EXPECT_EQ(activity.backends, 1);
}

TEST_F(Runtime, OptionsMayChangeAfterLoading) {
    load(kRelu);
    extract({"y"});
    net->opt.num_threads++;
    extract({"y"});
    extract({"y"});
    EXPECT_EQ(activity.backends, 2);
}

using Scale = OnBothDevices;
INSTANTIATE_ON_BOTH_DEVICES(Scale);

TEST_P(Scale, AChainOfAHundredThousandLayers) {
    constexpr int kLayers = 100'000;
    std::string layers = "Input in 0 1 x\n";
    for (int i = 1; i <= kLayers; i++)
        layers +=
            text("BinaryOp add", i, " 1 1 ", i > 1 ? text(i - 1) : "x", " ", i < kLayers ? text(i) : "y", " 1=1 2=1\n");
    load(layers);
    EXPECT_THAT(run(mat({0})), ElementsAre(kLayers));
}

}  // namespace
}  // namespace tessera::test
