#include "gpu/mask.h"

#include <algorithm>
#include <array>

#include "core/error.h"

namespace tessera {
namespace {

void use_minimum_limits(Capabilities& device) {
    const Capabilities minimum;
    device.max_workgroup_size = minimum.max_workgroup_size;
    device.max_workgroup_count = minimum.max_workgroup_count;
    device.shared_bytes = minimum.shared_bytes;
    device.push_constant_bytes = minimum.push_constant_bytes;
    device.max_bindings = minimum.max_bindings;
    device.max_binding_bytes = minimum.max_binding_bytes;
    device.binding_alignment = minimum.binding_alignment;
    device.max_buffer_bytes = minimum.max_buffer_bytes;
    std::erase_if(device.coopmat2_shapes,
                  [&](const MatrixShape& shape) { return shape.workgroup_size > minimum.max_workgroup_size; });
}

template <NumberType Operand>
void remove_shapes_of(Capabilities& device) {
    for (auto* shapes : {&device.khr_shapes, &device.nv_shapes, &device.coopmat2_shapes})
        std::erase_if(*shapes, [](const MatrixShape& shape) { return shape.operand == Operand; });
}

void remove_fp16(Capabilities& device) {
    device.fp16_storage = device.fp16_arithmetic = false;
    remove_shapes_of<NumberType::F16>(device);
}

void remove_int8(Capabilities& device) {
    device.int8_storage = device.int8_dot_product = false;
    remove_shapes_of<NumberType::I8>(device);
}

void remove_coopmat2(Capabilities& device) { device.coopmat2_shapes.clear(); }

void remove_addresses(Capabilities& device) { device.buffer_addresses = false; }

void remove_matrices(Capabilities& device) {
    device.khr_shapes.clear();
    device.nv_shapes.clear();
    remove_coopmat2(device);
}

void remove_subgroups(Capabilities& device) {
    device.subgroup_size = 0;
    device.subgroup_arithmetic = device.subgroup_shuffle = device.shuffle_needs_barriers = false;
    remove_matrices(device);
}

void remove_subgroup_arithmetic(Capabilities& device) { device.subgroup_arithmetic = false; }

struct Word {
    std::string_view name;
    void (*apply)(Capabilities&);
};

constexpr std::array words{
    Word{"min_limits", use_minimum_limits},
    Word{"no_fp16", remove_fp16},
    Word{"no_int8", remove_int8},
    Word{"no_addresses", remove_addresses},
    Word{"no_subgroups", remove_subgroups},
    Word{"no_matrices", remove_matrices},
    Word{"no_coopmat2", remove_coopmat2},
    Word{"no_subgroup_arithmetic", remove_subgroup_arithmetic},
    Word{"no_fragments", [](Capabilities& device) { device.fragments = Fragments::Opaque; }},
    Word{"simulated_fragments", [](Capabilities& device) { device.fragments = Fragments::Simulated; }},
    Word{"any_dot_product", [](Capabilities& device) { device.slow_dot_product = false; }},
    Word{"vulkan11", [](Capabilities&) {}},
};

}  // namespace

void apply_mask(std::string_view mask, Capabilities& capabilities) {
    while (!mask.empty()) {
        const std::string_view name = mask.substr(0, mask.find(','));
        mask.remove_prefix(std::min(mask.size(), name.size() + 1));
        bool known = name.empty();
        std::string choices;
        for (const Word& word : words) {
            choices += text(word.name, ", ");
            if (name != word.name && name != "baseline") continue;
            word.apply(capabilities);
            known = true;
        }
        require(known, "unknown device mask \"", name, "\"; the choices are ", choices, "and baseline");
    }
}

bool masks_vulkan_version(std::string_view mask) {
    return mask.find("vulkan11") != std::string_view::npos || mask.find("baseline") != std::string_view::npos;
}

}  // namespace tessera
