#include "core/tensor.h"

#include <new>

#include "core/strided_runs.h"

namespace tessera {

Tensor Tensor::allocate(const Dims& shape) {
    check_shape(shape);
    static constexpr std::align_val_t kAlignment{64};
    const size_t bytes = volume(shape) * sizeof(float);
    auto* memory = static_cast<float*>(::operator new(bytes, kAlignment, std::nothrow));
    if (!memory) throw Error(text("out of host memory: ", bytes, " bytes needed"), Error::Kind::OutOfMemory);
    return {{memory, [](float* p) { ::operator delete(p, kAlignment); }}, shape, dense_strides(shape)};
}

bool Tensor::is_dense() const {
    const Dims wanted = dense_strides(shape);
    for (int axis = 0; axis < shape.size(); axis++) {
        if (shape[axis] > 1 && strides[axis] != wanted[axis]) return false;
    }
    return true;
}

Tensor Tensor::dense() const {
    if (is_dense()) return {data, shape, dense_strides(shape)};
    Tensor result = allocate(shape);
    copy(*this, result);
    return result;
}

Tensor Tensor::reshaped(const Dims& new_shape) const { return {dense().data, new_shape, dense_strides(new_shape)}; }

Tensor Tensor::permuted(const Dims& order) const {
    return {data, tessera::permuted(shape, order), tessera::permuted(strides, order)};
}

Tensor Tensor::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
    Tensor result{{data, data.get() + start * strides[axis]}, shape, strides};
    result.shape[axis] = count;
    result.strides[axis] *= step;
    return result;
}

Tensor Tensor::broadcast(const Dims& new_shape) const {
    Tensor result{data, new_shape, strides};
    for (int axis = 0; axis < shape.size(); axis++) {
        if (shape[axis] != new_shape[axis]) result.strides[axis] = 0;
    }
    return result;
}

void copy(const Tensor& from, const Tensor& to) {
    const StridedRuns runs(from.shape, from.strides, to.strides);
    runs.visit(0, runs.size(), [&](int64_t from_offset, int64_t to_offset, int64_t count) {
        copy_run(runs.innermost(), from.data.get() + from_offset, to.data.get() + to_offset, count);
    });
}

}  // namespace tessera
