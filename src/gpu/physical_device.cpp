#include "gpu/physical_device.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "core/error.h"
#include "gpu/cache.h"
#include "gpu/mask.h"
#include "gpu/quirks.h"

namespace tessera {
namespace {

/// Enough for concurrent Extractors to overlap. Each one adds to the time that opening a device takes.
constexpr uint32_t max_queues = 4;
constexpr uint32_t max_push_constant_bytes = 256;
constexpr uint32_t never_core = std::numeric_limits<uint32_t>::max();

int saturated(uint64_t value) { return static_cast<int>(std::min<uint64_t>(value, std::numeric_limits<int>::max())); }

/// A structure for the driver to fill.
template <class Structure>
Structure blank(VkStructureType type) {
    return {type};  // NOLINT(bugprone-invalid-enum-default-initialization)
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
    switch (type) {
        case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::Discrete;
        case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::Integrated;
        case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::Software;
        default: return DeviceKind::Virtual;
    }
}

/// The number types that the device's shaders can put in matrices.
std::optional<NumberType> matrix_number_type(VkComponentTypeKHR type, const DeviceInfo& device) {
    const Capabilities& can = device.capabilities;
    if (type == VK_COMPONENT_TYPE_FLOAT16_KHR && can.fp16_storage && can.fp16_arithmetic) return NumberType::F16;
    if (type == VK_COMPONENT_TYPE_SINT8_KHR && can.int8_storage && device.details.int8_arithmetic)
        return NumberType::I8;
    if (type == VK_COMPONENT_TYPE_FLOAT32_KHR) return NumberType::F32;
    if (type == VK_COMPONENT_TYPE_SINT32_KHR) return NumberType::I32;
    return std::nullopt;
}

/// Adds a reported shape, if it has one type for the operands and one for the sums, and we can use both.
template <class Reported>
void add_shape(std::vector<MatrixShape>& shapes, const DeviceInfo& device, const Reported& reported,
               VkComponentTypeKHR result, std::array<uint32_t, 3> size, uint32_t workgroup_size = 0) {
    const auto operand = matrix_number_type(reported.AType, device);
    const auto sum = matrix_number_type(result, device);
    if (!operand || !sum || reported.AType != reported.BType || reported.CType != result) return;
    shapes.push_back(
        {saturated(size[0]), saturated(size[1]), saturated(size[2]), *operand, *sum, saturated(workgroup_size)});
}

}  // namespace

PhysicalDevice::PhysicalDevice(std::shared_ptr<const Instance> instance, VkPhysicalDevice handle, std::string_view mask)
    : instance_(std::move(instance)), handle_(handle), mask_(mask) {
    const InstanceFunctions& vk = instance_->vk();
    VkPhysicalDeviceProperties properties;
    vk.vkGetPhysicalDeviceProperties(handle, &properties);
    require(properties.apiVersion >= VK_API_VERSION_1_1, properties.deviceName, " has no Vulkan 1.1");
    const uint32_t usable = std::min(properties.apiVersion, instance_->api_version());
    api_version_ = VK_MAKE_API_VERSION(0, 1, masks_vulkan_version(mask) ? 1 : VK_API_VERSION_MINOR(usable), 0);

    const auto list_extensions = [&](uint32_t* count, VkExtensionProperties* items) {
        return vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
    };
    for (const auto& extension : enumerate<VkExtensionProperties>(list_extensions))
        info_.details.extensions.emplace_back(extension.extensionName);

    probe_identity(properties);
    probe_queues();
    probe_memory();
    probe_features();
    probe_limits(properties.limits);
    probe_subgroups();
    info_.quirks = find_quirks(info_);
    if (!quirk_against(info_, FastPath::Matrices)) probe_matrices();  // where even asking may crash
    apply_quirks(info_);
    apply_mask(mask, info_.capabilities);
}

SpirvTarget PhysicalDevice::spirv_target() const {
    return static_cast<SpirvTarget>(VK_API_VERSION_MINOR(api_version_) - 1);
}

std::string PhysicalDevice::signature() const {
    const DeviceIdentity& id = info_.identity;
    return text(id.name, "\n", id.vendor_id, " ", id.device_id, " ", id.driver_id, " ", id.driver_version, " ",
                id.driver_info, "\n", as_chars(id.pipeline_cache_uuid), api_version_, " ", info_.details.subgroup_size,
                " ", mask_);
}

bool PhysicalDevice::has_extension(std::string_view name) const {
    return std::ranges::find(info_.details.extensions, name) != info_.details.extensions.end();
}

bool PhysicalDevice::offers(const char* extension, uint32_t core_version) const {
    return api_version_ >= core_version || has_extension(extension);
}

template <class Properties>
Properties PhysicalDevice::query(VkStructureType type, bool available) const {
    auto properties = blank<Properties>(type);
    VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties};
    if (available) instance_->vk().vkGetPhysicalDeviceProperties2(handle_, &head);
    return properties;
}

