#include "layer/vulkan/kernels.h"
#include "layer/vulkan/window.h"

namespace tessera {

void lower(const op::Resize& operation, Lowering& lowering) {
    const TensorRef x = lowering.read(0);
    const Dims& shape = lowering.node().shape;

    DispatchBuilder kernel = lowering.begin("resize.comp", lowering.plain_threads());
    bind_image(kernel, x);
    lowering.bind_result(kernel, nullptr, pixel_axes(4), {1});
    kernel.constant("TAPS", op::tap_count(operation.kind));
    kernel.argument("INPUT_Y", x.shape[2]);
    kernel.argument("INPUT_X", x.shape[3]);
    kernel.divisor("OUTPUT_Y", shape[2]);
    kernel.divisor("OUTPUT_X", shape[3]);
    kernel.argument("SCALE_Y", operation.y.scale);
    kernel.argument("SHIFT_Y", operation.y.shift);
    kernel.argument("SCALE_X", operation.x.scale);
    kernel.argument("SHIFT_X", operation.x.shift);
    const int64_t pixels = shape[0] * shape[2] * shape[3];
    lowering.add_items(kernel, pixels, shape[1], true, nullptr, lowering.quads_each(pixels, shape[1]));
}

void lower(const op::Pad& operation, Lowering& lowering) {
    constexpr int kRowAxes = 4;
    const TensorRef x = lowering.read(0);
    const Dims& shape = lowering.node().shape;
    require(shape.size() <= kRowAxes + 1, "cannot pad a tensor of more than ", kRowAxes + 1, " axes");
    Dims rows = lowering.output().layout.axis_order(shape.size());
    const int col = static_cast<int>(rows.back());
    rows.pop_back();

    DispatchBuilder kernel = lowering.begin("pad.comp", lowering.plain_threads());
    lowering.bind_result(kernel, nullptr, rows, {col});
    Dims axes[kRowAxes];
    for (int slot = 0; slot < kRowAxes; slot++) {
        const int position = slot - (kRowAxes - rows.size());
        const bool absent = position < 0;
        const int axis = absent ? 0 : static_cast<int>(rows[position]);
        if (!absent) axes[slot] = {axis};
        const std::string_view letter = std::string_view("ABCD").substr(slot, 1);
        kernel.argument(text("BEFORE_", letter), absent ? 0 : operation.before[axis],
                        absent || operation.before[axis] == 0);
        kernel.argument(text("INPUT_", letter), absent ? 1 : x.shape[axis], absent);
        if (slot > 0) kernel.divisor(text("OUTPUT_", letter), absent ? 1 : shape[axis], absent);
    }
    kernel.tensor("x", x, DispatchBuilder::Access::Read,
                  {{"a", axes[0]}, {"b", axes[1]}, {"c", axes[2]}, {"d", axes[3]}, {"col", {col}}});
    if (shape[col] != x.shape[col]) {
        kernel.argument("BEFORE_COL", operation.before[col]);
        kernel.argument("INPUT_COL", x.shape[col]);
    }
    kernel.constant("REFLECT", int{operation.kind == op::Pad::Kind::Reflect});
    kernel.constant("REPLICATE", int{operation.kind == op::Pad::Kind::Replicate});
    kernel.argument("VALUE", operation.value);
    lowering.add_items(kernel, volume(shape) / shape[col], shape[col], false);
}

}  // namespace tessera
