// VkMat, VkCompute, Pipeline and the shader dialect, without a model.

#include <sys/mman.h>
#include <unistd.h>

#include <numeric>

#include "api/internal/mat_tensor.h"
#include "gpu/app.h"
#include "gpu/compiler.h"
#include "support/device.h"

namespace tessera::test {
namespace {

using ncnn::Mat;
using ncnn::VkMat;
using testing::Each;
using testing::ElementsAre;

using Commands = App;

TEST_F(Commands, ChannelsArePlanarAndStartEvery16Bytes) {
    const VkMat halves(5, 3, 3, size_t{2}, 1, opt.blob_vkallocator);
    EXPECT_EQ(halves.cstep, 16);
    EXPECT_EQ(halves.elembits(), 16);
    EXPECT_EQ(VkMat(5, 5, 3, size_t{4}, opt.blob_vkallocator).cstep, 28);

    Mat raw;
    commands.record_clone(upload(ramp_mat(5, 3, 3)), raw, opt);
    ASSERT_EQ(commands.submit_and_wait(), 0);
    ASSERT_TRUE(raw.same_shape(halves));
    EXPECT_EQ(ncnn::float16_to_float32(static_cast<const uint16_t*>(raw.data)[2 * 16 + 1 * 5 + 4]), 2 * 15 + 1 * 5 + 4);
}

TEST_F(Commands, UploadsPackTheOutermostAxisAndDownloadsUndoIt) {
    for (const bool halves : {true, false}) {
        opt.use_fp16_storage = opt.use_fp16_packed = opt.use_packing_layout = halves;
        for (const Dims& shape : {Dims{1, 7},
                                  {1, 8},
                                  {1, 4, 3},
                                  {1, 3, 5},
                                  {1, 8, 3, 3},
                                  {1, 3, 1, 1},
                                  {1, 4, 2, 3, 5},
                                  {3, 4, 1, 3},
                                  {2, 5}}) {
            SCOPED_TRACE(text(shape));
            const Floats expected = ramp(volume(shape));
            const VkMat blob = upload(mat_of(tensor_of(mat(expected)).reshaped(shape)));
            EXPECT_EQ(blob.elempack, shape[1] % 4 == 0 ? 4 : 1);
            EXPECT_EQ(blob.elembits(), halves ? 16 : 32);
            EXPECT_EQ(blob_shape(blob.shape()), shape);
            EXPECT_EQ(download(blob), expected);
            const Floats last(expected.end() - volume(shape) / shape[0], expected.end());
            EXPECT_EQ(download(blob.batch(blob.n - 1)), last);
        }
    }
}

/// 0, 1, 2, ..., and then a page that cannot be read.
struct PixelsBeforeAGuardPage {
    explicit PixelsBeforeAGuardPage(size_t count) : bytes(pages + page_bytes - count, count) {
        EXPECT_EQ(mprotect(pages + page_bytes, page_bytes, PROT_NONE), 0);
        std::iota(bytes.begin(), bytes.end(), 0);
    }
    ~PixelsBeforeAGuardPage() { munmap(pages, 2 * page_bytes); }

