#include <gtest/gtest.h>

#include <set>

#include "core/parallel.h"
#include "core/sample.h"
#include "graph/builder.h"
#include "kernel/known_devices.h"
#include "layer/vulkan/kernels.h"
#include "support/device.h"

namespace tessera::test {
namespace {

/// With a window of 1, its operands are aligned fp16 rows.
Graph convolution_graph(int window) {
    Builder builder;
    const Value x = builder.resize(builder.input({1, 1024, 16, 16}), {}, 16, 16);
    const Value y = builder.convolution(x, builder.constant(random_tensor({32, 1024, window, window}, 0)),
                                        {{{window}, {window}}}, {16, 16});
    return builder.finish(std::array{y});
}

/// Returns its preamble.
std::string expect_first_shader_valid(const Graph& graph, Loop loop) {
    const TileChooser chooser(h100(), loop);
    const Dispatch dispatch = make_plan(graph, chooser.device(), kVulkanKernels, {&chooser}).steps.at(0).dispatch;
    constexpr SpirvTarget kTarget = SpirvTarget::Vulkan13;
    EXPECT_EQ(spirv_errors(compile_shader({std::string(dispatch.file), dispatch.preamble}, kTarget), kTarget), "")
        << dispatch.preamble;
    return dispatch.preamble;
}

/// Tiles that two devices share are compiled once.
TEST(MatmulShaders, CompileAndValidateForEveryTileOfKnownDevices) {
    const Graph dense = convolution_graph(1), windowed = convolution_graph(3);
    std::set<std::pair<std::string, SpirvTarget>> preambles;
    for (const auto& [name, device] : known_devices()) {
        const TileChooser chooser(device);
        for (int loop = 0; loop < std::ssize(kLoopNames); loop++) {
            const std::vector<Tile> tiles = tiles_for(static_cast<Loop>(loop), device, false);
            for (size_t i = 0; i < tiles.size(); i++) {
                Tile tile = tiles[i];
                tile.splits = uses_addresses(device) && i % 2 == 1 ? 2 : 1;
                const Plan plan = make_plan(tile.is_halo() ? windowed : dense, device, kVulkanKernels,
                                            {&chooser, [&](const MatmulProblem&) { return Tiling{tile}; }});
                const auto step =
                    std::ranges::find(plan.steps, "matmul.comp", [](const Step& s) { return s.dispatch.file; });
                preambles.emplace(step->dispatch.preamble,
                                  uses_addresses(device) ? SpirvTarget::Vulkan13 : SpirvTarget::Vulkan11);
            }
        }
    }
    const std::vector all(preambles.begin(), preambles.end());
    run_in_parallel(all.size(), [&](size_t i) {
        const auto& [preamble, target] = all[i];
        EXPECT_EQ(spirv_errors(compile_shader({"matmul.comp", preamble}, target), target), "") << preamble;
    });
}

TEST(MatmulShaders, CompileAndValidateWithWeightBlocksOnEveryKindOfMatrices) {
    for (const int bits : {4, 6, 8}) {
        Builder builder;
        const op::MatMul operation{
            std::make_shared<op::WeightBlocks>(op::WeightBlocks{bits, 32, {}, random_tensor({64, 4}, 0)})};
        const Value y =
            builder.matmul(builder.input({50, 128}), builder.constant(random_tensor({128, 64}, 0)), operation);
        const Graph graph = builder.finish(std::array{y});
        for (const Loop loop : {Loop::Fragments, Loop::Coopmat2, Loop::Nv}) expect_first_shader_valid(graph, loop);
    }
}

TEST(MatmulShaders, CompileAndValidateForInt8Matrices) {
    Builder builder;
    builder.set_origin({.has_int8_operands = true});
    const Value y = builder.matmul(builder.input({50, 128}), builder.constant(random_tensor({128, 64}, 0)));
    const Graph graph = builder.finish(std::array{y});
    for (const Loop loop : {Loop::Fragments, Loop::Khr}) {
        EXPECT_NE(expect_first_shader_valid(graph, loop).find("#define INTEGERS"), std::string::npos);
    }
}

TEST(AttentionShader, CompilesAndValidatesForBothSpellingsOfSubgroupMatrices) {
    Builder builder;
    const Value x = builder.input({1, 4, 50, 64});
    const Graph graph = builder.finish(std::array{builder.attention(x, x, x, {}, 1)});
    for (const Loop loop : {Loop::Khr, Loop::Nv}) expect_first_shader_valid(graph, loop);
}

}  // namespace
}  // namespace tessera::test
