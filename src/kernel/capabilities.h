#pragma once

#include <cstdint>
#include <vector>

namespace tessera {

enum class NumberType : uint8_t { F16, F32, BF16, I8, I32 };

/// A product that the matrix units do in one step: [m, k] operands times [k, n], added to [m, n] sums.
struct MatrixShape {
    int m = 0, n = 0, k = 0;
    NumberType operand = NumberType::F16;
    NumberType sum = NumberType::F32;
    /// For workgroup-scope matrices, the exact workgroup size; m, n and k are then granularities.
    int workgroup_size = 0;
};

/// What is known of which lane holds which element of a 16x8x16 subgroup matrix; see matmul/fragment_products.glsl.
enum class Fragments : uint8_t {
    Opaque,
    Known,
    Simulated,  ///< for tests: plain arithmetic stands in for such matrices
};

/// What shaders may use on a device: features that are enabled on it, less those that its quirks rule out.
/// The defaults are what Vulkan 1.1 guarantees.
struct Capabilities {
    int max_workgroup_size = 128;  ///< along x
    int max_workgroup_count = 65535;
    int shared_bytes = 16384;
    int push_constant_bytes = 128;
    int max_bindings = 4;
    int64_t max_binding_bytes = int64_t{1} << 27;
    int binding_alignment = 256;
    int64_t max_buffer_bytes = int64_t{1} << 30;

    /// Reported by the vendor's extension, else estimated from the kind of device.
    int compute_units = 4;
    /// Runs on the CPU, where large unrolled shaders compile slowly.
    bool software = false;
    /// Shared memory is ordinary cached memory, as on Mali, so that shuffles are the faster way to share operands.
    bool slow_shared_memory = false;
    /// Matrix units are only imitated, as on a CPU, where plain loops are three times as fast.
    bool slow_matrices = false;

    bool fp16_storage = false;
    bool fp16_arithmetic = false;
    bool int8_storage = false;
    bool int8_dot_product = false;
    /// It is only imitated, so that floats are faster.
    bool slow_dot_product = false;
    /// Shaders can reach buffers through 64-bit addresses, without descriptors.
    bool buffer_addresses = false;

    /// The size that a shader gets when it asks for full subgroups; 0 if that cannot be relied on.
    int subgroup_size = 0;
    bool subgroup_arithmetic = false;
    bool subgroup_shuffle = false;
    /// Shuffles are only right with `subgroupMemoryBarrier` around them.
    bool shuffle_needs_barriers = false;

    /// Subgroup-scope shapes of VK_KHR_cooperative_matrix and of VK_NV_cooperative_matrix.
    std::vector<MatrixShape> khr_shapes;
    std::vector<MatrixShape> nv_shapes;
    Fragments fragments = Fragments::Opaque;
    /// Workgroup-scope shapes of VK_NV_cooperative_matrix2. Empty unless all seven of its features are there.
    std::vector<MatrixShape> coopmat2_shapes;
    int coopmat2_max_dimension = 0;
    int coopmat2_reserved_shared_bytes = 0;
};

}  // namespace tessera
