#include "format/random_weights.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace tessera {

Tensor RandomWeights::tagged(const Dims& shape, Role role) {
    last_role_ = role;
    if (!last_was_int8()) return raw(shape, role);
    Tensor tensor = uniform(shape, 0, 127);
    for (float& value : std::span(tensor.data.get(), tensor.size())) value = std::round(value);
    return tensor;
}

Tensor RandomWeights::raw(const Dims& shape, Role role) {
    // A uniform draw from [-r, r] has variance r * r / 3. A gain of 1.2 suits the mix of linear and rectified layers.
    const auto fan_in = static_cast<float>(volume(shape, 1, shape.size()));
    const float radius = role == Role::Matrix ? std::sqrt(3 * 1.2F / fan_in) : 0.1F;
    return uniform(shape, role == Role::Positive ? 1 : 0, radius);
}

Tensor RandomWeights::scales(const Dims& shape, float typical) {
    Tensor tensor = uniform(shape, typical, typical / 10);
    if (last_role_ != Role::Packed) return tensor;
    // The integers of a block average -1/2. With scales of one sign, that bias grows through a wide network until
    // every input gives one output or its negative, and a check of the output shows nothing.
    const Tensor signs = uniform(shape, 0, 1);
    std::transform(tensor.data.get(), tensor.data.get() + tensor.size(), signs.data.get(), tensor.data.get(),
                   [](float scale, float sign) { return std::copysign(scale, sign); });
    return tensor;
}

Tensor RandomWeights::uniform(const Dims& shape, float centre, float radius) {
    Tensor tensor = Tensor::allocate(shape);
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
    Tensor values = weights_.tagged(shape, role).dense();
    const uint32_t tag = last_was_int8() ? kInt8Tag : 0;
    if (role != Role::Packed) write(&tag, sizeof tag);
    if (!last_was_int8()) return write(values);
    std::vector<int8_t> bytes(round_up(values.size(), 4));
    std::copy_n(values.data.get(), values.size(), bytes.begin());
    write(bytes.data(), bytes.size());
    return values;
}

Tensor WeightWriter::raw(const Dims& shape, Role role) { return write(weights_.raw(shape, role)); }

}  // namespace tessera