void PhysicalDevice::probe_identity(const VkPhysicalDeviceProperties& properties) {
    const auto driver =
        query<VkPhysicalDeviceDriverProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                                offers(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME, VK_API_VERSION_1_2));
    info_.identity = {.name = properties.deviceName,
                      .kind = kind_of(properties.deviceType),
                      .vendor_id = properties.vendorID,
                      .device_id = properties.deviceID,
                      .api_version = properties.apiVersion,
                      .driver_id = static_cast<uint32_t>(driver.driverID),
                      .driver_version = properties.driverVersion,
                      .driver_name = driver.driverName,
                      .driver_info = driver.driverInfo,
                      .pipeline_cache_uuid = std::to_array(properties.pipelineCacheUUID)};
}

/// Prefers a family without graphics, whose queues run side by side and do not hold up the display.
void PhysicalDevice::probe_queues() {
    const auto families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
        instance_->vk().vkGetPhysicalDeviceQueueFamilyProperties(handle_, count, items);
        return VK_SUCCESS;
    });
    const auto merit = [](const VkQueueFamilyProperties& family) {
        if (!(family.queueFlags & VK_QUEUE_COMPUTE_BIT)) return 0;
        return family.queueFlags & VK_QUEUE_GRAPHICS_BIT ? 1 : 2;
    };
    const auto best = std::ranges::max_element(families, {}, merit);
    require(best != families.end() && merit(*best) > 0, info_.identity.name, " has no compute queue");
    info_.details.queue_family = static_cast<uint32_t>(best - families.begin());
    info_.details.queue_count = std::min(best->queueCount, max_queues);
    timestamp_bits_ = best->timestampValidBits;
}

void PhysicalDevice::probe_memory() {
    instance_->vk().vkGetPhysicalDeviceMemoryProperties(handle_, &memory_);
    DeviceDetails& details = info_.details;
    uint64_t mappable_bytes = 0;
    for (const VkMemoryType& type : std::span(memory_.memoryTypes, memory_.memoryTypeCount)) {
        if (!(type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)) continue;
        const uint64_t bytes = memory_.memoryHeaps[type.heapIndex].size;
        details.heap_bytes = std::max(details.heap_bytes, bytes);
        if (type.propertyFlags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) mappable_bytes = std::max(mappable_bytes, bytes);
    }
    details.heap_is_mappable = mappable_bytes == details.heap_bytes;
}

