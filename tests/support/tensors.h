#pragma once

#include <vector>

#include "core/sample.h"

namespace tessera::test {

using tessera::random_tensor;
using tessera::relative_error;

std::vector<float> values(const Tensor& tensor);

}  // namespace tessera::test
