#include "kernel/layout.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "support/tensors.h"

namespace tessera::test {
namespace {

/// Where each element lies, in row-major order.
std::vector<float> positions(const Layout& layout, const Dims& shape) {
    std::vector<float> all;
    const Layout::Factors factors = layout.factors_of(axis_range(0, shape.size()));
    for (int64_t index = 0; index < volume(shape); index++) {
        int64_t position = layout.offset(), rest = index;
        for (int i = factors.size() - 1; i >= 0; rest /= factors[i--].extent)
            position += rest % factors[i].extent * factors[i].stride;
        all.push_back(static_cast<float>(position));
    }
    return all;
}

TEST(Layout, PackedFollowsTheElempackRule) {
    const Dims shape{1, 8, 3};
    const std::vector<float> actual = positions(Layout::packed(shape, 4, 16, 32), shape);
    for (int c = 0; c < 8; c++) {
        for (int pixel = 0; pixel < 3; pixel++) EXPECT_EQ(actual[c * 3 + pixel], c / 4 * 16 + pixel * 4 + c % 4);
    }
}

TEST(Layout, ViewsMoveNoElement) {
    std::minstd_rand random(3);
    int reshapes = 0;
    for (int trial = 0; trial < 300; trial++) {
        Tensor expected = Tensor::allocate({2, 12, 4, 6});
        Layout layout = trial % 2 == 0 ? Layout::padded(expected.shape, channels_last(4))
                                       : Layout::packed(expected.shape, 4, 96, 288);
        std::ranges::copy(positions(layout, expected.shape), expected.data.get());
        for (int step = 0; step < 4; step++) {
            Dims order = axis_range(0, 4);
            std::shuffle(order.begin(), order.end(), random);
            const int axis = static_cast<int>(order[0]);
            const int64_t half = ceil_div(expected.shape[axis], 2);
            const Dims other_shape = permuted(expected.shape, order);
            const unsigned kind = random() % 3;
            const std::optional<Layout> seen = kind == 0   ? layout.permuted(order)
                                               : kind == 1 ? layout.sliced(axis, expected.shape[axis] - half, half)
                                                           : layout.reshaped(other_shape);
            if (!seen) continue;
            reshapes += int{kind == 2};
            layout = *seen;
            expected = kind == 0   ? expected.permuted(order)
                       : kind == 1 ? expected.sliced(axis, expected.shape[axis] - half, half)
                                   : expected.reshaped(other_shape);
            ASSERT_EQ(positions(layout, expected.shape), values(expected)) << "trial " << trial;
        }
    }
    EXPECT_GT(reshapes, 50);
}

}  // namespace
}  // namespace tessera::test