void PhysicalDevice::probe_features() {
    FeatureChain& f = features_;
    f.core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    const auto use = [&](const char* extension, uint32_t core_version) {
        if (!offers(extension, core_version)) return false;
        if (api_version_ < core_version) enabled_extensions_.push_back(extension);
        return true;
    };
    const auto link = [&](auto& features, VkStructureType type, const char* extension, uint32_t core_version) {
        if (!use(extension, core_version)) return false;
        features.sType = type;
        features.pNext = std::exchange(f.core.pNext, &features);
        return true;
    };
    link(f.storage16, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, VK_KHR_16BIT_STORAGE_EXTENSION_NAME,
         VK_API_VERSION_1_1);
    link(f.storage8, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES, VK_KHR_8BIT_STORAGE_EXTENSION_NAME,
         VK_API_VERSION_1_2);
    link(f.arithmetic, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
         VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, VK_API_VERSION_1_2);
    link(f.addresses, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
         VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME, VK_API_VERSION_1_2);
    link(f.memory_model, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
         VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME, VK_API_VERSION_1_2);
    link(f.subgroup_types, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES,
         VK_KHR_SHADER_SUBGROUP_EXTENDED_TYPES_EXTENSION_NAME, VK_API_VERSION_1_2);
    link(f.dot_product, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
         VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, VK_API_VERSION_1_3);
    link(f.size_control, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
         VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_API_VERSION_1_3);
    link(f.maintenance4, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, VK_KHR_MAINTENANCE_4_EXTENSION_NAME,
         VK_API_VERSION_1_3);
    link(f.nv_matrix, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV,
         VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME, never_core);
    if (link(f.khr_matrix, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
             VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, never_core)) {
        link(f.coopmat2, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV,
             VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME, never_core);
    }
    use(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, never_core);
    use("VK_KHR_portability_subset", never_core);  // must be enabled wherever it is offered
    instance_->vk().vkGetPhysicalDeviceFeatures2(handle_, &f.core);

    // The chain is enabled as it stands, so take out what costs speed or is of no use to us.
    f.core.features = {.shaderInt64 = f.core.features.shaderInt64, .shaderInt16 = f.core.features.shaderInt16};
    f.addresses.bufferDeviceAddressCaptureReplay = f.addresses.bufferDeviceAddressMultiDevice = VK_FALSE;
    f.khr_matrix.cooperativeMatrixRobustBufferAccess = f.nv_matrix.cooperativeMatrixRobustBufferAccess = VK_FALSE;
    // With the memory model on, ordinary atomics are only valid if it has device scope.
    f.memory_model.vulkanMemoryModel &= f.memory_model.vulkanMemoryModelDeviceScope;

    Capabilities& can = info_.capabilities;
    can.fp16_storage = f.storage16.storageBuffer16BitAccess;
    can.fp16_arithmetic = f.arithmetic.shaderFloat16;
    can.int8_storage = f.storage8.storageBuffer8BitAccess;
    can.int8_dot_product = f.dot_product.shaderIntegerDotProduct;
    can.buffer_addresses = f.addresses.bufferDeviceAddress && f.core.features.shaderInt64;
    info_.details.fp16_uniform = f.storage16.uniformAndStorageBuffer16BitAccess;
    info_.details.int8_uniform = f.storage8.uniformAndStorageBuffer8BitAccess;
    info_.details.int8_arithmetic = f.arithmetic.shaderInt8;
    info_.details.int16_arithmetic = f.core.features.shaderInt16;
    const auto dot_products = query<VkPhysicalDeviceShaderIntegerDotProductProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES, can.int8_dot_product);
    can.slow_dot_product = !dot_products.integerDotProduct4x8BitPackedSignedAccelerated;
    info_.details.fast_mixed_sign_dot_product = dot_products.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
}

