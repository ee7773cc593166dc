#pragma once

#include "core/tensor.h"

namespace tessera {

/// Uniform in [low, high), the same for a seed on every machine.
Tensor random_tensor(const Dims& shape, unsigned seed, float low = -1, float high = 1);

/// |actual - expected| / |expected| in the L2 norm; infinite if the shapes differ or a NaN is involved.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace tessera
