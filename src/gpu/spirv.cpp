#include "gpu/spirv.h"

#include <algorithm>
#include <glslang/SPIRV/spirv.hpp11>
#include <map>
#include <set>

#include "core/error.h"

namespace tessera {
namespace {

constexpr size_t header_words = 5;
/// ncnn's shaders may take their workgroup size from this specialization constant and the next two.
constexpr uint32_t first_size_constant = 233;

/// What we need of a module. Instructions are views of it, and maps are keyed by id.
struct Survey {
    using Instruction = std::span<uint32_t>;

    explicit Survey(Spirv& module) {
        require(module.size() > header_words && module[0] == spv::MagicNumber, "the shader is not SPIR-V");
        for (Instruction rest = Instruction(module).subspan(header_words); !rest.empty();) {
            const size_t length = rest[0] >> spv::WordCountShift;
            require(length > 0 && length <= rest.size(), "the shader's SPIR-V is cut short");
            note(rest.first(length));
            rest = rest.subspan(length);
        }
        require(!size_mode.empty() || !size_ids.empty(), "the SPIR-V is not that of a compute shader");
    }

    void note(Instruction words) {
        const auto word = [&](size_t i) { return i < words.size() ? words[i] : 0; };
        switch (static_cast<spv::Op>(words[0] & spv::OpCodeMask)) {
            case spv::Op::OpExecutionMode:
            case spv::Op::OpExecutionModeId: {
                const auto mode = static_cast<spv::ExecutionMode>(word(2));
                if (words.size() != 6) break;
                if (mode == spv::ExecutionMode::LocalSizeId) size_ids = words.last(3);
                if (mode == spv::ExecutionMode::LocalSizeId || mode == spv::ExecutionMode::LocalSize) size_mode = words;
                break;
            }
            case spv::Op::OpDecorate: note_decoration(word(1), static_cast<spv::Decoration>(word(2)), word(3)); break;
            case spv::Op::OpConstant:
            case spv::Op::OpSpecConstant: constants[word(2)] = word(3); break;
            case spv::Op::OpConstantComposite:
            case spv::Op::OpSpecConstantComposite:
                if (word(2) == size_builtin && words.size() == 6) size_ids = words.last(3);
                break;
            case spv::Op::OpTypePointer: {
                const auto storage = static_cast<spv::StorageClass>(word(2));
                require(storage != spv::StorageClass::UniformConstant &&
                            (storage != spv::StorageClass::Uniform || !blocks.contains(word(3))),
                        "the shader uses an image or a uniform block; only storage buffers can be bound");
                break;
            }
            default: break;
        }
    }

    void note_decoration(uint32_t id, spv::Decoration decoration, uint32_t value) {
        switch (decoration) {
            case spv::Decoration::SpecId: specialization_ids[id] = value; break;
            case spv::Decoration::Block: blocks.insert(id); break;
            case spv::Decoration::DescriptorSet: require(value == 0, "the shader uses set ", value, ", not 0"); break;
            case spv::Decoration::Binding:
                require(value < max_pipeline_bindings, "the shader uses binding ", value, ", past the last, which is ",
                        max_pipeline_bindings - 1);
                bindings = std::max(bindings, static_cast<int>(value) + 1);
                break;
            case spv::Decoration::BuiltIn:
                if (static_cast<spv::BuiltIn>(value) == spv::BuiltIn::WorkgroupSize) size_builtin = id;
                break;
            default: break;
        }
    }

    int bindings = 0;
    Instruction size_mode;
    /// The three constants that hold the size, if it is not written into `size_mode`.
    Instruction size_ids;
    uint32_t size_builtin = 0;
    std::map<uint32_t, uint32_t> constants, specialization_ids;
    std::set<uint32_t> blocks;
};

}  // namespace

AppShader prepare_app_shader(Spirv module, std::span<const uint32_t> specializations, const WorkgroupSize& size) {
    Survey survey(module);
    std::map<uint32_t, uint32_t> values;
    for (uint32_t axis = 0; axis < size.size(); axis++) values[first_size_constant + axis] = size[axis];
    for (uint32_t id = 0; id < specializations.size(); id++) values[id] = specializations[id];

    const auto value_of = [&](uint32_t id) {
        const auto special = survey.specialization_ids.find(id);
        const bool is_set = special != survey.specialization_ids.end() && values.contains(special->second);
        return is_set ? values[special->second] : survey.constants[id];
    };
    AppShader shader;
    if (survey.size_ids.empty()) {
        std::ranges::copy(survey.size_mode.last(3), shader.workgroup_size.begin());
    } else {
        std::ranges::transform(survey.size_ids, shader.workgroup_size.begin(), value_of);
    }
    // This is what compilers write for a shader that declares no size.
    if (shader.workgroup_size == WorkgroupSize{1, 1, 1} && survey.size_builtin == 0) {
        survey.size_mode[0] = 6 << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpExecutionMode);
        survey.size_mode[2] = static_cast<uint32_t>(spv::ExecutionMode::LocalSize);
        std::ranges::copy(size, survey.size_mode.last(3).begin());
        shader.workgroup_size = size;
    }

    shader.variant = {.file = "an app's shader", .bindings = survey.bindings, .spirv = std::move(module)};
    for (const auto& [id, value] : values) shader.variant.specializations.push_back({id, value});
    return shader;
}

}  // namespace tessera
