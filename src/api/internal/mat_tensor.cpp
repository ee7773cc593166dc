#include "api/internal/mat_tensor.h"

#include <atomic>

namespace tessera {
namespace {

/// A Tensor's deleter, through which its Mat can be found again.
struct MatOwner {
    ncnn::Mat mat;
    void operator()(float* /*data*/) { mat.release(); }
};

/// In elements, each of which is a whole pack.
Dims packed_shape(const ncnn::MatLayout& m) {
    switch (m.dims) {
        case 1: return {m.n, m.w};
        case 2: return {m.n, m.h, m.w};
        case 3: return {m.n, m.c, m.h, m.w};
        case 4: return {m.n, m.c, m.d, m.h, m.w};
        default: fail("expected a Mat with 1 to 4 axes, found ", m.dims);
    }
}

Dims packed_strides(const ncnn::MatLayout& layout, const Dims& shape) {
    Dims strides = dense_strides(shape);
    strides[0] = static_cast<int64_t>(layout.nstep);
    if (layout.dims >= 3) strides[1] = static_cast<int64_t>(layout.cstep);
    return strides;
}

Tensor unpacked(Tensor packs, int pack, const Dims& shape) {
    for (int64_t& stride : packs.strides) stride *= pack;
    packs.shape.insert(2, pack);
    packs.strides.insert(2, 1);
    return packs.reshaped(shape);
}

ncnn::Mat widened(const ncnn::Mat& narrow, bool is_bf16) {
    const auto cast = narrow.elembits() == 8 ? ncnn::cast_int8_to_float32
                      : is_bf16              ? ncnn::cast_bfloat16_to_float32
                                             : ncnn::cast_float16_to_float32;
    ncnn::Mat wide;
    cast(narrow, wide, {});
    if (wide.empty()) throw std::bad_alloc();
    return wide;
}

bool is_sole_view_of(const ncnn::Mat& mat, const Tensor& blob) {
    return blob.data.use_count() == 1 && mat.refcount && std::atomic_ref(*mat.refcount).load() == 1 &&
           mat.data == blob.data.get() && mat.elempack == 1 && blob.shape == packed_shape(mat) &&
           blob.strides == packed_strides(mat, blob.shape);
}

}  // namespace

Dims blob_shape(const ncnn::MatLayout& layout) {
    Dims shape = packed_shape(layout);
    shape[1] *= layout.elempack;
    check_shape(shape);
    return shape;
}

ncnn::MatLayout blob_layout(const Dims& shape) {
    const int dims = shape.size() - 1;
    const auto extent = [&](bool exists, int axis) { return exists ? static_cast<int>(shape[axis]) : 1; };
    return ncnn::MatLayout::aligned(dims, extent(true, dims), extent(dims >= 2, dims - 1), extent(dims == 4, 2),
                                    extent(dims >= 3, 1), sizeof(float), 1, extent(true, 0));
}

ncnn::Mat allocate_mat(const ncnn::MatLayout& layout, ncnn::Allocator* allocator) {
    ncnn::Mat mat;
    mat.create(layout, allocator);
    if (mat.empty())
        throw Error(text("out of host memory: ", layout.byte_size(), " bytes needed"), Error::Kind::OutOfMemory);
    return mat;
}

Tensor tensor_of(const ncnn::Mat& mat, bool is_bf16) {
    if (mat.empty()) return {};
    const Dims shape = blob_shape(mat);
    if (mat.elembits() == 16 || mat.elembits() == 8) {
        Tensor wide = tensor_of(widened(mat, is_bf16));
        wide.is_int8 = mat.elembits() == 8;
        return wide;
    }
    require(mat.elemsize == sizeof(float) * mat.elempack, "expected a Mat of fp32, fp16, bf16 or int8 numbers, found ",
            mat.elemsize, " bytes for each ", mat.elempack);
    Tensor view{{static_cast<float*>(mat.data), MatOwner{mat}}, packed_shape(mat)};
    view.strides = packed_strides(mat, view.shape);
    return mat.elempack == 1 ? view : unpacked(view, mat.elempack, shape);
}

ncnn::Mat mat_of(Tensor blob, ncnn::Allocator* allocator) {  // NOLINT(performance-unnecessary-value-param)
    if (blob.empty()) return {};
    const auto* owner = std::get_deleter<MatOwner>(blob.data);
    if (owner && owner->mat.allocator == allocator && is_sole_view_of(owner->mat, blob)) return owner->mat;
    ncnn::Mat mat = allocate_mat(blob_layout(blob.shape), allocator);
    copy(blob, tensor_of(mat));
    return mat;
}

}  // namespace tessera