void PhysicalDevice::probe_limits(const VkPhysicalDeviceLimits& limits) {
    Capabilities& can = info_.capabilities;
    can.max_workgroup_size =
        saturated(std::min(limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations));
    can.max_workgroup_count = saturated(std::ranges::min(limits.maxComputeWorkGroupCount));
    can.shared_bytes = saturated(limits.maxComputeSharedMemorySize);
    can.push_constant_bytes = saturated(std::min(limits.maxPushConstantsSize, max_push_constant_bytes));
    can.max_bindings = saturated(std::min({limits.maxPerStageDescriptorStorageBuffers, limits.maxPerStageResources,
                                           limits.maxDescriptorSetStorageBuffers, uint32_t{max_pipeline_bindings}}));
    can.max_binding_bytes = limits.maxStorageBufferRange;
    can.binding_alignment = saturated(limits.minStorageBufferOffsetAlignment);
    can.software = info_.identity.kind == DeviceKind::Software;
    can.slow_shared_memory = can.slow_matrices = can.software;
    can.compute_units = count_compute_units();

    const auto allocation =
        query<VkPhysicalDeviceMaintenance3Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES, true);
    const auto buffer = query<VkPhysicalDeviceMaintenance4Properties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, features_.maintenance4.maintenance4);
    uint64_t largest = std::min<uint64_t>(allocation.maxMemoryAllocationSize, info_.details.heap_bytes);
    if (buffer.maxBufferSize != 0) largest = std::min<uint64_t>(largest, buffer.maxBufferSize);
    can.max_buffer_bytes = static_cast<int64_t>(largest / 256 * 256);

    DeviceDetails& details = info_.details;
    details.max_workgroup_count = std::to_array(limits.maxComputeWorkGroupCount);
    details.max_workgroup_size = std::to_array(limits.maxComputeWorkGroupSize);
    details.max_workgroup_invocations = limits.maxComputeWorkGroupInvocations;
    details.map_alignment = limits.minMemoryMapAlignment;
    details.non_coherent_atom_size = limits.nonCoherentAtomSize;
    details.timestamp_period = limits.timestampPeriod;
}

int PhysicalDevice::count_compute_units() const {
    const auto nvidia = query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV,
        has_extension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME));
    const auto amd =
        query<VkPhysicalDeviceShaderCoreProperties2AMD>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD,
                                                        has_extension(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME));
    const auto arm = query<VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM,
        has_extension(VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME));
    const uint32_t reported = std::max({nvidia.shaderSMCount, amd.activeComputeUnitCount, arm.shaderCoreCount});
    if (reported > 0) return saturated(reported);
    constexpr std::array typical{32, 8, 8, 4};
    return typical.at(static_cast<size_t>(info_.identity.kind));
}

void PhysicalDevice::probe_subgroups() {
    const auto subgroups =
        query<VkPhysicalDeviceSubgroupProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, true);
    const bool has_control = offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_API_VERSION_1_3);
    const auto control = query<VkPhysicalDeviceSubgroupSizeControlProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, has_control);

    DeviceDetails& details = info_.details;
    details.subgroup_size = subgroups.subgroupSize;
    details.min_subgroup_size = has_control ? control.minSubgroupSize : subgroups.subgroupSize;
    details.max_subgroup_size = has_control ? control.maxSubgroupSize : subgroups.subgroupSize;
    details.max_workgroup_subgroups = control.maxComputeWorkgroupSubgroups;
    details.subgroup_operations =
        subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT ? subgroups.supportedOperations : 0;
    details.subgroup_size_control = features_.size_control.subgroupSizeControl &&
                                    (control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    details.full_subgroups = features_.size_control.computeFullSubgroups;

    // Some Mali drivers report a size of 0.
    const bool varies = details.min_subgroup_size != details.max_subgroup_size;
    if (!std::has_single_bit(details.subgroup_size) || (varies && !details.subgroup_size_control)) return;
    if (!(details.subgroup_operations & VK_SUBGROUP_FEATURE_BASIC_BIT)) return;

    Capabilities& can = info_.capabilities;
    can.subgroup_size = saturated(details.subgroup_size);
    can.subgroup_arithmetic = (details.subgroup_operations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
    can.subgroup_shuffle = (details.subgroup_operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
    needs_subgroup_size_ = varies;
    if (varies) {
        const int largest = saturated(uint64_t{details.subgroup_size} * control.maxComputeWorkgroupSubgroups);
        can.max_workgroup_size = std::min(can.max_workgroup_size, largest);
    }
}

void PhysicalDevice::probe_matrices() {
    Capabilities& can = info_.capabilities;
    if (can.subgroup_size == 0 || !info_.details.full_subgroups || !features_.memory_model.vulkanMemoryModel) return;
    const InstanceFunctions& vk = instance_->vk();

    const auto nv = query<VkPhysicalDeviceCooperativeMatrixPropertiesNV>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_NV, features_.nv_matrix.cooperativeMatrix);
    if (nv.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) {
        const auto list = [&](uint32_t* count, VkCooperativeMatrixPropertiesNV* items) {
            return vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesNV(handle_, count, items);
        };
        const auto empty = blank<VkCooperativeMatrixPropertiesNV>(VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV);
        for (const auto& shape : enumerate(list, empty)) {
            if (shape.scope != VK_SCOPE_SUBGROUP_KHR) continue;
            add_shape(can.nv_shapes, info_, shape, shape.DType, {shape.MSize, shape.NSize, shape.KSize});
        }
    }

    const auto khr = query<VkPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR, features_.khr_matrix.cooperativeMatrix);
    if (khr.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) {
        const auto list = [&](uint32_t* count, VkCooperativeMatrixPropertiesKHR* items) {
            return vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle_, count, items);
        };
        const auto empty = blank<VkCooperativeMatrixPropertiesKHR>(VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR);
        for (const auto& shape : enumerate(list, empty)) {
            if (shape.scope != VK_SCOPE_SUBGROUP_KHR || shape.saturatingAccumulation) continue;
            add_shape(can.khr_shapes, info_, shape, shape.ResultType, {shape.MSize, shape.NSize, shape.KSize});
        }
        if (info_.identity.driver_id == VK_DRIVER_ID_NVIDIA_PROPRIETARY) can.fragments = Fragments::Known;
        probe_coopmat2();
    }
}

