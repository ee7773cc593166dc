#include "layer/vulkan/window_stage.h"

#include "layer/vulkan/window.h"

namespace tessera {
namespace {

constexpr int kMostTaps = 49;

/// The windows of a node that can be a stage, or none.
op::Windows windows_of(const Lowering& reader) {
    const Node& node = reader.node();
    const Dims& image = reader.source(0).tensor.shape;
    if (const auto* convolution = node.as<op::Convolution>()) {
        const bool depthwise = convolution->groups == image[1] && node.shape[1] == image[1];
        return depthwise && !convolution->transposed && reader.source(1).constant ? convolution->windows
                                                                                  : op::Windows{};
    }
    if (const auto* reduce = node.as<op::Reduce>()) {
        if (reduce->kind != op::Reduce::Kind::Mean || reduce->axes != 0b1100) return {};
        return {{static_cast<int>(image[2])}, {static_cast<int>(image[3])}};
    }
    const auto* pool = node.as<op::Pool>();
    if (!pool || pool->adaptive) return {};
    for (int i = 0; i < 2 && pool->kind == op::Pool::Kind::Average; i++) {
        const op::Window& window = pool->windows[i];
        const int64_t end = (node.shape[2 + i] - 1) * window.stride - window.pad_before + window.size;
        if (pool->counted[i].begin > -window.pad_before || pool->counted[i].end < end) return {};
    }
    return pool->windows;
}

}  // namespace

std::optional<WindowStage> window_stage_of(const Lowering& reader) {
    if (reader.link() != 0 || reader.node().inputs.empty() || reader.source(0).tensor.shape.size() != 4)
        return std::nullopt;
    const op::Windows windows = windows_of(reader);
    if (windows.empty() || windows[0].dilation != 1 || windows[1].dilation != 1) return std::nullopt;
    const bool weighted = reader.node().is<op::Convolution>();
    if (weighted && int64_t{windows[0].size} * windows[1].size > kMostTaps) return std::nullopt;
    const auto along = [&](int i) {
        return WindowStage::Axis{reader.source(0).tensor.shape[2 + i], reader.node().shape[2 + i], windows[i].size,
                                 windows[i].stride};
    };
    return WindowStage{along(0), along(1), weighted};
}

void bind_window_stage(DispatchBuilder& kernel, Lowering& reader, const WindowStage& stage) {
    const Node& node = reader.node();
    const op::Windows windows = windows_of(reader);
    const auto* pool = node.as<op::Pool>();
    const bool whole_image = node.is<op::Reduce>();
    const bool unrolled = !whole_image && stage.taps() <= (reader.device().software ? 9 : kMostTaps);
    kernel.constant("THEN_WINDOW", whole_image ? "IMAGE_SIZE" : text("ivec2(", stage.x.size, ", ", stage.y.size, ")"));
    kernel.constant("THEN_PAD", text("ivec2(", windows[1].pad_before, ", ", windows[0].pad_before, ")"));
    kernel.constant("THEN_DEPTHWISE", int{stage.weighted});
    kernel.constant("THEN_MAX", int{pool && pool->kind == op::Pool::Kind::Max});
    kernel.constant("WINDOW_LOOP", unrolled ? "[[unroll]]" : "");
    if (stage.weighted) {
        kernel.tensor("taps", reader.read(1, {1, 2, 3, 0}), DispatchBuilder::Access::ReadConstant,
                      {{"tap", {2, 3}}, {"col", {0}}});
    }
    kernel.argument("RESULT_X", stage.x.output);
    kernel.argument("RESULT_Y", stage.y.output);
}

void bind_patches(DispatchBuilder& kernel, const WindowStage& stage, const Tile& tile) {
    const Patches patches = stage.patches(tile.m, tile.halo_room());
    kernel.constant("THEN_STRIDE", text("ivec2(", stage.x.stride, ", ", stage.y.stride, ")"));
    if (tile.is_halo()) {
        kernel.constant("HALO_PIXELS", tile.halo_room());
        kernel.divisor("HALO_X", stage.x.inputs_for(patches.block_x) + 2);
    }
    kernel.argument("IMAGE_X", stage.x.input);
    kernel.argument("IMAGE_Y", stage.y.input);
    kernel.divisor("PATCH_X", stage.x.inputs_for(patches.block_x));
    kernel.argument("PATCH_Y", stage.y.inputs_for(patches.block_y));
    kernel.divisor("BLOCK_X", patches.block_x);
    kernel.argument("BLOCK_Y", patches.block_y);
    kernel.divisor("BLOCKS_X", ceil_div(stage.x.output, patches.block_x));
    kernel.divisor("BLOCKS_Y", ceil_div(stage.y.output, patches.block_y));
}

}  // namespace tessera
