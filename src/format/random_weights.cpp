#include "format/random_weights.h"

#include <algorithm>
#include <cmath>

namespace tessera {

Tensor RandomWeights::raw(const Dims& shape, Role role) {
    Tensor tensor = Tensor::allocate(shape);
    // A uniform draw from [-r, r] has variance r * r / 3. A gain of 1.2 suits the mix of linear and rectified layers.
    const auto fan_in = static_cast<float>(volume(shape, 1, shape.size()));
    const float radius = role == Role::Matrix ? std::sqrt(3 * 1.2F / fan_in) : 0.1F;
    const float centre = role == Role::Positive ? 1 : 0;
    std::generate_n(tensor.data.get(), tensor.size(), [&, step = std::ldexp(radius, -23)] {
        // Knuth's 64-bit linear congruential generator; its top bits, made odd, are never zero.
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return centre + step * static_cast<float>(static_cast<int64_t>(state_) >> 40 | 1);
    });
    return tensor;
}

void WeightWriter::write(const void* bytes, size_t size) {
    require(std::fwrite(bytes, 1, size, file_) == size, "cannot write the weights");
}

Tensor WeightWriter::write(const Tensor& values) {
    Tensor dense = values.dense();
    write(dense.data.get(), dense.size() * sizeof(float));
    return dense;
}

Tensor WeightWriter::tagged(const Dims& shape, Role role) {
    const uint32_t fp32_tag = 0;
    write(&fp32_tag, sizeof fp32_tag);
    return write(weights_.tagged(shape, role));
}

Tensor WeightWriter::raw(const Dims& shape, Role role) { return write(weights_.raw(shape, role)); }

}  // namespace tessera
