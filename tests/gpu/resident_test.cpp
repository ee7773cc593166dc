// Models, stand-alone layers and apps' own layers on blobs that stay on the GPU.

#include <cstring>
#include <thread>

#include "api/layer_type.h"
#include "gpu/app.h"
#include "support/device.h"

namespace tessera::test {
namespace {

using ncnn::Mat;
using ncnn::VkMat;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

class Resident : public App {
protected:
    VkMat run_on_gpu(const VkMat& x, const char* blob = "y") {
        ncnn::Extractor extractor = net->create_extractor();
        extractor.set_blob_vkallocator(opt.blob_vkallocator);
        extractor.set_workspace_vkallocator(opt.workspace_vkallocator);
        extractor.set_staging_vkallocator(opt.staging_vkallocator);
        VkMat result;
        EXPECT_EQ(extractor.input("x", x), 0) << ncnn::get_last_error();
        EXPECT_EQ(extractor.extract(blob, result, commands), 0) << ncnn::get_last_error();
        return result;
    }

    /// Adds its weight: in a shader on the GPU, and negated on the CPU, so that results tell where it ran.
    struct Add : ncnn::Layer {
        Add() { one_blob_only = support_inplace = support_vulkan = true; }

        int load_param(const ncnn::ParamDict& params) override {
            support_vulkan_packing = params.get(0, 0) == 1;
            return 0;
        }
        int create_pipeline(const ncnn::Option& opt) override {
            if (!vkdev) return 0;
            pipeline = compile(R"(
                layout(binding = 0) buffer Blob { sfp blob[]; };
                layout(binding = 1) buffer Weight { sfp weight[]; };
                layout(push_constant) uniform Parameters { uint count; };
                void main() {
                    const uint i = gl_GlobalInvocationID.x;
                    if (i < count && gl_GlobalInvocationID.yz == uvec2(0))
                        buffer_st1(blob, i, buffer_ld1(blob, i) + buffer_ld1(weight, 0));
                })",
                               opt);
            return 0;
        }
        int upload_model(ncnn::VkTransfer& transfer, const ncnn::Option& opt) override {
            transfer.record_upload(mat({10}), weight, opt);
            return 0;
        }
        using Layer::forward_inplace;
        int forward_inplace(Mat& blob, const ncnn::Option& /*opt*/) const override {
            for (size_t i = 0; i < blob.total(); i++) blob[i] -= 10;
            return 0;
        }
        int forward_inplace(VkMat& blob, ncnn::VkCompute& commands, const ncnn::Option& /*opt*/) const override {
            seen_elempack = blob.elempack;
            const int count = static_cast<int>(blob.total()) * blob.elempack;
            commands.record_pipeline(pipeline.get(), {blob, weight}, {{count}},
                                     ncnn::MatLayout::aligned(1, count, 1, 1, 1, 4, 1));
            return 0;
        }

        std::unique_ptr<ncnn::Pipeline> pipeline;
        VkMat weight;
        mutable int seen_elempack = 0;
    };

