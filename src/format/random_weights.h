#pragma once

#include <cstdint>
#include <cstdio>

#include "format/weight_reader.h"

namespace tessera {

/// Makes up non-zero weights, the same for a seed on every machine. Matrices are scaled by their fan-in, so that
/// activations stay in range through a deep network.
class RandomWeights final : public WeightReader {
public:
    explicit RandomWeights(uint64_t seed = 0) : state_(seed) {}

    Tensor tagged(const Dims& shape, Role role = Role::Matrix) override;
    Tensor raw(const Dims& shape, Role role = Role::Offset) override;
    Tensor scales(const Dims& shape, float typical) override;
    bool last_was_int8() const override { return last_role_ == Role::Int8 || last_role_ == Role::Packed; }

private:
    Tensor uniform(const Dims& shape, float centre, float radius);

    uint64_t state_;
    Role last_role_ = Role::Matrix;
};

/// Passes on another reader's weights, and writes them to `file` as a `.bin` that any ncnn can load.
class WeightWriter final : public WeightReader {
public:
    WeightWriter(WeightReader& weights, std::FILE* file) : weights_(weights), file_(file) {}

    Tensor tagged(const Dims& shape, Role role = Role::Matrix) override;
    Tensor raw(const Dims& shape, Role role = Role::Offset) override;
    Tensor scales(const Dims& shape, float typical) override { return write(weights_.scales(shape, typical)); }
    bool last_was_int8() const override { return weights_.last_was_int8(); }

private:
    void write(const void* bytes, size_t size);
    Tensor write(const Tensor& values);

    WeightReader& weights_;
    std::FILE* file_;
};

}  // namespace tessera
