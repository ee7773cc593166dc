#include "gpu/compiler.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "gpu/embedded_shaders.h"

namespace tessera {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

const ShaderFile* find_embedded(std::string_view name) {
    const auto files = embedded_shaders();
    const auto found = std::ranges::find(files, name, &ShaderFile::name);
    return found == files.end() ? nullptr : &*found;
}

class EmbeddedIncluder final : public glslang::TShader::Includer {
public:
    IncludeResult* includeLocal(const char* name, const char* /*includer*/, size_t /*depth*/) override {
        const ShaderFile* file = find_embedded(name);
        return file ? new IncludeResult(name, file->source.data(), file->source.size(), nullptr) : nullptr;
    }
    void releaseInclude(IncludeResult* result) override { delete result; }
};

/// Keeps the file's line numbers, so that the compiler's messages point into it.
std::string with_preamble(std::string_view name, std::string_view source, std::string_view preamble) {
    if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
    const auto starts_line = [&](size_t at) {
        const size_t before = source.substr(0, at).find_last_not_of(" \t");
        return before == std::string_view::npos || source[before] == '\n';
    };
    size_t version = source.find("#version");
    while (version != std::string_view::npos && !starts_line(version)) version = source.find("#version", version + 1);
    const size_t line_end = source.find('\n', version + 1);
    require(version != std::string_view::npos && line_end != std::string_view::npos, name, " has no #version line");
    const std::string_view head = source.substr(0, line_end + 1);
    return text(head, "#extension GL_GOOGLE_include_directive : enable\n#line 1 \"preamble\"\n", preamble, "\n#line ",
                std::ranges::count(head, '\n') + 1, " \"", name, "\"\n", source.substr(head.size()));
}

void set_target(glslang::TShader& shader, SpirvTarget target) {
    using namespace glslang;
    constexpr std::array clients{EShTargetVulkan_1_1, EShTargetVulkan_1_2, EShTargetVulkan_1_3};
    constexpr std::array languages{EShTargetSpv_1_3, EShTargetSpv_1_5, EShTargetSpv_1_6};
    shader.setEnvInput(EShSourceGlsl, EShLangCompute, EShClientVulkan, 100);
    shader.setEnvClient(EShClientVulkan, clients.at(static_cast<size_t>(target)));
    shader.setEnvTarget(EShTargetSpv, languages.at(static_cast<size_t>(target)));
}

}  // namespace

Spirv compile_glsl(std::string_view name, std::string_view source, std::string_view preamble, SpirvTarget target) {
    // Never finalised: another thread, or a static's destructor, may compile while the process exits.
    static const bool started = glslang::InitializeProcess();
    require(started, "the shader compiler did not start");

    const std::string whole = with_preamble(name, source, preamble);
    const char* const characters = whole.c_str();
    glslang::TShader shader(EShLangCompute);
    shader.setStrings(&characters, 1);
    set_target(shader, target);

    constexpr auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
    EmbeddedIncluder includer;
    if (!shader.parse(GetDefaultResources(), 450, false, rules, includer))
        fail(name, " does not compile:\n", shader.getInfoLog());
    glslang::TProgram program;
    program.addShader(&shader);
    if (!program.link(rules)) fail(name, " does not link:\n", program.getInfoLog());

    Spirv spirv;
    glslang::SpvOptions options;
    options.disableOptimizer = true;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv, &options);
    return spirv;
}

Spirv compile_shader(const ShaderVariant& variant, SpirvTarget target) {
    if (!variant.source.empty()) return compile_glsl(variant.file, variant.source, variant.preamble, target);
    const ShaderFile* file = find_embedded(variant.file);
    require(file != nullptr, "there is no shader ", variant.file);
    try {
        return compile_glsl(file->name, file->source, variant.preamble, target);
    } catch (const Error& error) {
        fail(error.what(), "Its preamble:\n", variant.preamble);
    }
}

const Digest& compiler_digest() {
    static const Digest digest = [] {
        const glslang::Version version = glslang::GetVersion();
        Digest all = digest_of({text(version.major, ".", version.minor, ".", version.patch, version.flavor)});
        for (const ShaderFile& file : embedded_shaders()) all = digest_of({as_chars(all), file.name, file.source});
        return all;
    }();
    return digest;
}

Spirv compile_cached(const ShaderVariant& variant, SpirvTarget target, Cache& cache) {
    const Digest key = digest_of({"SPIR-V", as_chars(compiler_digest()), text(static_cast<int>(target)), variant.file,
                                  variant.preamble, variant.source});
    if (const std::optional<std::string> bytes = cache.load(key)) {
        Spirv spirv(bytes->size() / sizeof(uint32_t));
        std::memcpy(spirv.data(), bytes->data(), as_chars(spirv).size());
        return spirv;
    }
    Spirv spirv = compile_shader(variant, target);
    cache.store(key, as_chars(spirv));
    return spirv;
}

}  // namespace tessera
