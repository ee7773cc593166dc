// Faults that shaders avoid on every device, such as tanh of large arguments, need no row. Where no fixed driver is
// known, a row covers every version.

#include "gpu/quirks.h"
#include "gpu/vulkan_api.h"

namespace tessera {
namespace {

constexpr uint32_t qualcomm_driver = VK_DRIVER_ID_QUALCOMM_PROPRIETARY;
constexpr uint32_t turnip = VK_DRIVER_ID_MESA_TURNIP;
constexpr std::string_view adreno_report = "https://github.com/Tencent/ncnn/issues/6778";
constexpr std::string_view ncnn_source = "https://github.com/Tencent/ncnn/blob/master/src/gpu.cpp";

constexpr uint32_t intel_windows_version(uint32_t major, uint32_t build) { return major << 14 | build; }

std::vector<Quirk> make_table() {
    return {
        // Snapdragon 855+
        {.vendor = Vendor::Qualcomm,
         .name = "640",
         .driver = qualcomm_driver,
         .remedy = Remedy::ShuffleBarriers,
         .symptom = "shuffles give wrong values (512.502.0)",
         .source = adreno_report},
        {.vendor = Vendor::Qualcomm,
         .name = "640",
         .driver = turnip,
         .remedy = Remedy::NoSubgroups,
         .symptom = "shuffles give wrong values, even with barriers (26.1.2)",
         .source = adreno_report},
        // Snapdragon 8 Elite
        {.vendor = Vendor::Qualcomm,
         .name = "830",
         .driver = qualcomm_driver,
         .symptom = "shuffles are right (512.800.64)",
         .source = adreno_report},
        {.vendor = Vendor::Qualcomm,
         .name = "830",
         .driver = turnip,
         .symptom = "shuffles are right (26.1.2)",
         .source = adreno_report},
        // Snapdragon 8 Elite Gen 5
        {.vendor = Vendor::Qualcomm,
         .name = "840",
         .driver = qualcomm_driver,
         .remedy = Remedy::NoSubgroups,
         .symptom = "shuffles give wrong values, even with barriers (512.842.19)",
         .source = adreno_report},
        {.vendor = Vendor::Qualcomm,
         .name = "840",
         .driver = turnip,
         .symptom = "shuffles are right (26.1.2)",
         .source = adreno_report},

        {.vendor = Vendor::Qualcomm,
         .driver = qualcomm_driver,
         .remedy = Remedy::NoMatrices,
         .symptom = "matrix shaders fail to compile, or give wrong values",
         .source = "https://github.com/Tencent/ncnn/pull/6972"},
        {.vendor = Vendor::Qualcomm,
         .name = "750",
         .driver = qualcomm_driver,
         .remedy = Remedy::NoSubgroupArithmetic,
         .symptom = "the compiler crashes on a subgroup reduction",
         .source = "https://github.com/ggml-org/llama.cpp/pull/29165"},
        {.vendor = Vendor::Qualcomm,
         .condition = [](const DeviceInfo& device) { return !device.capabilities.fp16_storage; },
         .remedy = Remedy::NoFp16,
         .symptom = "fp16 arithmetic is wrong on drivers that lack 16-bit storage",
         .source = ncnn_source},
        {.vendor = Vendor::Qualcomm,
         .driver = turnip,
         .remedy = Remedy::NoFullSubgroups,
         .symptom = "the compiler crashes on large shaders that ask for full subgroups",
         .source = ncnn_source},

        {.vendor = Vendor::Arm,
         .remedy = Remedy::PreferShuffles,
         .symptom = "shared memory is ordinary cached memory",
         .source = "the design of Mali's shader cores"},
        {.vendor = Vendor::Imagination,
         .driver = VK_DRIVER_ID_IMAGINATION_PROPRIETARY,
         .remedy = Remedy::NoSubgroupArithmetic,
         .symptom = "some subgroup reductions fail to compile (1.662.3024)",
         .source = "https://github.com/ggml-org/llama.cpp/pull/28341"},
        {.vendor = Vendor::Vivante,
         .device_id = 0x70006214,
         .remedy = Remedy::NoFp16,
         .symptom = "16-bit storage is faulty",
         .source = ncnn_source},

        // Matrix units and mixed-sign dot products both came with RDNA 3.
        {.vendor = Vendor::Amd,
         .condition = [](const DeviceInfo& device) { return !device.details.fast_mixed_sign_dot_product; },
         .remedy = Remedy::NoMatrices,
         .symptom = "matrices are advertised without matrix units, and are slow",
         .source = "https://github.com/ggml-org/llama.cpp/pull/11074"},
        {.vendor = Vendor::Amd,
         .device_id = 0x1114,
         .driver = VK_DRIVER_ID_AMD_PROPRIETARY,
         .remedy = Remedy::NoMatrices,
         .symptom = "asking for the matrix shapes crashes (Radeon 860M, Adrenalin 26.3.1)",
         .source = "https://github.com/GPUOpen-Drivers/AMDVLK/issues/422"},
        {.vendor = Vendor::Amd,
         .driver = VK_DRIVER_ID_MOLTENVK,
         .remedy = Remedy::NoSubgroups,
         .symptom = "shuffles and subgroup arithmetic give wrong values",
         .source = "https://github.com/ggml-org/llama.cpp/pull/15886"},

        {.vendor = Vendor::Intel,
         .name = "B70",
         .driver = VK_DRIVER_ID_INTEL_PROPRIETARY_WINDOWS,
         .driver_versions = {.last = intel_windows_version(101, 8860) - 1},
         .remedy = Remedy::NoMatrices,
         .symptom = "matrix shaders lose the device before driver 101.8860",
         .source = "https://github.com/IGCIT/Intel-GPU-Community-Issue-Tracker-IGCIT/issues/1487"},
        // From Xe2 on, a subgroup has at least 16 lanes.
        {.vendor = Vendor::Intel,
         .condition =
             [](const DeviceInfo& device) {
                 return device.identity.kind == DeviceKind::Discrete && device.details.min_subgroup_size < 16;
             },
         .remedy = Remedy::NoMatrices,
         .symptom = "some matrix shaders are a thousand times slower on Arc A-series cards",
         .source = "https://github.com/ggml-org/llama.cpp/pull/24404"},

        // Each lane holds 64 / lanes elements of an 8x8 matrix, but every loop over them runs to the number of lanes.
        {.vendor = Vendor::Mesa,
         .driver = VK_DRIVER_ID_MESA_LLVMPIPE,
         .condition = [](const DeviceInfo& device) { return device.details.subgroup_size != 8; },
         .remedy = Remedy::NoMatrices,
         .symptom = "matrix shaders crash the compiler unless subgroups have 8 lanes (26.2)",
         .source = "Mesa, src/gallium/frontends/lavapipe/nir/lvp_nir_lower_cooperative_matrix.c"},
    };
}

}  // namespace

std::span<const Quirk> known_quirks() {
    // Never destroyed, since listings of devices point into it until the process ends.
    static const auto* const table = new std::vector<Quirk>(make_table());
    return *table;
}

}  // namespace tessera
