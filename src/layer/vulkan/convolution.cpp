#include <algorithm>

#include "layer/vulkan/kernels.h"
#include "layer/vulkan/matmul.h"
#include "layer/vulkan/window.h"
#include "layer/vulkan/winograd.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

void add_depthwise(const op::Convolution& convolution, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    const int rank = shape.size();
    const TensorRef x = lowering.read(0);
    Dims weight_order = axis_range(1, rank);
    weight_order.push_back(0);
    const TensorRef w = lowering.read(1, weight_order);
    const int64_t taps = volume(w.shape, 2, rank);
    const Dims output = spatial_extents(shape);

    // Neighbouring outputs share loads, which pays once there are invocations enough to fill the device anyway.
    const Capabilities& device = lowering.device();
    const op::Window& along_x = convolution.windows.back();
    const int64_t quads_per_unit = volume(shape) / 4 / device.compute_units;
    const bool overlapping =
        !convolution.transposed && along_x.dilation == 1 && along_x.stride < along_x.size && along_x.size <= 9;
    const int pixels = !overlapping || device.software || quads_per_unit < 384 ? 1 : quads_per_unit < 1024 ? 2 : 4;
    Dims grid = output;
    grid.back() = ceil_div(grid.back(), pixels);

    DispatchBuilder kernel = lowering.begin("depthwise.comp", lowering.plain_threads());
    bind_image(kernel, x);
    kernel.tensor("w", w, lowering.source(1).constant ? Access::ReadConstant : Access::Read,
                  {{"tap", axis_range(2, rank)}, {"col", {0}}});
    lowering.bind_result(kernel, nullptr, pixel_axes(rank), {1});
    bind_window(kernel, convolution.windows, spatial_extents(x.shape), grid, output);
    kernel.constant("PIXELS", pixels);
    kernel.constant("TRANSPOSED", int{convolution.transposed});
    kernel.constant("UNROLLED", int{taps <= (device.software ? 9 : 25)});
    kernel.constant("UNROLLED_LINES", int{!device.software && along_x.size <= 15});
    lowering.add_items(kernel, shape[0] * volume(grid), shape[1], true).flops =
        2.0 * static_cast<double>(volume(shape) * taps);
}

void add_implicit_product(const op::Convolution& convolution, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    const Tensor* weights = lowering.source(1).constant;
    Product product;
    product.x = lowering.read(0);
    if (weights) {
        product.weights = *weights;
    } else {
        product.w = lowering.read(1);
    }
    product.weights_fixed = weights != nullptr;
    product.batch = convolution.groups;
    product.n = shape[1] / convolution.groups;
    product.channels = lowering.source(1).tensor.shape[1];
    product.m = shape[0];
    for (int i = 0; i < convolution.windows.size(); i++) {
        const int phases = convolution.transposed ? convolution.windows[i].stride : 1;
        product.m *= ceil_div(shape[2 + i], phases);
        product.batch *= phases;
    }
    product.grouped = convolution.groups > 1;
    product.x_rows = product.y_rows = pixel_axes(shape.size());
    product.x_cols = product.y_cols = product.w_cols = {1};
    product.w_rows = {0};

    const bool pointwise = std::ranges::all_of(convolution.windows, [](const op::Window& window) {
        return window.size == 1 && window.stride == 1 && window.pad_before == 0;
    });
    if (!pointwise || spatial_extents(shape) != spatial_extents(product.x.shape)) product.convolution = &convolution;
    add_product(lowering, product);
}

}  // namespace

void lower(const op::Convolution& operation, Lowering& lowering) {
    const int64_t inputs = lowering.source(0).tensor.shape[1];
    if (operation.groups > 1 && operation.groups == inputs && inputs == lowering.node().shape[1]) {
        add_depthwise(operation, lowering);
    } else if (!try_winograd(operation, lowering)) {
        add_implicit_product(operation, lowering);
    }
}

}  // namespace tessera