    /// y = 2 * Add(2 * x).
    const Add& load_with_add(const char* params) {
        net->register_custom_layer("Add", [](void*) -> ncnn::Layer* { return new Add; });
        load(text("Input in 0 1 x\nBinaryOp a 1 1 x a 0=2 1=1 2=2.0\nAdd b 1 1 a b ", params,
                  "\nBinaryOp c 1 1 b y 0=2 1=1 2=2.0\n"));
        return static_cast<const Add&>(*net->layers()[2]);
    }
};

constexpr const char* two_convolutions =
    "Input in 0 1 x\n"
    "Convolution a 1 1 x inner 0=8 1=3 5=1 6=216 9=1\n"
    "Convolution b 1 1 inner y 0=3 1=1 5=1 6=24\n";

TEST_F(Resident, ThreeChannelsGoInAndComeOutPlanar) {
    for (const bool halves : {true, false}) {
        opt.use_fp16_storage = opt.use_fp16_packed = halves;
        load(two_convolutions);
        const Mat x = random_mat(41, 37, 3);
        const VkMat y = run_on_gpu(upload(x));
        EXPECT_THAT((std::array{y.w, y.h, y.c, y.elempack, y.elembits()}), ElementsAre(39, 35, 3, 1, halves ? 16 : 32));
        EXPECT_THAT(download(y), Pointwise(FloatNear(halves ? 5e-3 : 1e-6), run(x)));
    }
}

TEST_F(Resident, InnerBlobsAreExtractedPackedAndFedBack) {
    load(two_convolutions);
    const VkMat x = upload(random_mat(41, 37, 3));
    const VkMat inner = run_on_gpu(x, "inner");
    EXPECT_EQ(inner.elempack, 4);

    ncnn::Extractor extractor = net->create_extractor();
    VkMat y;
    ASSERT_EQ(extractor.input("inner", inner), 0);
    ASSERT_EQ(extractor.extract("y", y, commands), 0) << ncnn::get_last_error();
    const Floats expected = download(run_on_gpu(x));
    EXPECT_THAT(download(y), Pointwise(FloatNear(5e-3), expected));
}

TEST_F(Resident, KernelsReadAndWriteNcnnsLayoutsAndIgnoreTheGaps) {
    const auto with_nan_in_the_gaps = [&](const Mat& values) {
        Mat halves;
        ncnn::convert_packing(values, halves, 4);
        ncnn::cast_float32_to_float16(halves, halves);
        VkMat blob;
        blob.create_like(halves, opt.staging_vkallocator);
        std::memset(blob.mapped_ptr(), 0xFF, blob.data->size());
        for (int c = 0; c < blob.c; c++)
            std::memcpy(blob.mapped().channel(c).data, halves.channel(c).data, blob.plane_size() * blob.elemsize);
        return blob;
    };
    opt.use_cooperative_matrix = gpu->info.type() != 3;  // which a software device compiles slowly
    for (const int c : {3, 8}) {
        for (const std::string& layer :
             {text("Convolution a 1 1 x y 0=4 1=3 4=1 6=", 36 * c), text("Convolution a 1 1 x y 0=5 1=1 6=", 5 * c),
              text("ConvolutionDepthWise a 1 1 x y 0=", c, " 1=3 4=1 6=", 9 * c, " 7=", c),
              text("InnerProduct a 1 1 x y 0=7 2=", 105 * c), text("Pooling a 1 1 x y 0=1 4=1"),
              text("Softmax a 1 1 x y 0=0 1=1"), text("Permute a 1 1 x y 0=3"), text("Reshape a 1 1 x y 0=5 1=-1"),
              text("Concat a 2 1 x x y 0=0"), text("Interp a 1 1 x y 0=2 1=2.0 2=2.0")}) {
            SCOPED_TRACE(layer);
            load("Input in 0 1 x\n" + layer + "\n");
            const Mat x = random_mat(5, 3, c);
            opt.use_vulkan_compute = false;
            const Floats expected = run(x);
            opt.use_vulkan_compute = true;
            EXPECT_THAT(download(run_on_gpu(with_nan_in_the_gaps(x))), Pointwise(FloatNear(5e-3), expected));
        }
    }
}

TEST_F(Resident, HostAndGpuBlobsMix) {
    load("Input a 0 1 x\nInput b 0 1 z\nSplit s 1 2 x copy left\nBinaryOp c 2 1 left z y 0=1\n");
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", upload(mat({5, 7})));
    extractor.input("z", mat({1, 2}));
    extractor.input("z", VkMat());
    VkMat copy;
    ASSERT_EQ(extractor.extract("copy", copy, commands), 0) << ncnn::get_last_error();
    EXPECT_THAT(download(copy), ElementsAre(5, 7));
    Mat y;
    ASSERT_EQ(extractor.extract("y", y), 0) << ncnn::get_last_error();
    EXPECT_THAT(values(y), ElementsAre(4, 5));

    extractor.input("x", VkMat());
    EXPECT_EQ(extractor.extract("y", copy, commands), -1);
    EXPECT_EQ(commands.submit_and_wait(), -1);
}

TEST_F(Resident, AModelOnTheCpuTakesAndGivesThemToo) {
    opt.use_vulkan_compute = false;
    load("Input in 0 1 x\nBinaryOp a 1 1 x y 0=2 1=1 2=2.0\n");
    EXPECT_EQ(download(run_on_gpu(upload(ramp_mat(3, 2, 4)))), ramp(24, 2));
}

TEST_F(Resident, ThreadsMixTheirShadersAndSeveralExtractorsBeforeASubmit) {
    load("Input in 0 1 x\nBinaryOp a 1 1 x y 0=2 1=1 2=2.0\n");
    const auto add = compile(add_shader, opt, {{.f = 1}});
    std::vector<std::jthread> threads;
    for (int width = 3; width < 7; width++) {
        threads.emplace_back([&, width] {
            ncnn::Option own = opt;
            own.blob_vkallocator = gpu->acquire_blob_allocator();
            ncnn::VkCompute list(gpu);
            for (int round = 0; round < 5; round++) {
                VkMat blob;
                list.record_upload(ramp_mat(width, 2, 3), blob, own);
                for (int i = 0; i < 3; i++) {
                    list.record_pipeline(add.get(), {blob}, planar_constants(blob), blob);
                    ncnn::Extractor extractor = net->create_extractor();
                    extractor.input("x", blob);
                    extractor.extract("y", blob, list);
                }
                Mat result;
                list.record_download(blob, result, own);
                EXPECT_EQ(list.submit_and_wait(), 0);
                list.reset();
                EXPECT_EQ(values(result), ramp(size_t{6} * width, 8, 14));
            }
            gpu->reclaim_blob_allocator(own.blob_vkallocator);
        });
    }
}

TEST_F(Resident, AnOverflowInsideTheModelIsRedoneAndTheAppsCommandsAreNot) {
    load(
        "Input in 0 1 x\n"
        "Pooling a 1 1 x a 0=0 1=2\nBinaryOp b 1 1 a b 0=2 1=1 2=1000.0\n"
        "Pooling c 1 1 b c 0=0 1=2\nBinaryOp d 1 1 c y 0=3 1=1 2=1000.0\n");
    Mat x(4, 4, 3);
    x.fill(199.0F);
    const VkMat blob = upload(x);
    commands.record_pipeline(compile(add_shader, opt, {{.f = 1}}).get(), {blob}, planar_constants(blob), blob);
    EXPECT_THAT(download(run_on_gpu(blob)), Each(200));
    EXPECT_THAT(log, ElementsAre(Says("fp32 is used")));
    run_on_gpu(blob, "b");
    EXPECT_EQ(commands.submit_and_wait(), -1);
    EXPECT_THAT(ncnn::get_last_error(), Says("too large"));
}

TEST_F(Resident, ARepeatedRunCreatesNothing) {
    load(two_convolutions);
    const Mat x = random_mat(41, 37, 3);
    download(run_on_gpu(upload(x)));
    const DeviceCounters before = test_device()->counters();
    download(run_on_gpu(upload(x)));
    EXPECT_EQ(test_device()->counters().buffers_created, before.buffers_created);
    EXPECT_EQ(test_device()->counters().pipelines_created, before.pipelines_created);
}

TEST_F(Resident, AReplaySeesNewValuesInOneSubmissionAndLeavesEarlierResults) {
    load("Input in 0 1 x\nBinaryOp a 1 1 x y 0=2 1=1 2=2.0\n");
    VkMat x, kept;
    for (int round = 0; round < 8; round++) {
        commands.record_upload(mat(ramp(24, 1, static_cast<float>(round))).reshape(3, 2, 4), x, opt);
        ASSERT_EQ(commands.submit_and_wait(), 0);
        const int64_t before = test_device()->counters().submits;
        const VkMat y = run_on_gpu(x);
        ASSERT_EQ(commands.submit_and_wait(), 0);
        // The first round is no replay, and with a cold cache it also runs the self-check.
        if (round > 0) {
            EXPECT_EQ(test_device()->counters().submits, before + 1);
        }
        EXPECT_EQ(download(y), ramp(24, 2, static_cast<float>(2 * round)));
        if (round == 4) kept = y;
    }
    EXPECT_EQ(download(kept), ramp(24, 2, 8));
}

TEST_F(Resident, AVkMatWhoseExtentsPassItsMemoryIsRefused) {
    load(two_convolutions);
    VkMat x = upload(random_mat(9, 9, 3));
    x.cstep = x.w * size_t(x.h = 9000);
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", x);
    EXPECT_EQ(extractor.extract("y", x, commands), -1);
    EXPECT_THAT(ncnn::get_last_error(), Says("extents", "its memory has"));
}

TEST_F(Resident, AnOutputPastFp16IsRightAsAMatAndCostsOneRunFromThenOn) {
    load("Input in 0 1 x\nBinaryOp a 1 1 x y 0=0 1=1 2=1.0\nBinaryOp b 1 1 x large 0=2 1=1 2=1000.0\n");
    const VkMat x = upload(mat({100}));
    int64_t submits = 0;
    for (int round = 0; round < 2; round++) {
        ncnn::Extractor extractor = net->create_extractor();
        extractor.input("x", x);
        VkMat y;
        submits = -test_device()->counters().submits;
        ASSERT_EQ(extractor.extract("y", y, commands), 0) << ncnn::get_last_error();
        submits += test_device()->counters().submits;
        EXPECT_THAT(download(y), ElementsAre(101));
        Mat large;
        ASSERT_EQ(extractor.extract("large", large), 0) << ncnn::get_last_error();
        EXPECT_THAT(values(large), ElementsAre(100'000));
    }
    EXPECT_EQ(submits, 1);
}

TEST_F(Resident, StandAloneLayers) {
    const auto make = [&](auto type, const std::function<void(ncnn::ParamDict&)>& set) {
        std::unique_ptr<ncnn::Layer> layer(ncnn::create_layer(type));
        layer->vkdev = gpu;
        ncnn::ParamDict params;
        set(params);
        EXPECT_EQ(layer->load_param(params), 0);
        EXPECT_EQ(layer->create_pipeline(opt), 0);
        return layer;
    };
    const auto interp = make("Interp", [](auto& params) {
        params.set(0, 1);
        params.set(1, 1.0F);
        params.set(2, 2.0F);
    });
    VkMat wide;
    ASSERT_EQ(interp->forward(upload(ramp_mat(2, 1, 1)), wide, commands, opt), 0) << ncnn::get_last_error();
    EXPECT_THAT(download(wide), ElementsAre(0, 0, 1, 1));
    EXPECT_EQ(interp->destroy_pipeline(opt), 0);

    const auto add_five = make(ncnn::LayerType::BinaryOp, [](auto& params) {
        params.set(1, 1);
        params.set(2, 5.0F);
    });
    const VkMat alias = wide;
    ASSERT_EQ(add_five->forward_inplace(wide, commands, opt), 0) << ncnn::get_last_error();
    EXPECT_THAT(download(alias), ElementsAre(5, 5, 6, 6));

    const auto slice = make("Slice", [](auto& params) {
        Mat sizes(2);
        sizes.fill(-233);
        params.set(0, sizes);
    });
    std::vector<VkMat> halves(2);
    ASSERT_EQ(slice->forward({upload(ramp_mat(3, 1, 4))}, halves, commands, opt), 0) << ncnn::get_last_error();
    EXPECT_EQ(download(halves[0]), ramp(6));
    EXPECT_EQ(download(halves[1]), ramp(6, 1, 6));
}

TEST_F(Resident, AnAppsVulkanLayerRunsMidGraphAndGetsPacksOnlyIfItAsks) {
    for (const bool packing : {false, true}) {
        const Add& layer = load_with_add(packing ? "0=1" : "0=0");
        EXPECT_EQ(run(ramp_mat(3, 2, 4)), ramp(24, 4, 20));
        EXPECT_EQ(layer.seen_elempack, packing ? 4 : 1);
        EXPECT_EQ(download(run_on_gpu(upload(ramp_mat(3, 2, 3)))), ramp(18, 4, 20));
        EXPECT_EQ(layer.seen_elempack, 1);
    }
}

TEST_F(Resident, AnAppsVulkanLayerSeesABatchItemByItem) {
    load_with_add("0=0");
    Mat batch(2, size_t{4}, 1, 3);
    batch.fill(1.0F);
    EXPECT_EQ(run(batch), Floats(6, 24));
}

TEST_F(Resident, AnAppsLayerRunsOnTheCpuWithoutAGpuOrWhenMasked) {
    load_with_add("31=16");
    EXPECT_EQ(download(run_on_gpu(upload(ramp_mat(3, 2, 4)))), ramp(24, 4, -20));

    opt.use_vulkan_compute = false;
    net->set_vulkan_device(ncnn::get_gpu_device(-1));
    EXPECT_EQ(load_with_add("0=0").vkdev, nullptr);
    EXPECT_EQ(run(ramp_mat(3, 2, 4)), ramp(24, 4, -20));
}

}  // namespace
}  // namespace tessera::test
