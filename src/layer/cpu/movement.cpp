#include <algorithm>
#include <optional>

#include "layer/cpu/operations.h"

namespace tessera::cpu {
namespace {

/// The strides that show `x` with a new shape, if the axes that the new shape merges are neighbours in memory.
std::optional<Dims> reshaped_strides(const Tensor& x, const Dims& shape) {
    Dims strides = shape;
    int source = x.shape.size();
    int64_t available = 1;
    int64_t stride = 1;
    for (int axis = shape.size() - 1; axis >= 0; axis--) {
        while (available % shape[axis] != 0) {
            if (x.shape[--source] == 1) continue;
            if (available == 1) stride = x.strides[source];
            if (x.strides[source] != stride * available) return std::nullopt;
            available *= x.shape[source];
        }
        strides[axis] = stride;
        stride *= shape[axis];
        available /= shape[axis];
    }
    return strides;
}

/// A layout for `shape` that keeps the innermost axis of `x` innermost, where the reshape merges that axis whole.
/// A channel shuffle then stays channels-last.
std::optional<Dims> order_keeping_innermost(const Tensor& x, const Dims& shape) {
    const auto innermost = static_cast<int>(memory_order(x).back());
    const int64_t before = volume(x.shape, 0, innermost);
    for (int axis = 0; axis < shape.size(); axis++) {
        if (volume(shape, 0, axis + 1) <= before) continue;
        Dims order;
        for (int other = 0; other < shape.size(); other++) {
            if (other != axis) order.push_back(other);
        }
        order.push_back(axis);
        return order;
    }
    return std::nullopt;
}

}  // namespace

Tensor reshape(const Tensor& x, const Dims& shape, const Context& context) {
    if (const std::optional<Dims> strides = reshaped_strides(x, shape)) return {x.data, shape, *strides};
    if (const std::optional<Dims> order = order_keeping_innermost(x, shape)) {
        Tensor result = context.allocate(shape, *order);
        if (const std::optional<Dims> strides = reshaped_strides(result, x.shape)) {
            context.copy(x, {result.data, x.shape, *strides});
            return result;
        }
    }
    return context.dense(x).reshaped(shape);
}

Tensor compute(const op::Concat& concat, const Call& call) {
    const Tensor& largest = *std::ranges::max_element(call.inputs, {}, &Tensor::size);
    Tensor result = call.context.allocate(call.shape, memory_order(largest));
    int64_t start = 0;
    for (const Tensor& piece : call.inputs) {
        call.context.copy(piece, result.sliced(concat.axis, start, piece.shape[concat.axis]));
        start += piece.shape[concat.axis];
    }
    return result;
}

Tensor compute(const op::Pad& pad, const Call& call) {
    const Tensor& x = call.inputs[0];
    Tensor result = call.context.allocate(call.shape, memory_order(x));
    // `result`, cut down to the input's region on the axes from `first` on.
    const auto inside_from = [&](int first) {
        Tensor region = result;
        for (int axis = first; axis < x.shape.size(); axis++)
            region = region.sliced(axis, pad.before[axis], x.shape[axis]);
        return region;
    };
    call.context.copy(x, inside_from(0));

    float value = pad.value;
    const Tensor constant{{x.data, &value}, call.shape, Dims::filled(x.shape.size(), 0)};
    for (int axis = 0; axis < x.shape.size(); axis++) {
        const Tensor region = inside_from(axis + 1);
        const auto fill = [&](int64_t start, int64_t count, int64_t edge) {
            if (count == 0) return;
            const Tensor border = region.sliced(axis, start, count);
            Tensor source{constant.data, border.shape, constant.strides};
            if (pad.kind == op::Pad::Kind::Replicate) source = region.sliced(axis, edge, count, 0);
            if (pad.kind == op::Pad::Kind::Reflect) source = region.sliced(axis, 2 * edge - start, count, -1);
            call.context.copy(source, border);
        };
        const int64_t end = pad.before[axis] + x.shape[axis];
        fill(0, pad.before[axis], pad.before[axis]);
        fill(end, call.shape[axis] - end, end - 1);
    }
    return result;
}

}  // namespace tessera::cpu
