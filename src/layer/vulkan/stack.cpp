#include "layer/vulkan/stack.h"

namespace tessera {

StackedRows stacked_rows(const op::Stack& stack, size_t part) {
    if (stack.interleaved) return {2 * static_cast<int64_t>(part), 2, 4};
    int64_t first = 0;
    for (size_t i = 0; i < part; i++) first += stack.parts[i].values.shape[0];
    return {first, 1, 1};
}

Dims stacked_shape(const Tensor& first, const op::Stack& stack) {
    Dims shape = first.shape;
    for (size_t i = 1; i < stack.parts.size(); i++) shape[0] += stack.parts[i].values.shape[0];
    return shape;
}

Tensor stacked_values(const Tensor& first, const PackedConstant::Transform& transform) {
    const op::Stack& stack = transform.stack;
    if (stack.parts.size() < 2) return first;
    const Tensor whole = Tensor::allocate(stacked_shape(first, stack));
    for (size_t i = 0; i < stack.parts.size(); i++) {
        const Tensor& values = stack.parts[i].values;
        const StackedRows rows = stacked_rows(stack, i);
        const int64_t runs = values.shape[0] / rows.run;
        for (int64_t row = 0; row < rows.run; row++)
            copy(values.sliced(0, row, runs, rows.run), whole.sliced(0, rows(row), runs, rows.stride));
    }
    return whole;
}

int packed_bits(const op::Stack& stack) {
    return stack.parts.empty() || !stack.parts[0].packed.blocks ? 0 : stack.parts[0].packed.blocks->bits;
}

}  // namespace tessera
