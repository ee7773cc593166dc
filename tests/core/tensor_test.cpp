#include "core/tensor.h"

#include <gmock/gmock.h>

#include <numeric>

#include "support/tensors.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

Tensor counting(const Dims& shape) {
    Tensor tensor = Tensor::allocate(shape);
    std::iota(tensor.data.get(), tensor.data.get() + tensor.size(), 0.F);
    return tensor;
}

TEST(Tensor, ViewsReadTheSameMemory) {
    const Tensor x = counting({2, 3});
    EXPECT_THAT(values(x.permuted({1, 0})), ElementsAre(0, 3, 1, 4, 2, 5));
    EXPECT_THAT(values(x.sliced(1, 2, 2, -2)), ElementsAre(2, 0, 5, 3));
    EXPECT_THAT(values(x.sliced(1, 1, 1).broadcast({2, 2})), ElementsAre(1, 1, 4, 4));
    EXPECT_EQ(x.reshaped({6}).data, x.data);
}

TEST(Tensor, RefusesEmptyAndOversizedShapes) {
    EXPECT_THROW(Tensor::allocate({3, 0}), Error);
    EXPECT_THROW(Tensor::allocate({1 << 30, 1 << 30, 1 << 30}), Error);
}

}  // namespace
}  // namespace tessera::test
