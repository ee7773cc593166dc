#include "layer/vulkan/winograd.h"

#include <algorithm>
#include <array>

#include "layer/vulkan/matmul.h"
#include "layer/vulkan/window.h"

namespace tessera {
namespace {

/// A three-tap filter's values at the points that winograd.comp uses, with the interpolation's divisors.
template <int Patch>
std::array<float, Patch + 2> transform_taps(float a, float b, float c) {
    if constexpr (Patch == 2) {
        return {a, (a + b + c) / 2, (a - b + c) / 2, c};
    } else {
        return {a / 4, -(a + b + c) / 6, -(a - b + c) / 6, (a + 2 * b + 4 * c) / 24, (a - 2 * b + 4 * c) / 24, c};
    }
}

/// [out, in, 3, 3] to [place, out, in].
template <int Patch>
Tensor transform_weights(const Tensor& weights, const PackedConstant::Transform& /*transform*/) {
    constexpr int kSide = Patch + 2;
    const Tensor dense = weights.dense();
    const int64_t filters = weights.shape[0] * weights.shape[1];
    Tensor result = Tensor::allocate({int64_t{kSide} * kSide, weights.shape[0], weights.shape[1]});
    for (int64_t filter = 0; filter < filters; filter++) {
        const float* taps = dense.data.get() + 9 * filter;
        const auto top = transform_taps<Patch>(taps[0], taps[1], taps[2]);
        const auto middle = transform_taps<Patch>(taps[3], taps[4], taps[5]);
        const auto bottom = transform_taps<Patch>(taps[6], taps[7], taps[8]);
        for (int x = 0; x < kSide; x++) {
            const auto column = transform_taps<Patch>(top[x], middle[x], bottom[x]);
            for (int y = 0; y < kSide; y++) result.data.get()[(y * kSide + x) * filters + filter] = column[y];
        }
    }
    return result;
}

struct PatchGrid {
    int size;
    Dims grid;
    int64_t count;
    int64_t places;

    PatchGrid(int patch, const Dims& output)
        : size(patch),
          grid{ceil_div(output[2], patch), ceil_div(output[3], patch)},
          count(output[0] * volume(grid)),
          places(int64_t{patch + 2} * (patch + 2)) {}
};

double estimate(const PatchGrid& patches, const Lowering& lowering, int64_t outputs, int64_t inputs) {
    const MatmulProblem problem = matmul_problem(lowering, patches.count, outputs, inputs, patches.places);
    const auto transform = [&](int64_t channels) {
        const auto bytes =
            static_cast<double>(patches.places * patches.count * channels * bytes_of(lowering.scratch_type()));
        return estimate_copy_cycles(2 * bytes, lowering.device());
    };
    return transform(inputs) + lowering.options().tiles->choose(problem).cycles + transform(outputs);
}

/// 0 if the direct product is the better way.
int choose_patch(const Lowering& lowering, int64_t outputs, int64_t inputs) {
    if (lowering.options().forced_winograd != 0) return lowering.options().forced_winograd;
    constexpr int64_t kFewestChannels = 32;
    if (std::min(outputs, inputs) < kFewestChannels) return 0;
    const Dims& shape = lowering.node().shape;
    MatmulProblem direct =
        matmul_problem(lowering, shape[0] * shape[2] * shape[3], outputs, 9 * channel_pitch(inputs), 1);
    direct.windowed = direct.packable = true;
    const Tiling tiling = lowering.options().tiles->choose(direct);
    // Matrix units multiply faster than the transforms can feed them.
    if (uses_matrix_units(tiling.tile.loop)) return 0;

    // It takes more memory, so it has to win clearly.
    double best_cycles = 0.8 * tiling.cycles;
    int best = 0;
    for (const int patch : {2, 4}) {
        // F(4, 3) magnifies rounding about ten times, which fp16 cannot afford.
        if (patch == 4 && lowering.operand_type() == NumberType::F16) continue;
        const PatchGrid patches(patch, shape);
        const int64_t scratch_bytes = patches.places * patches.count * std::max(outputs, inputs) * 4;
        const double cycles = estimate(patches, lowering, outputs, inputs);
        if (cycles < best_cycles && scratch_bytes <= std::min<int64_t>(lowering.device().max_binding_bytes, 1 << 28)) {
            best = patch;
            best_cycles = cycles;
        }
    }
    return best;
}

DispatchBuilder begin_transform(const Lowering& lowering, const op::Convolution& convolution, const PatchGrid& patches,
                                bool to_places) {
    DispatchBuilder kernel = lowering.begin("winograd.comp", lowering.plain_threads());
    kernel.constant("TO_PLACES", int{to_places});
    kernel.constant("PATCH", patches.size);
    kernel.argument("PATCHES", patches.count);
    bind_window(kernel, convolution.windows, spatial_extents(lowering.source(0).tensor.shape), patches.grid,
                spatial_extents(lowering.node().shape));
    return kernel;
}

}  // namespace

bool try_winograd(const op::Convolution& convolution, Lowering& lowering) {
    const Tensor* weights = lowering.source(1).constant;
    if (!lowering.node().origin.features.winograd || !weights || convolution.groups != 1 || !is_plain_3x3(convolution))
        return false;
    const int64_t outputs = weights->shape[0];
    const int64_t inputs = weights->shape[1];
    const int patch = choose_patch(lowering, outputs, inputs);
    if (patch == 0) return false;

    const PatchGrid patches(patch, lowering.node().shape);
    const Dims order{0, 1, 2};
    const Dims rows{0, 1};
    Product product;
    product.x = lowering.scratch({patches.places, patches.count, inputs}, order, lowering.scratch_type());
    DispatchBuilder forward = begin_transform(lowering, convolution, patches, true);
    bind_image(forward, lowering.read(0));
    lowering.bind_result(forward, &product.x, rows, {2});
    lowering.add_items(forward, patches.count, inputs, true, &product.x);

    const Dims weight_shape{patches.places, outputs, inputs};
    TensorRef sums = lowering.scratch({patches.places, patches.count, outputs}, order, lowering.scratch_type());
    product.w = lowering.constant(*weights, weight_shape, padded_strides(weight_shape, order), lowering.operand_type(),
                                  {patch == 2 ? transform_weights<2> : transform_weights<4>});
    product.scratch = &sums;
    product.m = patches.count;
    product.n = outputs;
    product.channels = inputs;
    product.batch = patches.places;
    product.weights_fixed = true;
    product.x_rows = product.w_rows = product.y_rows = rows;
    product.x_cols = product.w_cols = product.y_cols = {2};
    add_product(lowering, product);

    DispatchBuilder backward = begin_transform(lowering, convolution, patches, false);
    backward.tensor("x", sums, DispatchBuilder::Access::Read, {{"row", rows}, {"col", {2}}});
    lowering.bind_result(backward, nullptr, pixel_axes(4), {1});
    lowering.add_items(backward, patches.count, outputs, true);
    return true;
}

}  // namespace tessera