void PhysicalDevice::probe_coopmat2() {
    const auto& has = features_.coopmat2;
    if (!(has.cooperativeMatrixWorkgroupScope && has.cooperativeMatrixFlexibleDimensions &&
          has.cooperativeMatrixReductions && has.cooperativeMatrixConversions &&
          has.cooperativeMatrixPerElementOperations && has.cooperativeMatrixTensorAddressing &&
          has.cooperativeMatrixBlockLoads))
        return;
    const auto limits = query<VkPhysicalDeviceCooperativeMatrix2PropertiesNV>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_PROPERTIES_NV, true);
    Capabilities& can = info_.capabilities;
    can.coopmat2_max_dimension = saturated(limits.cooperativeMatrixFlexibleDimensionsMaxDimension);
    can.coopmat2_reserved_shared_bytes = saturated(limits.cooperativeMatrixWorkgroupScopeReservedSharedMemory);

    using Flexible = VkCooperativeMatrixFlexibleDimensionsPropertiesNV;
    const auto list = [&](uint32_t* count, Flexible* items) {
        return instance_->vk().vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV(handle_, count,
                                                                                                  items);
    };
    for (const auto& shape :
         enumerate(list, blank<Flexible>(VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_FLEXIBLE_DIMENSIONS_PROPERTIES_NV))) {
        if (shape.scope != VK_SCOPE_WORKGROUP_KHR || shape.saturatingAccumulation) continue;
        if (shape.workgroupInvocations > limits.cooperativeMatrixWorkgroupScopeMaxWorkgroupSize) continue;
        add_shape(can.coopmat2_shapes, info_, shape, shape.ResultType,
                  {shape.MGranularity, shape.NGranularity, shape.KGranularity}, shape.workgroupInvocations);
    }
}

VkDevice PhysicalDevice::create_device() const {
    const std::vector<float> priorities(info_.details.queue_count, 1.0F);
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = info_.details.queue_family,
                                         .queueCount = info_.details.queue_count,
                                         .pQueuePriorities = priorities.data()};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features_.core,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = static_cast<uint32_t>(enabled_extensions_.size()),
                                  .ppEnabledExtensionNames = enabled_extensions_.data()};
    VkDevice device = VK_NULL_HANDLE;
    check_vulkan(instance_->vk().vkCreateDevice(handle_, &info, nullptr, &device), text("open ", info_.identity.name));
    return device;
}

}  // namespace tessera
