// What well-known apps do around their shaders: their threads, options, allocators and picture handling.

#include <deque>

#include "api/benchmark.h"
#include "api/c_api.h"
#include "gpu/app.h"

namespace tessera::test {
namespace {

using ncnn::Mat;
using testing::Each;
using testing::ElementsAre;

using AppHabits = App;

TEST_F(AppHabits, WorkersTakeTasksFromAQueue) {
    struct Queue {
        ncnn::Mutex mutex;
        ncnn::ConditionVariable filled;
        std::deque<int> tasks;
        int sum = 0;
    } queue;
    const auto work = [](void* argument) -> void* {
        Queue& shared = *static_cast<Queue*>(argument);
        const ncnn::MutexLockGuard guard(shared.mutex);
        while (shared.tasks.empty()) shared.filled.wait(shared.mutex);
        shared.sum += shared.tasks.front();
        shared.tasks.pop_front();
        return nullptr;
    };
    std::array workers{ncnn::Thread(work, &queue), ncnn::Thread(work, &queue)};
    for (const int task : {3, 4}) {
        queue.mutex.lock();
        queue.tasks.push_back(task);
        queue.mutex.unlock();
        queue.filled.signal();
    }
    for (ncnn::Thread& worker : workers) worker.join();
    EXPECT_EQ(queue.sum, 7);
}

TEST_F(AppHabits, TheyAskAboutTheMachineAndLog) {
    const double start = ncnn::get_current_time();
    EXPECT_GE(ncnn::get_big_cpu_count(), 1);
    EXPECT_GE(ncnn::get_cpu_count(), ncnn::get_big_cpu_count());
    EXPECT_EQ(ncnn::cpu_support_arm_asimdhp(), 0) << "or apps take extracted Mats for fp16";
    EXPECT_GE(ncnn::get_gpu_info(ncnn::get_default_gpu_index()).compute_queue_count(), 1);
    EXPECT_GT(gpu->get_heap_budget(), 0);
    EXPECT_GE(ncnn::get_current_time(), start);
    testing::internal::CaptureStderr();
    NCNN_LOGE("tile %d", 3);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "tile 3\n");
}

TEST_F(AppHabits, TheirOptionsAndAllocatorsLeaveTheResult) {
    constexpr const char* model = "Input in 0 1 x\nConvolution a 1 1 x y 0=8 1=3 5=1 6=576 9=1\n";
    const Mat x = random_mat(9, 7, 8);
    load(model);
    const Floats expected = run(x);

    opt.vulkan_device_index = ncnn::get_default_gpu_index();
    opt.lightmode = opt.use_sgemm_convolution = opt.use_winograd_convolution = opt.use_int8_arithmetic = false;
    opt.use_bf16_packed = opt.use_bf16_storage = opt.use_shader_pack8 = true;
    opt.use_mapped_model_loading = opt.use_weights_in_host_memory = true;
    opt.openmp_blocktime = 0;
    load(model);
    EXPECT_EQ(net->vulkan_device(), gpu);
    EXPECT_EQ(net->blobs().at(net->layers()[1]->bottoms.at(0)).name, "x");

    ncnn::UnlockedPoolAllocator blobs, workspace;
    ncnn::Extractor extractor = net->create_extractor();
    extractor.set_blob_allocator(&blobs);
    extractor.set_workspace_allocator(&workspace);
    extractor.input("x", x);
    Mat y;
    ASSERT_EQ(extractor.extract("y", y), 0);
    EXPECT_EQ(y.allocator, &blobs);
    EXPECT_THAT(values(y), testing::Pointwise(testing::FloatNear(5e-3), expected));
    EXPECT_EQ(upload(x).elempack, 4) << "rife's shaders for packs of 8 are never needed";
}

TEST_F(AppHabits, ShadersSeeTheOptionsAsMacros) {
    const std::string shader = R"(
        #if NCNN_int8_storage
        #extension GL_EXT_shader_8bit_storage : require
        #endif
        #if NCNN_fp16_arithmetic
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        #endif
        layout(binding = 0) buffer Seen { sfp seen[]; };
        void main() {
            if (gl_GlobalInvocationID != uvec3(0)) return;
            #if NCNN_int8_storage
            buffer_st1(seen, 0, afp(1));
            #endif
            #if NCNN_fp16_arithmetic
            buffer_st1(seen, 1, afp(1));
            #endif
        })";
    for (const bool on : {true, false}) {
        opt.use_int8_storage = opt.use_fp16_arithmetic = on;
        const ncnn::VkMat seen = upload(mat({0, 0}));
        commands.record_pipeline(compile(shader, opt).get(), {seen}, {}, seen);
        EXPECT_THAT(download(seen),
                    ElementsAre(on && gpu->info.support_int8_storage(), on && gpu->info.support_fp16_arithmetic()));
    }
}

TEST_F(AppHabits, TheyTakeRangesOfMats) {
    const Mat all = ramp_mat(2, 3, 4);
    EXPECT_EQ(values(all.channel_range(1, 2)), ramp(12, 1, 6));
    EXPECT_EQ(values(all.channel(3).row_range(1, 2)), ramp(4, 1, 20));
    Mat twin;
    twin.create_like(all);
    EXPECT_TRUE(twin.same_shape(all));
    ncnn::VkMat resident;
    ncnn::VkAllocator* const allocator = gpu->acquire_blob_allocator();
    resident.create_like(all, allocator);
    EXPECT_TRUE(resident.same_shape(all));
}

TEST_F(AppHabits, TheyResizePicturesOnTheWayInAndOut) {
    const std::array<uint8_t, 12> bgr{10, 20, 30, 10, 20, 30, 50, 60, 70, 50, 60, 70};
    const Mat planes = Mat::from_pixels(bgr.data(), Mat::PIXEL_BGR, 2, 2);
    std::array<uint8_t, 3> mean{};
    planes.to_pixels_resize(mean.data(), Mat::PIXEL_BGR2RGB, 1, 1);
    EXPECT_THAT(mean, ElementsAre(50, 40, 30));

    ncnn_mat_t small = ncnn_mat_from_pixels_resize(bgr.data(), NCNN_MAT_PIXEL_BGR, 2, 2, 6, 1, 1, nullptr);
    EXPECT_EQ(ncnn_mat_get_w(small), 1);
    EXPECT_EQ(*static_cast<const float*>(ncnn_mat_get_data(small)), 30);
    ncnn_mat_destroy(small);

    using Resize = void (*)(const uint8_t*, int, int, uint8_t*, int, int);
    const std::array<Resize, 4> resizes{ncnn::resize_bilinear_c1, ncnn::resize_bilinear_c2, ncnn::resize_bilinear_c3,
                                        ncnn::resize_bilinear_c4};
    using Rotate = void (*)(const uint8_t*, int, int, uint8_t*, int, int, int);
    const std::array<Rotate, 4> rotations{ncnn::kanna_rotate_c1, ncnn::kanna_rotate_c2, ncnn::kanna_rotate_c3,
                                          ncnn::kanna_rotate_c4};
    for (size_t channels = 1; channels <= 4; channels++) {
        std::vector<uint8_t> two(channels, 10), one(channels), mirrored(2 * channels);
        two.resize(2 * channels, 30);
        resizes.at(channels - 1)(two.data(), 2, 1, one.data(), 1, 1);
        EXPECT_THAT(one, Each(20));
        rotations.at(channels - 1)(two.data(), 2, 1, mirrored.data(), 2, 1, 2);
        EXPECT_THAT(mirrored, testing::ElementsAreArray(two.rbegin(), two.rend()));
    }
}

}  // namespace
}  // namespace tessera::test
