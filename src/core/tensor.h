#pragma once

#include <memory>

#include "core/shape.h"

namespace tessera {

struct DeviceTensor;

/// A strided view of fp32 values in host memory. Copies share the memory and keep it alive.
struct Tensor {
    std::shared_ptr<float> data;  ///< the element at index zero of every axis
    Dims shape;
    Dims strides;  ///< in elements; may be zero (broadcast) or negative (flipped)
    /// Set in place of `data` and `strides` while a blob lies on a GPU. Only a `Stream` can read it.
    std::shared_ptr<const DeviceTensor> resident;
    /// For a blob: the values are already quantised. See `Value::is_int8`.
    bool is_int8 = false;

    /// Dense and uninitialised.
    static Tensor allocate(const Dims& shape);

    bool empty() const { return data == nullptr && resident == nullptr; }
    int64_t size() const { return volume(shape); }
    bool is_dense() const;
    /// This tensor if it is dense, else a dense copy.
    Tensor dense() const;

    /// A view when this tensor is dense, else a copy.
    Tensor reshaped(const Dims& new_shape) const;
    Tensor permuted(const Dims& order) const;
    Tensor sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
    /// Repeats the axes of extent 1.
    Tensor broadcast(const Dims& new_shape) const;
};

/// Copies between two tensors of one shape, whatever their strides.
void copy(const Tensor& from, const Tensor& to);

}  // namespace tessera
