#pragma once

#include <cstdint>
#include <string>

#include "core/small_vector.h"

namespace tessera {

inline constexpr int kMaxRank = 8;
/// Shaders index with signed 32-bit numbers.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - 1;

/// Extents, strides or axis numbers, outermost axis first.
using Dims = SmallVector<int64_t, kMaxRank>;

/// The product of the extents in [first, last).
int64_t volume(const Dims& shape, int first, int last);
inline int64_t volume(const Dims& shape) { return volume(shape, 0, shape.size()); }

/// Throws unless every extent is positive and the tensor has at most `kMaxElements`.
void check_shape(const Dims& shape);

/// Row-major strides without gaps.
Dims dense_strides(const Dims& shape);

/// `result[i] = dims[order[i]]`.
Dims permuted(const Dims& dims, const Dims& order);
Dims inverse_permutation(const Dims& order);

void append(std::string& out, const Dims& dims);

template <class A, class B>
constexpr A ceil_div(A a, B b) {
    return static_cast<A>((a + b - 1) / b);
}

template <class A, class B>
constexpr A round_up(A a, B multiple) {
    return static_cast<A>(ceil_div(a, multiple) * multiple);
}

}  // namespace tessera
