#include "api/internal/vkmat_tensor.h"

#include "api/internal/mat_tensor.h"
#include "runtime/vulkan/stream_cache.h"

namespace tessera {

ncnn::VkMat allocate_vkmat(Device& device, const ncnn::MatLayout& layout, ncnn::VkAllocator* allocator) {
    ncnn::VkMat mat;
    mat.MatLayout::operator=(layout);
    mat.data =
        device.borrow_buffer(layout.byte_size(), allocator && allocator->mappable ? Memory::Download : Memory::Device);
    mat.allocator = allocator;
    return mat;
}

ncnn::MatLayout blob_layout(const Dims& shape, bool halves, bool packed) {
    const int pack = packed && shape[1] % 4 == 0 ? 4 : 1;
    Dims packs = shape;
    packs[1] /= pack;
    const ncnn::MatLayout m = blob_layout(packs);
    return ncnn::MatLayout::aligned(m.dims, m.w, m.h, m.d, m.c, size_t{halves ? 2U : 4U} * pack, pack, m.n);
}

Tensor tensor_of(const ncnn::VkMat& mat) {
    if (mat.empty()) return {};
    require(mat.elembits() == 32 || mat.elembits() == 16, "expected a VkMat of fp32 or fp16 numbers, found ",
            mat.elemsize, " bytes for each ", mat.elempack);
    const auto numbers = [&](size_t elements) { return static_cast<int64_t>(elements) * mat.elempack; };
    const size_t channel_step = mat.dims == 1 ? 1 : mat.dims == 2 ? mat.w : mat.cstep;
    return resident_tensor(blob_shape(mat), {mat.data, mat.offset, mat.elembits() == 16, mat.elempack,
                                             numbers(channel_step), numbers(mat.nstep)});
}

ncnn::VkMat vkmat_of(Stream& stream, const Tensor& blob, const ncnn::Option& opt, bool packed) {
    if (blob.empty()) return {};
    ncnn::VkMat mat =
        allocate_vkmat(*stream.device(), blob_layout(blob.shape, stores_halves(opt), packed), opt.blob_vkallocator);
    stream.convert(blob, tensor_of(mat));
    return mat;
}

ncnn::VkMat take_vkmat(Stream& stream, const Tensor& blob, const ncnn::Option& opt) {
    if (blob.resident.use_count() == 1 && blob.resident->buffer.use_count() == 1) {
        const DeviceTensor& place = *blob.resident;
        ncnn::VkMat mat;
        mat.MatLayout::operator=(blob_layout(blob.shape, stores_halves(opt), !is_cache(place.buffer)));
        if (is_cache(place.buffer)) {
            mat.cstep = place.channel_step;
            mat.nstep = place.batch_step;
        }
        mat.data = place.buffer;
        mat.allocator = opt.blob_vkallocator;
        const bool is_mapped = place.buffer->mapped() != nullptr;
        if (*tensor_of(mat).resident == place && is_mapped == (mat.allocator && mat.allocator->mappable)) return mat;
    }
    return vkmat_of(stream, blob, opt, true);
}

void reserve(Device& device, ncnn::VkMat& mat, const ncnn::MatLayout& layout, ncnn::VkAllocator* allocator) {
    require(layout.total() > 0, "there is nothing to copy to the GPU");
    const bool suits = !mat.empty() && mat.allocator == allocator && mat.same_shape(layout) &&
                       mat.cstep == layout.cstep && mat.nstep == layout.nstep;
    if (!suits || is_cache(mat.data) || !device.owns(*mat.data)) mat = allocate_vkmat(device, layout, allocator);
}

}  // namespace tessera