    const size_t page_bytes = sysconf(_SC_PAGESIZE);
    uint8_t* const pages = static_cast<uint8_t*>(
        mmap(nullptr, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const std::span<uint8_t> bytes;
};

TEST_F(Commands, InterleavedBytesGoStraightBetweenTheCallersBuffers) {
    constexpr int w = 5, h = 3, channels = 3;
    for (const int elempack : {1, channels}) {
        const PixelsBeforeAGuardPage guarded(size_t{w} * h * channels);
        std::vector<uint8_t> pixels(guarded.bytes.begin(), guarded.bytes.end()), copied(pixels.size() + 16, 255);
        VkMat first, second;
        commands.record_clone(Mat(w, h, guarded.bytes.data(), size_t{channels}, elempack), first, opt);
        commands.record_clone(first, second, opt);
        EXPECT_NE(first.data, second.data);
        EXPECT_EQ(second.elempack, elempack);
        Mat target(w, h, copied.data(), size_t{channels}, elempack, opt.blob_allocator);
        commands.record_clone(second, target, opt);
        ASSERT_EQ(commands.submit_and_wait(), 0);
        EXPECT_EQ(target.data, copied.data());
        pixels.resize(copied.size(), 255);
        EXPECT_EQ(copied, pixels);
    }
}

TEST_F(Commands, APrecompiledShaderGetsItsSizeAndMayHaveEmptyBindings) {
    const std::string body = R"(
        layout(binding = 0) writeonly buffer Marks { float marks[]; };
        layout(binding = 1) writeonly buffer Alpha { float alpha[]; };
        layout(push_constant) uniform Parameters { uint has_alpha; };
        void main() {
            const uvec3 at = gl_GlobalInvocationID;
            if (at.x < 9 && at.y < 5 && at.z < 3) marks[(at.z * 5 + at.y) * 9 + at.x] = gl_NumWorkGroups.x;
            if (has_alpha != 0) alpha[at.x] = 1;
        })";
    const std::pair<const char*, float> sizes[] = {
        {"", 3},
        {"layout(local_size_x_id = 233, local_size_y_id = 234, local_size_z_id = 235) in;", 3},
        {"layout(local_size_x = 8, local_size_y = 2) in;", 2}};
    for (const auto& [declaration, groups] : sizes) {
        for (const SpirvTarget target : {SpirvTarget::Vulkan11, SpirvTarget::Vulkan13}) {
            if (target == SpirvTarget::Vulkan13 && gpu->info.api_version() < (1 << 22 | 3 << 12)) continue;
            const Spirv spirv = compile_glsl("marks", text("#version 450\n", declaration, body), "", target);
            ncnn::Pipeline pipeline(gpu);
            pipeline.set_local_size_xyz(4, 4, 2);
            ASSERT_EQ(pipeline.create(spirv.data(), spirv.size() * 4, {}), 0) << ncnn::get_last_error();
            VkMat marks, dispatcher;
            commands.record_clone(mat(Floats(9 * 5 * 3)), marks, opt);
            dispatcher.w = 9;
            dispatcher.h = 5;
            dispatcher.c = 3;
            commands.record_pipeline(&pipeline, {marks, VkMat()}, {{0}}, dispatcher);
            EXPECT_THAT(download(marks), Each(groups)) << declaration;
        }
    }
}

TEST_F(Commands, TheOptimalSizeIsOneThatTheGpuHas) {
    ncnn::Pipeline pipeline(gpu);
    pipeline.set_optimal_local_size_xyz(4096, 32, 3);
    const uint32_t invocations = pipeline.local_size_x() * pipeline.local_size_y() * pipeline.local_size_z();
    EXPECT_LE(invocations, gpu->info.max_workgroup_invocations());
    EXPECT_GT(invocations, gpu->info.max_workgroup_invocations() / 2);
}

TEST_F(Commands, TheDialectWorksWithEachKindOfStorageAndArithmetic) {
    const std::string shader = R"(
        #if NCNN_fp16_storage
        #extension GL_EXT_shader_16bit_storage : require
        #define sfp float16_t
        struct sfpvec8 { f16vec4 abcd; f16vec4 efgh; };
        #endif
        layout(constant_id = 0) const int first = 0;
        layout(constant_id = 1) const int second = 0;
        layout(push_constant) uniform Parameters { int first; int second; } p;
        layout(binding = 0) buffer Ones { sfp ones[]; };
        layout(binding = 1) buffer Fours { sfpvec4 fours[]; };
        layout(binding = 2) buffer Eights { sfpvec8 eights[]; };
        layout(binding = 3) buffer Twos { sfpvec2 twos[]; };
        shared lfpvec4 kept;
        void main() {
            if (gl_GlobalInvocationID != uvec3(0)) return;
            kept = buffer_sm4(fours, 1);
            buffer_cp1to4(fours, 0, ones, ivec4(7, 6, 5, 4));
            buffer_st4(fours, 1, lfp2afpvec4(kept) * afp(psc(first)) + afp(psc(second)));
            buffer_cp4to1(ones, ivec4(0, 2, 4, 6), fours, 0);
            buffer_cp1(ones, 7, ones, 1);
            const afpvec8 both = buffer_ld8(eights, 0);
            buffer_st8(eights, 0, afpvec8(both[1], both[0]));
            buffer_st2(twos, 0, buffer_ld2(twos, 3).yx);
            buffer_cp2(twos, 1, twos, 2);
        })";
    for (int mode = 0; mode < 6; mode++) {
        SCOPED_TRACE(mode);
        opt.use_fp16_storage = mode / 2 == 2;
        opt.use_fp16_packed = mode / 2 >= 1;
        opt.use_fp16_arithmetic = mode % 2 == 1;
        std::vector<VkMat> blobs(4);
        for (VkMat& blob : blobs) blob = upload(mat(ramp(8)));
        commands.record_pipeline(compile(shader, opt, {{2}, {0}}).get(), blobs, {{50}, {100}}, blobs[0]);
        EXPECT_THAT(download(blobs[0]), ElementsAre(7, 1, 6, 3, 5, 5, 4, 1));
        EXPECT_THAT(download(blobs[1]), ElementsAre(7, 6, 5, 4, 108, 110, 112, 114));
        EXPECT_THAT(download(blobs[2]), ElementsAre(4, 5, 6, 7, 0, 1, 2, 3));
        EXPECT_THAT(download(blobs[3]), ElementsAre(7, 6, 4, 5, 4, 5, 6, 7));
    }
}

TEST_F(Commands, TheDialectReachesBytesWithAndWithoutTheirStorage) {
    const std::string shader = R"(
        layout(binding = 0) buffer Ones { sint8 ones[]; };
        layout(binding = 1) buffer Fours { sint8vec4 fours[]; };
        void main() {
            if (gl_GlobalInvocationID != uvec3(0)) return;
            i8buffer_st1(ones, 1, i8buffer_ld1(ones, 3) / 2);
            i8buffer_st4(fours, 0, i8buffer_ld4(fours, 0).wzyx / 2);
        })";
    for (const bool storage : {true, false}) {
        opt.use_int8_storage = storage;
        std::array<int8_t, 4> ones{2, 4, 6, -8}, fours = ones;
        std::array mats{Mat(4, ones.data(), size_t{1}), Mat(4, fours.data(), size_t{1})};
        const std::vector<VkMat> blobs{upload(mats[0]), upload(mats[1])};
        commands.record_pipeline(compile(shader, opt).get(), blobs, {}, blobs[0]);
        for (int i = 0; i < 2; i++) commands.record_download(blobs[i], mats[i], opt);
        ASSERT_EQ(commands.submit_and_wait(), 0);
        EXPECT_THAT(ones, ElementsAre(2, -4, 6, -8));
        EXPECT_THAT(fours, ElementsAre(-4, 3, 2, 1));
    }
}

TEST_F(Commands, SourceMayHaveAByteOrderMarkIndentsAndAZeroByte) {
    static const char source[] = "\xEF\xBB\xBF// no #version here\r\n\r\n  #version 450\r\nvoid main() {}\r\n";
    std::vector<uint32_t> spirv;
    EXPECT_EQ(compile_spirv_module(source, sizeof source, opt, spirv), 0) << ncnn::get_last_error();
    EXPECT_EQ(spirv_errors(spirv, SpirvTarget::Vulkan11), "");
}

TEST_F(Commands, BadShadersAreRefusedWithTheCause) {
    std::vector<uint32_t> spirv;
    EXPECT_EQ(compile_spirv_module("#version 450\nvoid main() {\n nothing; }\n", opt, spirv), -1);
    EXPECT_THAT(ncnn::get_last_error(), Says("shader:3", "nothing"));

    ncnn::Pipeline pipeline(gpu);
    const auto refusal = [&](const char* declaration, size_t most_words = SIZE_MAX) {
        EXPECT_EQ(compile_spirv_module(text("#version 450\n", declaration, "\nvoid main() {}\n").c_str(), opt, spirv),
                  0);
        EXPECT_EQ(pipeline.create(spirv.data(), 4 * std::min(most_words, spirv.size()), {}), -1);
        return std::string(ncnn::get_last_error());
    };
    EXPECT_THAT(refusal("layout(binding = 0) uniform sampler2D picture;"), Says("only storage buffers"));
    EXPECT_THAT(refusal("layout(binding = 0) uniform Block { int x; };"), Says("only storage buffers"));
    EXPECT_THAT(refusal("layout(set = 1, binding = 0) buffer Block { int x; };"), Says("set 1"));
    EXPECT_THAT(refusal("layout(local_size_x = 1024, local_size_y = 1024) in;"), Says("1024 x 1024 x 1"));
    EXPECT_THAT(refusal("", 6), Says("cut short"));
    EXPECT_THAT(refusal("", 2), Says("not SPIR-V"));
}

TEST_F(Commands, AFailedCommandStopsTheRestAndIsReportedOnce) {
    const auto add = compile(add_shader, opt, {{.f = 1}});
    const VkMat blob = upload(ramp_mat(2, 2, 1));
    ASSERT_EQ(commands.submit_and_wait(), 0);
    commands.record_pipeline(add.get(), {}, planar_constants(blob), blob);
    commands.record_pipeline(add.get(), {blob}, planar_constants(blob), blob);
    EXPECT_EQ(commands.submit_and_wait(), -1);
    EXPECT_THAT(log, ElementsAre(Says("1 bindings got 0")));

    commands.record_pipeline(add.get(), {blob}, planar_constants(blob), blob);
    EXPECT_EQ(commands.reset(), 0);
    EXPECT_EQ(download(blob), ramp(4));
}

TEST_F(Commands, AValuePastTheRangeOfHalvesIsAnErrorButInfinityIsNot) {
    upload(mat({1, 70000}));
    EXPECT_EQ(commands.submit_and_wait(), -1);
    EXPECT_THAT(ncnn::get_last_error(), Says("too large", "use_fp16_storage"));
    EXPECT_THAT(download(upload(mat({-INFINITY, 65504}))), ElementsAre(-INFINITY, 65504));
}

TEST_F(Commands, RepeatedWorkAllocatesNothingAndClearGivesMemoryBack) {
    const auto device = test_device();
    download(upload(ramp_mat(20, 20, 3)));
    const DeviceCounters before = device->counters();
    download(upload(ramp_mat(20, 20, 3)));
    EXPECT_EQ(device->counters().buffers_created, before.buffers_created);
    ncnn::VkBlobAllocator(gpu).clear();
    EXPECT_LT(device->counters().bytes_in_use, before.bytes_in_use);
}

TEST_F(Commands, AStagingMatIsMappedAndOutlivesItsAllocator) {
    VkMat blob;
    {
        ncnn::VkStagingAllocator staging(gpu);
        blob.create(3, size_t{4}, &staging);
    }
    blob.mapped().fill(5.0F);
    EXPECT_THAT(download(blob), ElementsAre(5, 5, 5));
    EXPECT_EQ(upload(mat({1})).mapped_ptr(), nullptr);
}

TEST_F(Commands, TransfersKeepThePackingAndCanFlatten) {
    ncnn::VkTransfer transfer(gpu);
    VkMat flat, shaped;
    transfer.record_upload(ramp_mat(3, 1, 4), flat, opt);
    transfer.record_upload(ramp_mat(3, 1, 4), shaped, opt, false);
    ASSERT_EQ(transfer.submit_and_wait(), 0);
    EXPECT_THAT((std::array{flat.dims, flat.w, flat.elembits(), shaped.c, shaped.elempack}),
                ElementsAre(1, 12, 16, 4, 1));
    EXPECT_EQ(download(flat), ramp(12));
    EXPECT_EQ(download(shaped), ramp(12));
}

}  // namespace
}  // namespace tessera::test
