#include "gpu/faults.h"

#include <optional>

#include "api/internal/guard.h"
#include "api/internal/net_state.h"
#include "format/random_weights.h"
#include "support/device.h"
#include "support/net.h"
#include "support/trained_models.h"

namespace tessera::test {
namespace {

using Kind = Faults::Kind;
using ncnn::Mat;
using ncnn::Net;

/// Something that an app does from start to end. Both functions return 0 or an error code.
struct Job {
    std::function<int(Net&)> load;
    std::function<int(const Net&, Mat& result)> run;
};

int load_small(Net& net) {
    const int status = net.load_param_mem(
        param_text("Input in 0 1 x\nConvolution a 1 1 x a 0=8 1=3 5=1 6=216 9=1\nPooling b 1 1 a y 0=1 4=1\n").c_str());
    if (status != 0) return status;
    return guarded([&] {
        RandomWeights weights;
        net.state().load_weights(weights);
    });
}

int run_mats(const Net& net, Mat& result) {
    ncnn::Extractor extractor = net.create_extractor();
    if (const int status = extractor.input(0, random_mat(35, 35, 3))) return status;
    return extractor.extract(static_cast<int>(net.blobs().size()) - 1, result);
}

/// Checks only the last call, as apps do.
int run_vkmats(const Net& net, Mat& result) {
    const ncnn::VulkanDevice gpu;
    ncnn::VkCompute commands(&gpu);
    ncnn::VkMat x, y;
    commands.record_upload(random_mat(35, 35, 3), x, net.opt);
    ncnn::Extractor extractor = net.create_extractor();
    extractor.input("x", x);
    extractor.extract("y", y, commands);
    commands.record_download(y, result, net.opt);
    return commands.submit_and_wait();
}

std::unique_ptr<Net> gpu_net() {
    auto net = std::make_unique<Net>();
    net->opt.use_vulkan_compute = true;
    return net;
}

class DeviceFaults : public testing::Test {
protected:
    DeviceFaults() {
        ncnn::set_log_callback([](const char*, void*) {});
    }
    ~DeviceFaults() override { ncnn::set_log_callback(nullptr); }

    /// Lets the first 0, 1, 2, ... calls succeed, until all do. Each time the job must either give the right result or
    /// fail with `code`, and the same Net must then work.
    void sweep(const Job& job, Kind kind, int code, int count, bool reopen) {
        Mat result;
        {
            const auto net = gpu_net();
            ASSERT_EQ(job.load(*net), 0) << ncnn::get_last_error();
            ASSERT_EQ(job.run(*net, result), 0) << ncnn::get_last_error();
        }
        const Floats expected = values(result);
        const int64_t bytes = bytes_in_use();
        int failures = 0;
        for (int first = 0; !HasFailure(); first++) {
            SCOPED_TRACE(text("call ", first));
            // The validation layer reports whatever is left when the device closes.
            if (reopen) close_devices();
            auto net = gpu_net();
            faults.arm(kind, first, count);
            const int loaded = job.load(*net);
            const int status = loaded == 0 ? job.run(*net, result = Mat()) : loaded;
            if (!faults.disarm()) break;
            if (status != 0) {
                failures++;
                EXPECT_EQ(status, code) << ncnn::get_last_error();
                EXPECT_THAT(ncnn::get_last_error(), Says(kind == Kind::NoMemory ? "memory" : "device was lost"));
                ASSERT_EQ(loaded == 0 ? 0 : job.load(*net), 0) << ncnn::get_last_error();
                ASSERT_EQ(job.run(*net, result = Mat()), 0) << ncnn::get_last_error();
            }
            // A GPU that cannot be opened leaves the model to the CPU.
            EXPECT_THAT(values(result),
                        testing::Pointwise(testing::FloatNear(net->opt.use_vulkan_compute ? 0 : 1e-3), expected));
            net.reset();
            EXPECT_LE(bytes_in_use(), bytes);
        }
        EXPECT_GT(failures, 0);
        RecordProperty(text("failures_of_", count), failures);
    }

    static int64_t bytes_in_use() {
        test_device()->free_spare_buffers();
        return test_device()->counters().bytes_in_use;
    }

    /// SqueezeNet 1.1 with its trained weights, if they are there.
    static std::optional<Job> real_model() {
        const std::string stem = trained_model("squeezenet_v1_1");
        if (stem.empty()) return std::nullopt;
        const auto load = [stem](Net& net) {
            const int status = net.load_param((stem + ".param").c_str());
            return status != 0 ? status : net.load_model((stem + ".bin").c_str());
        };
        return Job{load, run_mats};
    }

