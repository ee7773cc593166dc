#include "core/tensor.h"

#include <cstring>
#include <new>

namespace tessera {
namespace {

struct CopyAxis {
    int64_t extent, from, to;
};

void copy_axes(const CopyAxis* axis, const CopyAxis* innermost, const float* from, float* to) {
    if (axis != innermost) {
        for (int64_t i = 0; i < axis->extent; i++)
            copy_axes(axis + 1, innermost, from + i * axis->from, to + i * axis->to);
    } else if (axis->from == 1 && axis->to == 1) {
        std::memcpy(to, from, axis->extent * sizeof(float));
    } else {
        for (int64_t i = 0; i < axis->extent; i++) to[i * axis->to] = from[i * axis->from];
    }
}

}  // namespace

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
    SmallVector<CopyAxis, kMaxRank> axes;
    for (int i = 0; i < from.shape.size(); i++) {
        const CopyAxis axis{from.shape[i], from.strides[i], to.strides[i]};
        if (axis.extent == 1) continue;
        if (!axes.empty() && axes.back().from == axis.extent * axis.from && axes.back().to == axis.extent * axis.to) {
            axes.back() = {axes.back().extent * axis.extent, axis.from, axis.to};
        } else {
            axes.push_back(axis);
        }
    }
    if (axes.empty()) axes.push_back({1, 1, 1});
    copy_axes(axes.begin(), &axes.back(), from.data.get(), to.data.get());
}

}  // namespace tessera
