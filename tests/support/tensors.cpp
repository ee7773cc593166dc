#include "support/tensors.h"

#include <cmath>
#include <limits>
#include <random>

namespace tessera::test {

Tensor random_tensor(const Dims& shape, unsigned seed, float low, float high) {
    Tensor tensor = Tensor::allocate(shape);
    std::mt19937 engine(seed);
    std::generate_n(tensor.data.get(), tensor.size(),
                    [&] { return low + (high - low) * std::ldexp(static_cast<float>(engine() >> 8), -24); });
    return tensor;
}

std::vector<float> values(const Tensor& tensor) {
    const Tensor dense = tensor.dense();
    return {dense.data.get(), dense.data.get() + dense.size()};
}

double relative_error(const Tensor& actual, const Tensor& expected) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (actual.shape != expected.shape) return kInfinity;
    const std::vector<float> got = values(actual);
    const std::vector<float> wanted = values(expected);
    double difference = 0;
    double norm = 1e-30;
    for (size_t i = 0; i < got.size(); i++) {
        if (got[i] != wanted[i]) difference += std::pow(double{got[i]} - wanted[i], 2);
        if (std::isfinite(wanted[i])) norm += std::pow(double{wanted[i]}, 2);
    }
    return std::isnan(difference) ? kInfinity : std::sqrt(difference / norm);
}

}  // namespace tessera::test
