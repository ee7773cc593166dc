#pragma once

#include "api/mat.h"
#include "core/tensor.h"

namespace tessera {

/// The shape of a blob: the batch, then the unpacked axes, outermost first.
Dims blob_shape(const ncnn::MatLayout& layout);
/// The layout of a new fp32 Mat for a blob.
ncnn::MatLayout blob_layout(const Dims& shape);

/// Throws if there is no memory.
ncnn::Mat allocate_mat(const ncnn::MatLayout& layout, ncnn::Allocator* allocator = nullptr);

/// A view that keeps an unpacked fp32 `mat` alive, and a converted copy of any other. 16-bit numbers are fp16
/// unless `is_bf16`.
Tensor tensor_of(const ncnn::Mat& mat, bool is_bf16 = false);

/// Has results written straight into new Mats, for `mat_of` to hand over.
inline auto mat_allocator(ncnn::Allocator* allocator) {
    return [allocator](const Dims& shape) { return tensor_of(allocate_mat(blob_layout(shape), allocator)); };
}

/// A Mat that shares its memory with nothing. That takes no copy if `blob` is the last reference to a whole Mat from
/// `allocator`.
ncnn::Mat mat_of(Tensor blob, ncnn::Allocator* allocator = nullptr);

}  // namespace tessera
