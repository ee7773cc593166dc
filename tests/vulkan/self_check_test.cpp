#include "runtime/vulkan/self_check.h"

#include <gtest/gtest.h>

#include <map>

#include "core/log.h"
#include "format/bin_reader.h"
#include "runtime/engine.h"
#include "support/device.h"
#include "support/tensors.h"
#include "support/trained_models.h"
#include "vulkan/harness.h"

namespace tessera::test {
namespace {

/// A GPU whose driver miscompiles: every `period`th submission runs shaders that have `fault` in front of them.
class FaultyDevice final : public Device {
public:
    FaultyDevice(std::string fault, int period) : fault_(std::move(fault)), period_(period) {
        capabilities_.slow_shared_memory = true;
        capabilities_.slow_matrices = false;
    }

    const DeviceInfo& info() const override { return real_->info(); }
    const std::string& name() const override { return real_->name(); }
    const Capabilities& capabilities() const override { return capabilities_; }
    DeviceCounters counters() const override { return real_->counters(); }
    bool is_lost() const override { return false; }
    uint64_t memory_budget() const override { return real_->memory_budget(); }
    std::shared_ptr<Buffer> create_buffer(size_t bytes, Memory memory) override {
        return real_->create_buffer(bytes, memory);
    }
    std::unique_ptr<CommandList> create_command_list() override { return std::make_unique<Commands>(*this); }
    std::shared_ptr<Buffer> borrow_buffer(size_t bytes, Memory memory) override { return create_buffer(bytes, memory); }
    std::shared_ptr<CommandList> borrow_command_list() override { return create_command_list(); }
    void free_spare_buffers() override {}
    bool owns(const Buffer& buffer) const override { return real_->owns(buffer); }
    void upload(std::span<const Upload> uploads) override { real_->upload(uploads); }
    Cache& cache() override { return real_->cache(); }

    std::vector<const Pipeline*> pipelines(std::span<const ShaderVariant> variants) override {
        std::vector<ShaderVariant> faulty(variants.begin(), variants.end());
        for (ShaderVariant& variant : faulty) {
            if (variant.full_subgroups) variant.preamble += fault_;
        }
        const std::vector<const Pipeline*> good = real_->pipelines(variants);
        const std::vector<const Pipeline*> bad = real_->pipelines(faulty);
        const std::scoped_lock lock(mutex_);
        for (size_t i = 0; i < good.size(); i++) twins_[good[i]] = bad[i];
        return good;
    }
    std::optional<std::string> load_note(std::string_view key) override {
        const std::scoped_lock lock(mutex_);
        return notes_[std::string(key)];
    }
    void store_note(std::string_view key, std::string_view text) override {
        const std::scoped_lock lock(mutex_);
        notes_[std::string(key)] = text;
    }

private:
    /// Records everything twice, once with the faulty shaders.
    class Commands final : public CommandList {
    public:
        explicit Commands(FaultyDevice& device)
            : device_(device), lists_{device.real_->create_command_list(), device.real_->create_command_list()} {}

        void begin() override { both(&CommandList::begin); }
        void dispatch(const Pipeline& pipeline, std::span<const BufferRange> bindings, std::span<const uint32_t> words,
                      std::array<uint32_t, 3> workgroups) override {
            const std::scoped_lock lock(device_.mutex_);
            lists_[0]->dispatch(pipeline, bindings, words, workgroups);
            lists_[1]->dispatch(*device_.twins_.at(&pipeline), bindings, words, workgroups);
        }
        void copy(const BufferRange& from, const BufferRange& to) override { both(&CommandList::copy, from, to); }
        void fill(const BufferRange& range, uint32_t word) override { both(&CommandList::fill, range, word); }
        void barrier() override { both(&CommandList::barrier); }
        void cut() override { both(&CommandList::cut); }
        void timestamp() override { both(&CommandList::timestamp); }
        void end() override { both(&CommandList::end); }
        void submit() override { lists_[++submits_ % device_.period_ == 0 ? 1 : 0]->submit(); }
        void wait() override { both(&CommandList::wait); }
        std::vector<double> timestamps() const override { return lists_[0]->timestamps(); }

    private:
        void both(auto member, const auto&... arguments) {
            for (const auto& list : lists_) std::invoke(member, *list, arguments...);
        }

        FaultyDevice& device_;
        std::array<std::unique_ptr<CommandList>, 2> lists_;
        int submits_ = 0;
    };

    std::shared_ptr<Device> real_ = test_device();
    Capabilities capabilities_ = real_->capabilities();
    std::string fault_;
    int period_;
    std::mutex mutex_;
    std::map<const Pipeline*, const Pipeline*> twins_;
    std::map<std::string, std::optional<std::string>> notes_;
};

class SelfCheck : public testing::Test {
protected:
    void SetUp() override {
        set_log_sink(
            [](const char* line, void* log) { static_cast<std::vector<std::string>*>(log)->emplace_back(line); },
            &log_);
    }
    void TearDown() override { set_log_sink(nullptr, nullptr); }

