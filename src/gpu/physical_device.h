#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "gpu/device_info.h"
#include "gpu/instance.h"

namespace tessera {

/// A GPU as probed: what it offers, and what to enable when opening it.
class PhysicalDevice {
public:
    /// Throws if the GPU is of no use to us.
    PhysicalDevice(std::shared_ptr<const Instance> instance, VkPhysicalDevice handle, std::string_view mask);
    PhysicalDevice(const PhysicalDevice&) = delete;
    PhysicalDevice& operator=(const PhysicalDevice&) = delete;

    const Instance& instance() const { return *instance_; }
    VkPhysicalDevice handle() const { return handle_; }
    const DeviceInfo& info() const { return info_; }
    const VkPhysicalDeviceMemoryProperties& memory() const { return memory_; }
    /// The version that we use it through, without a patch number.
    uint32_t api_version() const { return api_version_; }
    SpirvTarget spirv_target() const;
    /// 0 if the queues cannot write timestamps.
    uint32_t timestamp_bits() const { return timestamp_bits_; }
    /// Whether a pipeline has to name its subgroup size to be sure of it.
    bool needs_subgroup_size() const { return needs_subgroup_size_; }
    /// Differs between GPUs, drivers and masks.
    std::string signature() const;
    bool has_extension(std::string_view name) const;

    /// A new VkDevice with every feature that we use and it has.
    VkDevice create_device() const;

private:
    /// The chain of structures that is first queried and then enabled.
    struct FeatureChain {
        VkPhysicalDeviceFeatures2 core{};
        VkPhysicalDevice16BitStorageFeatures storage16{};
        VkPhysicalDevice8BitStorageFeatures storage8{};
        VkPhysicalDeviceShaderFloat16Int8Features arithmetic{};
        VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product{};
        VkPhysicalDeviceBufferDeviceAddressFeatures addresses{};
        VkPhysicalDeviceVulkanMemoryModelFeatures memory_model{};
        VkPhysicalDeviceSubgroupSizeControlFeatures size_control{};
        VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroup_types{};
        VkPhysicalDeviceMaintenance4Features maintenance4{};
        VkPhysicalDeviceCooperativeMatrixFeaturesKHR khr_matrix{};
        VkPhysicalDeviceCooperativeMatrixFeaturesNV nv_matrix{};
        VkPhysicalDeviceCooperativeMatrix2FeaturesNV coopmat2{};
    };

    /// What an extension says about the GPU; zeros if it does not have the extension.
    template <class Properties>
    Properties query(VkStructureType type, bool available) const;
    /// Whether `extension`, or the core version that took it in, is there.
    bool offers(const char* extension, uint32_t core_version) const;

    void probe_identity(const VkPhysicalDeviceProperties& properties);
    void probe_queues();
    void probe_memory();
    void probe_features();
    void probe_limits(const VkPhysicalDeviceLimits& limits);
    void probe_subgroups();
    void probe_matrices();
    void probe_coopmat2();
    int count_compute_units() const;

    std::shared_ptr<const Instance> instance_;
    VkPhysicalDevice handle_;
    std::string mask_;
    uint32_t api_version_ = 0;
    uint32_t timestamp_bits_ = 0;
    bool needs_subgroup_size_ = false;
    VkPhysicalDeviceMemoryProperties memory_{};
    FeatureChain features_;
    std::vector<const char*> enabled_extensions_;
    DeviceInfo info_;
};

}  // namespace tessera
