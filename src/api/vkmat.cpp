#include "api/vkmat.h"

#include "api/gpu_access.h"
#include "api/internal/guard.h"
#include "api/internal/vkmat_tensor.h"

namespace ncnn {

VkAllocator::~VkAllocator() = default;

void VkAllocator::clear() {
    tessera::guarded([&] { tessera::device_of(vkdev)->free_spare_buffers(); });
}

void VkMat::create_like(const MatLayout& other, int batch, VkAllocator* from) {
    const MatLayout wanted =
        aligned(other.dims, other.w, other.h, other.d, other.c, other.elemsize, other.elempack, batch);
    const auto allocate = [&] {
        reserve(*tessera::device_of(from ? from->vkdev : get_gpu_device()), *this, wanted, from);
    };
    if (wanted.total() == 0 || tessera::guarded(allocate) != 0) release();
}

Mat VkMat::shape() const { return Mat(layout(), nullptr).shape(); }

VkMat VkMat::batch_range(int first, int count) const {
    VkMat part = *this;
    part.offset += first * nstep * elemsize;
    part.n = count;
    if (count == 1) part.nstep = total();
    return part;
}

Mat VkMat::mapped() const { return mapped_ptr() ? Mat(layout(), mapped_ptr()) : Mat(); }

void* VkMat::mapped_ptr() const { return data && data->mapped() ? data->mapped() + offset : nullptr; }

}  // namespace ncnn