    /// Runs a small classifier often enough to meet a fault that only shows now and then.
    static void expect_right_results(const std::shared_ptr<Device>& device, const Features& features) {
        Cases c({"", features});
        const Tensor input = random_tensor({1, 3, 24, 20}, 1);
        const Value x = c.convolve(c.convolve(c.input(input.shape), 16, 3, 2), 40, 3);
        const Graph graph = c.finish(std::array{x, c.normalize(x, {op::Normalize::Kind::Softmax, 0b10})});
        const auto cpu = make_cpu_backend(1);
        const std::vector<Tensor> expected = run_program(*cpu->compile(graph), {&input, 1});
        VulkanBackend backend(device);
        const auto program = backend.compile(graph);
        for (int run = 0; run < 8; run++) {
            const std::vector<Tensor> actual = run_program(*program, {&input, 1});
            for (size_t i = 0; i < actual.size(); i++) EXPECT_LT(relative_error(actual[i], expected[i]), 2e-3);
        }
    }

    static void expect_right_trained_model(const std::shared_ptr<Device>& device, const Features& features) {
        const std::string stem = trained_model("squeezenet_v1_1");
        if (stem.empty()) GTEST_SKIP() << "the trained models are not at hand";
        FileSource param((stem + ".param").c_str()), bin((stem + ".bin").c_str());
        const auto model = std::make_shared<Model>(std::make_shared<const ParamFile>(read_param_text(param)), nullptr);
        BinReader weights(bin);
        model->load_weights(weights);
        const Tensor input = random_tensor({1, 3, 67, 67}, 1, -120, 130);
        const std::array logits{model->record(model->producer(model->outputs()[0])).inputs[0]};
        const auto run = [&](const std::shared_ptr<Backend>& backend) {
            Engine engine(model, features, [&] { return backend; });
            return engine.run(*engine.schedule(model->inputs(), logits), {&input, 1}, Tensor::allocate).at(1);
        };
        EXPECT_LT(relative_error(run(make_vulkan_backend(device)), run(make_cpu_backend(1))),
                  features.fp16_storage ? 1e-2 : 1e-4);
    }

    static std::string status_of(Device& device, std::string_view path) {
        const std::vector<PathStatus> statuses = path_statuses(device);
        const auto found = std::ranges::find(statuses, path, &PathStatus::path);
        return found == statuses.end() ? "" : found->status;
    }

    std::vector<std::string> log_;
};

TEST_F(SelfCheck, PassesOnASoundDevice) {
    FaultyDevice device("", 1);
    for (const PathStatus& path : path_statuses(device)) EXPECT_NE(path.status, "failed") << path.path;
    EXPECT_TRUE(log_.empty());
}

TEST_F(SelfCheck, AddsBarriersWhereShufflesNeedThem) {
    const auto device = std::make_shared<FaultyDevice>(
        "#ifndef SHUFFLE_NEEDS_BARRIERS\n#define subgroupShuffle(v, lane) subgroupShuffle(v, (lane) ^ 1)\n#endif\n", 1);
    expect_right_results(device, kFp32);
    EXPECT_EQ(log_.size(), 1U);
    EXPECT_EQ(status_of(*device, "subgroup"), "failed");
    EXPECT_EQ(status_of(*device, "subgroup with barriers"), "used");
}

TEST_F(SelfCheck, GivesUpShufflesThatReturnWrongLanes) {
    const auto device =
        std::make_shared<FaultyDevice>("#define subgroupShuffle(v, lane) subgroupShuffle(v, (lane) ^ 1)\n", 1);
    expect_right_results(device, kFp32);
    EXPECT_EQ(status_of(*device, "subgroup with barriers"), "failed");

    log_.clear();
    expect_right_results(device, kFp32);
    EXPECT_TRUE(log_.empty()) << "the verdict is remembered";
    expect_right_trained_model(device, kFp32);
}

TEST_F(SelfCheck, GivesUpMatricesThatAreWrongNowAndThen) {
    if (!can_run(Loop::Khr, test_device()->capabilities())) GTEST_SKIP() << "this device has no khr loop";
    const auto device = std::make_shared<FaultyDevice>(
        "#define coopMatMulAdd(a, b, c) (coopMatMulAdd(a, b, c) * (gl_WorkGroupID.x == 1 ? 1.5 : 1.0))\n", 5);
    expect_right_results(device, {});
    EXPECT_EQ(status_of(*device, "khr"), "failed");
    expect_right_trained_model(device, {});
}

}  // namespace
}  // namespace tessera::test