    static constexpr int all = 1 << 20;
    /// Keeps the driver loaded, which makes starting Vulkan again quicker.
    const std::shared_ptr<Device> earlier_device = test_device();
    Faults faults;
};

TEST_F(DeviceFaults, NoMemoryAtEachCallFromOpeningTheDeviceOn) {
    sweep({load_small, run_mats}, Kind::NoMemory, ncnn::ERROR_NO_MEMORY, 1, true);
}

TEST_F(DeviceFaults, NoMemoryAtEachCallWithVkMats) {
    for (const int count : {1, all})
        sweep({load_small, run_vkmats}, Kind::NoMemory, ncnn::ERROR_NO_MEMORY, count, false);
}

TEST_F(DeviceFaults, LossAtEachSubmissionAndWaitWithVkMats) {
    sweep({load_small, run_vkmats}, Kind::Loss, ncnn::ERROR_GPU_LOST, 1, false);
}

TEST_F(DeviceFaults, NoMemoryAndLossThroughoutARealModel) {
    const std::optional<Job> job = real_model();
    if (!job) GTEST_SKIP() << "the trained models are absent";

    // A device keeps the pipelines that it has built, so each try gets a little further.
    const auto net = gpu_net();
    ASSERT_EQ(job->load(*net), 0);
    Mat after_failures, result;
    int tries = 0;
    for (int status = ncnn::ERROR_NO_MEMORY; status != 0; tries++) {
        ASSERT_EQ(status, ncnn::ERROR_NO_MEMORY) << ncnn::get_last_error();
        ASSERT_LT(tries, 2000);
        faults.arm(Kind::NoPipeline, tries % 10, all);
        status = job->run(*net, after_failures);
        faults.disarm();
    }
    EXPECT_GT(tries, 10);
    const auto fresh = gpu_net();
    ASSERT_EQ(job->load(*fresh) + job->run(*fresh, result), 0);
    EXPECT_EQ(values(after_failures), values(result));

    for (const int count : {1, all}) sweep(*job, Kind::NoMemory, ncnn::ERROR_NO_MEMORY, count, false);
    sweep(*job, Kind::Loss, ncnn::ERROR_GPU_LOST, 1, false);
}

TEST_F(DeviceFaults, AfterALossOtherNetsRecoverAndOldVkMatsAreRefused) {
    const auto first = gpu_net(), second = gpu_net();
    Mat expected, result;
    ASSERT_EQ(load_small(*first) + load_small(*second), 0);
    ASSERT_EQ(run_mats(*second, expected), 0);
    ncnn::VkMat old(4, size_t{4}, ncnn::get_gpu_device()->acquire_blob_allocator());

    faults.arm(Kind::Loss, 0, 1);
    EXPECT_EQ(run_mats(*first, result), ncnn::ERROR_GPU_LOST);
    faults.disarm();
    ASSERT_EQ(run_mats(*second, result), 0);
    EXPECT_EQ(values(result), values(expected));

    ncnn::VkCompute commands(ncnn::get_gpu_device());
    commands.record_clone(old, result, first->opt);
    EXPECT_NE(commands.submit_and_wait(), 0);
    EXPECT_THAT(ncnn::get_last_error(), Says("has been lost"));
    old.create(4, size_t{4}, old.allocator);
    commands.record_clone(old, result, first->opt);
    EXPECT_EQ(commands.submit_and_wait(), 0) << "creating it again gives it new memory";
}

/// In a process of its own, since a device that may still be running is never freed.
TEST_F(DeviceFaults, ADeviceThatStopsAnsweringIsGivenUpAndOpenedAnew) {
    const auto outlast_silence = [&] {
        const auto net = gpu_net();
        Mat result;
        bool is_right = load_small(*net) == 0;
        faults.arm(Kind::Silence, 0, 1);
        is_right &= run_mats(*net, result) == ncnn::ERROR_GPU_LOST;
        std::fputs(ncnn::get_last_error(), stderr);
        is_right &= run_mats(*net, result) == 0;
        std::_Exit(is_right && !HasFailure() ? 0 : 1);
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(outlast_silence(), testing::ExitedWithCode(0), "stopped answering");
}

/// One of each thing that holds on to the GPU, with commands that were never submitted.
struct Belongings {
    void fill() {
        net = gpu_net();
        ASSERT_EQ(load_small(*net), 0);
        commands = std::make_unique<ncnn::VkCompute>(ncnn::get_gpu_device());
        extractor = std::make_unique<ncnn::Extractor>(net->create_extractor());
        extractor->input("x", random_mat(35, 35, 3));
        ASSERT_EQ(extractor->extract("y", blob, *commands), 0) << ncnn::get_last_error();
    }

    std::unique_ptr<Net> net;
    std::unique_ptr<ncnn::Extractor> extractor;
    std::unique_ptr<ncnn::VkCompute> commands;
    ncnn::VkMat blob;
};

TEST(Teardown, InEveryOrder) {
    const std::shared_ptr<Device> keeps_driver_loaded = test_device("no_int8");
    std::array order{0, 1, 2, 3};
    do {
        Belongings all;
        all.fill();
        const std::array<std::function<void()>, 4> ends{[&] { all.net.reset(); }, [&] { all.extractor.reset(); },
                                                        [&] { all.commands.reset(), all.blob.release(); },
                                                        ncnn::destroy_gpu_instance};
        for (const int step : order) {
            ends.at(step)();
            Mat result;
            EXPECT_EQ(all.extractor ? all.extractor->extract("y", result) : 0, 0) << ncnn::get_last_error();
        }
    } while (std::ranges::next_permutation(order).found);
}

TEST(Teardown, AsStaticsAtExit) {
    const auto exit_with_statics = [] {
        static Belongings before_vulkan;
        before_vulkan.fill();
        static Belongings after_vulkan;
        after_vulkan.fill();
        std::exit(HasFailure() ? 1 : 0);
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(exit_with_statics(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tessera::test
