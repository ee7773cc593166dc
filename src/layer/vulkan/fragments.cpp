#include "layer/vulkan/fragments.h"

#include "layer/vulkan/stack.h"

namespace tessera {
namespace {

constexpr int kBlock = 32;

/// What the packing depends on besides the weights, in the form that a `PackedConstant` keeps.
struct Recipe {
    /// Groups, K, the channel pitch, and then the phases and the tap step of each axis.
    PackedConstant::Transform::Parameters numbers;

    int64_t groups() const { return numbers[0]; }
    int64_t depth() const { return numbers[1]; }
    int64_t channel_pitch() const { return numbers[2]; }
    int axes() const { return (numbers.size() - 3) / 2; }
    int64_t phases(int axis) const { return numbers[3 + 2 * axis]; }
    int64_t tap_step(int axis) const { return numbers[4 + 2 * axis]; }

    /// Of [group, phase, block of columns, step, the step's elements].
    Dims packed_shape(const Dims& weights) const {
        int64_t all_phases = 1;
        for (int axis = 0; axis < axes(); axis++) all_phases *= phases(axis);
        return {groups(), all_phases, ceil_div(weights[0] / groups(), kBlock), fragment_steps(depth()),
                int64_t{kBlock} * kBlock};
    }
};

/// Where place `k` of a phase lies in a row of the weights, if anywhere.
std::optional<int64_t> locate_depth(const Tensor& weights, const Recipe& recipe, int64_t phase, int64_t k) {
    const int64_t channel = k % recipe.channel_pitch();
    if (k >= recipe.depth() || channel >= weights.shape[1]) return std::nullopt;
    int64_t offset = channel * weights.strides[1];
    int64_t taps_before = k / recipe.channel_pitch();
    for (int axis = recipe.axes() - 1; axis >= 0; axis--) {
        const int64_t size = weights.shape[2 + axis], step = recipe.tap_step(axis);
        const int64_t first = phase % recipe.phases(axis);
        const int64_t tap = first + taps_before % ceil_div(size, step) * step;
        if (first >= step || tap >= size) return std::nullopt;
        offset += tap * weights.strides[2 + axis];
        phase /= recipe.phases(axis);
        taps_before /= ceil_div(size, step);
    }
    return offset;
}

/// A step of a block is [matrix, half of K, lane group g, lane t, word, element]. It gives group g the columns from
/// 4 * g on, and lane t the places from 8 * t on. For integers, the half of K comes after the lane.
template <bool Integers>
void pack_step(const float* first_column, int64_t column_stride, int64_t columns,
               std::span<const std::optional<int64_t>> places, float* to) {
    for (int k = 0; k < kBlock; k++) {
        float* at =
            to + (Integers ? k / 8 * 16 + k / 4 % 2 * 8 + k % 4 : k / 4 % 2 * 256 + k / 8 * 8 + k / 2 % 2 * 4 + k % 2);
        const std::optional<int64_t> place = places[k];
        for (int n = 0; n < kBlock; n++) {
            at[n / 2 % 2 * 512 + (Integers ? n / 4 * 64 + n % 2 * 4 : n / 4 * 32 + n % 2 * 2)] =
                place && n < columns ? first_column[n * column_stride + *place] : 0;
        }
    }
}

template <bool Integers>
Tensor pack_fragments(const Tensor& source, const PackedConstant::Transform& transform) {
    const Tensor weights = stacked_values(source, transform);
    const Recipe recipe{transform.parameters};
    const Tensor packed = Tensor::allocate(recipe.packed_shape(weights.shape));
    const int64_t columns = weights.shape[0] / recipe.groups();
    std::vector<std::optional<int64_t>> places(packed.shape[3] * kBlock);
    for (int64_t phase = 0; phase < packed.shape[1]; phase++) {
        for (int64_t k = 0; k < std::ssize(places); k++) places[k] = locate_depth(weights, recipe, phase, k);
        for (int64_t group = 0; group < recipe.groups(); group++) {
            float* to = packed.data.get() + group * packed.strides[0] + phase * packed.strides[1];
            for (int64_t n = 0; n < columns; n += kBlock) {
                for (size_t k = 0; k < places.size(); k += kBlock, to += packed.shape[4]) {
                    pack_step<Integers>(weights.data.get() + (group * columns + n) * weights.strides[0],
                                        weights.strides[0], columns - n, std::span(places).subspan(k), to);
                }
            }
        }
    }
    return packed;
}

}  // namespace

TensorRef upload_fragments(Lowering& lowering, const Product& product, int64_t k, bool integers) {
    const op::Convolution* convolution = product.convolution;
    const Dims weights = stacked_shape(product.weights, product.stack);
    Recipe recipe{{weights[0] / product.n, k, convolution ? channel_pitch(weights[1]) : k}};
    for (const op::Window& window : convolution ? convolution->windows : op::Windows{}) {
        recipe.numbers.push_back(convolution->transposed ? window.stride : 1);
        recipe.numbers.push_back(convolution->transposed ? tap_step(window) : 1);
    }
    const Dims shape = recipe.packed_shape(weights);
    return lowering.constant(product.weights, shape, dense_strides(shape), integers ? NumberType::I8 : NumberType::F16,
                             {integers ? pack_fragments<true> : pack_fragments<false>, recipe.numbers, product.stack});
}

}  // namespace tessera
