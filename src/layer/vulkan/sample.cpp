#include "layer/vulkan/kernels.h"
#include "layer/vulkan/reduce.h"
#include "layer/vulkan/window.h"

namespace tessera {
namespace {

/// How many invocations share each lattice, if there are `items` to be made.
int64_t lattice_parts(const op::Sample& operation, int64_t items, const Capabilities& device) {
    // Fewer samples take less time than the step that combines the parts.
    constexpr int64_t kFewestToCut = 128, kFewestInAPart = 8, kBusyThreadsPerUnit = 1024;
    if (operation.expected_samples < kFewestToCut) return 1;
    return std::clamp<int64_t>(kBusyThreadsPerUnit * device.compute_units / items, 1,
                               operation.expected_samples / kFewestInAPart);
}

}  // namespace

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

    const int64_t points = shape[0] * shape[2];
    const int quads_each = lowering.quads_each(points, shape[1], operation.expected_samples);
    const int64_t parts = lattice_parts(operation, points * ceil_div(shape[1], 4 * quads_each), lowering.device());
    std::optional<TensorRef> partial;
    if (parts > 1) partial = lowering.scratch({shape[0], shape[1], shape[2], parts}, {0, 2, 3, 1}, NumberType::F32);
    TensorRef* const scratch = partial ? &*partial : nullptr;

    DispatchBuilder kernel = lowering.begin("sample.comp", lowering.plain_threads());
    bind_image(kernel, x);
    kernel.tensor("points", lowering.read(1), DispatchBuilder::Access::Read, {{"row", {0, 1}}, {"col", {2}}});
    lowering.bind_result(kernel, scratch, partial ? Dims{0, 2, 3} : Dims{0, 2}, {1});
    kernel.divisor("PARTS", parts, parts == 1);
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
    lowering.add_items(kernel, points * parts, shape[1], true, scratch, quads_each);
    if (!partial) return;
    const bool is_max = operation.combine == op::Sample::Combine::Max;
    add_reduce(lowering, *partial, {is_max ? op::Reduce::Kind::Max : op::Reduce::Kind::Sum, 1U << 3});
}

}  // namespace tessera
