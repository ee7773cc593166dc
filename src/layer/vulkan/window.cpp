#include "layer/vulkan/window.h"

#include "layer/vulkan/kernels.h"

namespace tessera {

Dims spatial_extents(const Dims& shape) { return {shape.begin() + 2, shape.end()}; }

Dims pixel_axes(int rank) {
    Dims axes = channels_last(rank);
    axes.pop_back();
    return axes;
}

void bind_window(DispatchBuilder& kernel, const op::Windows& windows, const Dims& input, const Dims& grid,
                 const Dims& output) {
    kernel.constant("WINDOW", spatial_vector(windows, 1, [&](int i) { return windows[i].size; }));
    kernel.constant("STRIDE", spatial_vector(windows, 1, [&](int i) { return windows[i].stride; }));
    kernel.constant("DILATION", spatial_vector(windows, 1, [&](int i) { return windows[i].dilation; }));
    kernel.constant("PAD", spatial_vector(windows, 0, [&](int i) { return windows[i].pad_before; }));

    static constexpr std::string_view kNames[3][3] = {
        {"INPUT_X", "GRID_X", "OUTPUT_X"}, {"INPUT_Y", "GRID_Y", "OUTPUT_Y"}, {"INPUT_Z", "GRID_Z", "OUTPUT_Z"}};
    for (int i = 0; i < 3; i++) {
        const int axis = input.size() - 1 - i;
        const bool absent = axis < 0;
        kernel.argument(kNames[i][0], absent ? 1 : input[axis], absent);
        kernel.divisor(kNames[i][1], absent ? 1 : grid[axis], absent);
        kernel.argument(kNames[i][2], absent || output.empty() ? 1 : output[axis], absent || output.empty());
    }
}

void bind_image(DispatchBuilder& kernel, const TensorRef& image, int64_t col_granule) {
    const auto spatial = [&](int from_end) {
        const int axis = image.shape.size() - from_end;
        return axis >= 2 ? Dims{axis} : Dims{};
    };
    kernel.tensor("x", image, DispatchBuilder::Access::Read,
                  {{"item", {0}}, {"z", spatial(3)}, {"y", spatial(2)}, {"x", spatial(1)}, {"col", {1}}}, col_granule);
}

void lower(const op::Pool& operation, Lowering& lowering) {
    const TensorRef x = lowering.read(0);
    const Dims& shape = lowering.node().shape;
    const Dims input = spatial_extents(x.shape);
    const Dims output = spatial_extents(shape);
    const bool average = operation.kind == op::Pool::Kind::Average;

    DispatchBuilder kernel = lowering.begin("pool.comp", lowering.plain_threads());
    bind_image(kernel, x);
    lowering.bind_result(kernel, nullptr, pixel_axes(shape.size()), {1});
    bind_window(kernel, operation.adaptive ? op::Windows{} : operation.windows, input, output,
                operation.adaptive ? output : Dims{});
    kernel.constant("AVERAGE", int{average});
    if (operation.adaptive) {
        for (int i = 0; i < input.size(); i++) {
            require(input[i] * (output[i] + 1) <= kMaxElements, "cannot pool ", input[i], " elements into ", output[i]);
        }
        kernel.constant("ADAPTIVE", 1);
    } else {
        int64_t taps = 1;
        for (const op::Window& window : operation.windows) taps *= window.size;
        kernel.constant("UNROLLED", int{taps <= (lowering.device().software ? 9 : 49)});
    }
    if (average && !operation.adaptive) {
        const auto& counted = operation.counted;
        kernel.constant("COUNTED_BEGIN", spatial_vector(counted, 0, [&](int i) { return counted[i].begin; }));
        kernel.constant("COUNTED_PAST_END",
                        spatial_vector(counted, 0, [&](int i) { return counted[i].end - input[i]; }));
    }
    lowering.add_items(kernel, shape[0] * volume(output), shape[1], true);
}

}  // namespace tessera
