#include "layer/vulkan/kernels.h"
#include "layer/vulkan/window.h"

namespace tessera {

void lower(const op::Sample& operation, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    const int axes = operation.axes.size();
    TensorRef x;
    // A constant may be an embedding table, which is as large as any weights, and is stored like them.
    if (const Tensor* table = lowering.source(0).constant) {
        const Tensor distinct = table->strides[0] == 0 ? table->sliced(0, 0, 1) : *table;
        const Dims strides = padded_strides(distinct.shape, channels_last(axes + 2));
        x = lowering.constant(distinct, distinct.shape, strides, lowering.operand_type()).broadcast(table->shape);
    } else {
        x = lowering.read(0);
    }

    DispatchBuilder kernel = lowering.begin("sample.comp", lowering.plain_threads());
    bind_image(kernel, x);
    kernel.tensor("points", lowering.read(1), DispatchBuilder::Access::Read, {{"row", {0, 1}}, {"col", {2}}});
    lowering.bind_result(kernel, nullptr, {0, 2}, {1});
    kernel.constant("AXES", axes);
    kernel.constant("TAPS", tap_count(operation.kind));
    kernel.constant("BORDER", static_cast<int>(operation.border));
    kernel.constant("COMBINE", static_cast<int>(operation.combine));
    kernel.constant("MAX_COUNT", op::Sample::kMaxCount);
    kernel.divisor("POINTS", shape[2]);
    for (int i = 0; i < 3; i++) {
        const int axis = axes - 1 - i;
        const std::string_view letter = std::string_view("XYZ").substr(i, 1);
        kernel.argument(text("INPUT_", letter), axis < 0 ? 1 : x.shape[2 + axis], axis < 0);
        kernel.argument(text("SCALE_", letter), axis < 0 ? 0 : operation.axes[axis].scale);
        kernel.argument(text("SHIFT_", letter), axis < 0 ? 0 : operation.axes[axis].shift);
    }
    lowering.add_items(kernel, shape[0] * shape[2], shape[1], true);
}

}  // namespace tessera
