#pragma once

#include "core/tensor.h"

namespace tessera {

/// What an int8 array of a `.bin` file starts with.
inline constexpr uint32_t kInt8Tag = 0x000D4B38;

/// Hands a layer its weights, in the order in which a `.bin` file stores them.
class WeightReader {
public:
    /// What an array is for. Only readers that make weights up (benchmarks, tests) look at it.
    enum class Role {
        Matrix,    ///< the first axis is the outputs, and the others are summed over
        Int8,      ///< a matrix that is normally stored as int8
        Packed,    ///< the bytes of weight blocks, which only older files start with a tag
        Offset,    ///< near 0: biases, means
        Positive,  ///< near 1: scales, variances
    };

    virtual ~WeightReader() = default;

    /// An array that starts with a tag naming its number type, widened to fp32.
    virtual Tensor tagged(const Dims& shape, Role role = Role::Matrix) = 0;
    /// An fp32 array without a tag.
    virtual Tensor raw(const Dims& shape, Role role = Role::Offset) = 0;
    /// Quantisation scales, stored as by `raw`. Made-up ones are near `typical`.
    virtual Tensor scales(const Dims& shape, float /*typical*/) { return raw(shape, Role::Positive); }
    /// Whether the last tagged array was stored as int8, rather than as floats that are still to be quantised.
    virtual bool last_was_int8() const { return false; }
    /// Called after the last array. Throws if there is more, as in another model's weights.
    virtual void finish() {}
};

}  // namespace tessera
