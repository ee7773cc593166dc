#include "gpu/pipelines.h"

#include <algorithm>

#include "core/error.h"
#include "core/parallel.h"

namespace tessera {

size_t PipelineStore::VariantHash::operator()(const ShaderVariant& variant) const {
    const Digest digest =
        digest_of({variant.file, variant.preamble, as_chars(variant.spirv), as_chars(variant.specializations)});
    return std::hash<std::string_view>()(as_chars(digest));
}

std::vector<const Pipeline*> PipelineStore::get(std::span<const ShaderVariant> variants) {
    std::vector<const Pipeline*> pipelines;
    pipelines.reserve(variants.size());
    std::vector<std::pair<const ShaderVariant, Slot>*> missing;
    {
        const std::scoped_lock lock(mutex_);
        for (const ShaderVariant& variant : variants) {
            auto& entry = *slots_.try_emplace(variant).first;
            pipelines.push_back(&entry.second.pipeline);
            if (!entry.second.built && std::ranges::find(missing, &entry) == missing.end()) missing.push_back(&entry);
        }
    }
    if (missing.empty()) return pipelines;
    run_in_parallel(missing.size(), [&](size_t i) {
        auto& [variant, slot] = *missing[i];
        const std::scoped_lock lock(slot.building);
        if (slot.built) return;
        slot.pipeline = build(variant);
        slot.built = true;
    });
    driver_caches_.save();
    return pipelines;
}

const PipelineLayout& PipelineStore::layout_for(int bindings) {
    const Capabilities& can = device_->capabilities();
    require(bindings >= 0 && bindings <= can.max_bindings, "a shader has ", bindings,
            " bindings, and the device allows ", can.max_bindings);
    const std::scoped_lock lock(mutex_);
    PipelineLayout& layout = layouts_.at(bindings);
    if (layout.handle.get()) return layout;

    const DeviceFunctions& vk = device_->vk();
    std::vector<VkDescriptorSetLayoutBinding> buffers;
    buffers.reserve(bindings);
    for (uint32_t i = 0; i < static_cast<uint32_t>(bindings); i++)
        buffers.push_back({i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
    const VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              .bindingCount = static_cast<uint32_t>(bindings),
                                              .pBindings = buffers.data()};
    layout.bindings = bindings;
    layout.set = {*device_, vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout, set, "create a layout"};

    const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<uint32_t>(can.push_constant_bytes)};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = bindings > 0 ? 1U : 0U,
                                          .pSetLayouts = &layout.set.get(),
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &constants};
    layout.handle = {*device_, vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout, info, "create a layout"};
    return layout;
}

Pipeline PipelineStore::build(const ShaderVariant& variant) {
    const PhysicalDevice& physical = device_->physical();
    const DeviceFunctions& vk = device_->vk();
    const PipelineLayout& layout = layout_for(variant.bindings);
    const Spirv spirv =
        variant.spirv.empty() ? compile_cached(variant, physical.spirv_target(), cache_) : variant.spirv;
    if (const auto check_module = physical.instance().validation().check_module)
        check_module(text(variant.file, "\n", variant.preamble), spirv, physical.spirv_target());

    const std::string action = text("create the pipeline of ", variant.file);
    const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = spirv.size() * sizeof(uint32_t),
                                        .pCode = spirv.data()};
    const Owned<VkShaderModule> shader(*device_, vk.vkCreateShaderModule, vk.vkDestroyShaderModule, code, action);

    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = shader.get(),
                                               .pName = "main"},
                                     .layout = layout.handle.get()};
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_size{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = static_cast<uint32_t>(device_->capabilities().subgroup_size)};
    if (variant.full_subgroups) {
        require(subgroup_size.requiredSubgroupSize > 0, variant.file, " needs subgroups, which the device lacks");
        if (physical.info().details.full_subgroups)
            info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        if (physical.needs_subgroup_size()) info.stage.pNext = &subgroup_size;
    }

    std::vector<VkSpecializationMapEntry> entries;
    for (const auto& [id, value] : variant.specializations)
        entries.push_back({id, static_cast<uint32_t>((2 * entries.size() + 1) * sizeof value), sizeof value});
    const std::string_view values = as_chars(variant.specializations);
    const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(), values.size(),
                                         values.data()};
    if (!entries.empty()) info.stage.pSpecializationInfo = &constants;

    const Digest key = digest_of({"group of", physical.signature(), as_chars(spirv), values,
                                  text(variant.bindings, " ", variant.full_subgroups)});
    Pipeline pipeline{&layout, driver_caches_.create(info, key, action)};
    device_->counters().pipelines_created++;
    return pipeline;
}

}  // namespace tessera
