#pragma once

#include "api/gpu_access.h"
#include "api/mat.h"
#include "runtime/vulkan/stream.h"

namespace tessera {

ncnn::VkMat allocate_vkmat(Device& device, const ncnn::MatLayout& layout, ncnn::VkAllocator* allocator);

/// The layout of a new Mat or VkMat for a blob. It is packed by 4 if `packed` and that divides the outermost axis.
ncnn::MatLayout blob_layout(const Dims& shape, bool halves, bool packed);

/// A resident view of a VkMat of fp32 or fp16 numbers.
Tensor tensor_of(const ncnn::VkMat& mat);

/// Records the copy of any blob into a new VkMat, with the numbers that `opt` asks for.
ncnn::VkMat vkmat_of(Stream& stream, const Tensor& blob, const ncnn::Option& opt, bool packed);

/// Has results written straight into new VkMats, for `take_vkmat` to hand over.
inline auto vkmat_allocator(const Stream& stream, const ncnn::Option& opt) {
    return [&](const Dims& shape) {
        return tensor_of(
            allocate_vkmat(*stream.device(), blob_layout(shape, stores_halves(opt), true), opt.blob_vkallocator));
    };
}

/// A packed `vkmat_of`, but with no copy if `blob` is the last reference to memory that suits, or to a KV cache.
ncnn::VkMat take_vkmat(Stream& stream, const Tensor& blob, const ncnn::Option& opt);

/// Gives `mat` new memory, unless it has this layout and allocator, and memory that can be overwritten.
void reserve(Device& device, ncnn::VkMat& mat, const ncnn::MatLayout& layout, ncnn::VkAllocator* allocator);

}  // namespace tessera
