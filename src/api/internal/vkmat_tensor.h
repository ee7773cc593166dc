#pragma once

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

}  // namespace tessera
