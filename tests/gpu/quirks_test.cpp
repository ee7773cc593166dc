#include "gpu/quirks.h"

#include <gmock/gmock.h>

#include "api/gpu.h"
#include "core/text.h"
#include "support/device.h"

namespace tessera {
namespace {

// Values of VkDriverId.
constexpr uint32_t amd_windows = 1, radv = 3, intel_windows = 5, intel_mesa = 6, qualcomm = 8, arm = 9, lavapipe = 13,
                   moltenvk = 14, turnip = 18;

/// A device that claims everything.
DeviceInfo claiming(Vendor vendor, const char* name, uint32_t driver) {
    return {.identity = {.name = name, .vendor_id = static_cast<uint32_t>(vendor), .driver_id = driver},
            .capabilities = {.fp16_storage = true,
                             .fp16_arithmetic = true,
                             .subgroup_size = 64,
                             .subgroup_arithmetic = true,
                             .subgroup_shuffle = true,
                             .khr_shapes = {{16, 16, 16}}},
            .details = {.subgroup_size = 64,
                        .min_subgroup_size = 16,
                        .fast_mixed_sign_dot_product = true,
                        .extensions = {"VK_KHR_cooperative_matrix"}}};
}

/// The paths that are left, after checking that a row is named for each of the others.
std::string paths_of(DeviceInfo device) {
    device.quirks = find_quirks(device);
    apply_quirks(device);
    const Capabilities& can = device.capabilities;
    std::string left;
    const auto note = [&](FastPath path, bool is_left, const char* word) {
        EXPECT_EQ(quirk_against(device, path) == nullptr, is_left) << word;
        if (is_left) left += word;
    };
    note(FastPath::Fp16, can.fp16_arithmetic, "fp16");
    note(FastPath::Matrices, !can.khr_shapes.empty(), " matrices");
    note(FastPath::SubgroupArithmetic, can.subgroup_arithmetic, " sums");
    note(FastPath::Shuffles, can.subgroup_shuffle, can.shuffle_needs_barriers ? " fenced-shuffles" : " shuffles");
    return left + (can.slow_shared_memory ? " first" : "");
}

constexpr const char* everything = "fp16 matrices sums shuffles";
constexpr const char* no_matrices = "fp16 sums shuffles";

TEST(Quirks, TheSixAdrenoReports) {
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 640", qualcomm)), "fp16 sums fenced-shuffles");
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Turnip Adreno (TM) 640", turnip)), "fp16");
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 830", qualcomm)), no_matrices);
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 830", turnip)), no_matrices);
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 840", qualcomm)), "fp16");
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 840", turnip)), no_matrices);
}

TEST(Quirks, OtherPhones) {
    EXPECT_EQ(paths_of(claiming(Vendor::Qualcomm, "Adreno (TM) 750", qualcomm)), "fp16 shuffles");
    EXPECT_EQ(paths_of(claiming(Vendor::Arm, "Mali-G720", arm)), "fp16 matrices sums shuffles first");
    DeviceInfo old = claiming(Vendor::Qualcomm, "Adreno (TM) 630", qualcomm);
    old.capabilities.fp16_storage = false;
    EXPECT_EQ(paths_of(old), " sums shuffles");
}

TEST(Quirks, AmdKeepsMatricesWhereItHasTheUnits) {
    EXPECT_EQ(paths_of(claiming(Vendor::Amd, "AMD Radeon RX 7900 XTX", amd_windows)), everything);
    DeviceInfo rdna2 = claiming(Vendor::Amd, "AMD Radeon RX 6750 XT", radv);
    rdna2.details.fast_mixed_sign_dot_product = false;
    EXPECT_EQ(paths_of(rdna2), no_matrices);
    rdna2.details.extensions.clear();
    EXPECT_THAT(find_quirks(rdna2), testing::IsEmpty());
    EXPECT_EQ(paths_of(claiming(Vendor::Amd, "AMD Radeon Pro 5500M", moltenvk)), "fp16");
}

TEST(Quirks, IntelByDriverVersionAndGeneration) {
    DeviceInfo b70 = claiming(Vendor::Intel, "Intel(R) Arc(TM) Pro B70 Graphics", intel_windows);
    b70.identity.driver_version = 101 << 14 | 8826;
    EXPECT_EQ(paths_of(b70), no_matrices);
    b70.identity.driver_version = 101 << 14 | 8860;
    EXPECT_EQ(paths_of(b70), everything);
    DeviceInfo first_xe = claiming(Vendor::Intel, "Intel(R) Arc(TM) A770 Graphics", intel_mesa);
    first_xe.details.min_subgroup_size = 8;
    EXPECT_EQ(paths_of(first_xe), no_matrices);
    first_xe.identity.kind = DeviceKind::Integrated;
    EXPECT_EQ(paths_of(first_xe), everything);
}

TEST(Quirks, LavapipeHasMatricesAtEightLanesOnly) {
    DeviceInfo device = claiming(Vendor::Mesa, "llvmpipe", lavapipe);
    device.details.subgroup_size = 8;
    EXPECT_EQ(paths_of(device), everything);
    device.details.subgroup_size = 16;
    EXPECT_EQ(paths_of(device), no_matrices);
}

TEST(Quirks, EveryRowSaysWhyAndWhence) {
    for (const Quirk& quirk : known_quirks()) {
        EXPECT_FALSE(quirk.symptom.empty() || quirk.source.empty() || describe(quirk.remedy).empty());
    }
}

TEST(GpuInfo, TheMatrixShapeThatItOffersMultiplies) {
    const ncnn::GpuInfo& info = ncnn::get_gpu_info();
    int m = 0, n = 0, k = 0, lanes = 0;
    info.get_optimal_cooperative_matrix_mnk(64, 64, 64, ncnn::VK_COMPONENT_TYPE_FLOAT16_KHR,
                                            ncnn::VK_COMPONENT_TYPE_FLOAT32_KHR, ncnn::VK_SCOPE_SUBGROUP_KHR, m, n, k,
                                            lanes);
    EXPECT_EQ(m > 0, info.support_cooperative_matrix());
    if (!info.support_VK_KHR_cooperative_matrix()) GTEST_SKIP() << "no KHR matrices";

    const ShaderVariant product{
        .file = "product",
        .preamble = text("const int M = ", m, ", N = ", n, ", K = ", k, ";\n#define LANES ", lanes, "\n"),
        .bindings = 1,
        .full_subgroups = true,
        .source = R"(#version 450
        #pragma use_vulkan_memory_model
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(local_size_x = LANES) in;
        layout(binding = 0) buffer Sums { float sums[]; };
        void main() {
            coopMatStore(coopMatMulAdd(coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>(2.0),
                                       coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>(3.0),
                                       coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>(1.0)),
                         sums, 0, N, gl_CooperativeMatrixLayoutRowMajor);
        })"};
    const auto device = test_device();
    const auto sums = device->create_buffer(sizeof(float) * m * n, Memory::Download);
    const auto list = device->create_command_list();
    list->begin();
    list->dispatch(*device->pipelines({&product, 1})[0], std::array{BufferRange{sums.get(), 0, sums->size()}}, {},
                   {1, 1, 1});
    list->end();
    list->submit();
    list->wait();
    sums->invalidate();
    const auto* first = reinterpret_cast<const float*>(sums->mapped());
    EXPECT_THAT(std::vector(first, first + m * n), testing::Each(6 * k + 1));
}

TEST(GpuInfo, DescribesTheDevicesAndNothingBeyond) {
    ASSERT_EQ(ncnn::create_gpu_instance(), 0);
    EXPECT_EQ(ncnn::get_default_gpu_index(), 0);
    EXPECT_EQ(ncnn::get_gpu_info(0).device_name(), test_device()->name());
    EXPECT_GT(ncnn::get_gpu_info(0).compute_queue_count(), 0);
    EXPECT_GT(ncnn::get_gpu_device()->get_heap_budget(), 0);
    EXPECT_EQ(ncnn::get_gpu_device(ncnn::get_gpu_count()), nullptr);
    EXPECT_EQ(ncnn::get_gpu_info(-1).type(), -1);
}

}  // namespace
}  // namespace tessera
