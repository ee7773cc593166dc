#include "core/sample.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace tessera {

Tensor random_tensor(const Dims& shape, unsigned seed, float low, float high) {
    Tensor tensor = Tensor::allocate(shape);
    std::mt19937 engine(seed);
    std::generate_n(tensor.data.get(), tensor.size(),
                    [&] { return low + (high - low) * std::ldexp(static_cast<float>(engine() >> 8), -24); });
    return tensor;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (actual.shape != expected.shape) return kInfinity;
    const std::shared_ptr<float> dense_actual = actual.dense().data;
    const std::shared_ptr<float> dense_expected = expected.dense().data;
    const float* got = dense_actual.get();
    const float* wanted = dense_expected.get();
    double difference = 0;
    double norm = 1e-30;
    for (int64_t i = 0, size = actual.size(); i < size; i++) {
        if (got[i] != wanted[i]) difference += std::pow(double{got[i]} - wanted[i], 2);
        if (std::isfinite(wanted[i])) norm += std::pow(double{wanted[i]}, 2);
    }
    return std::isnan(difference) ? kInfinity : std::sqrt(difference / norm);
}

}  // namespace tessera
