#pragma once

#include "mat_layout.h"
#include "vkallocator.h"

namespace tessera {
class Buffer;
}

namespace ncnn {

class Mat;

/// A Mat in a GPU's memory. Copies share the memory, and recorded commands keep it alive until they have run.
/// A VkMat that could not be made is `empty()`.
class NCNN_EXPORT VkMat : public MatLayout {
public:
    std::shared_ptr<tessera::Buffer> data;
    /// In bytes; only a view of a batch has one.
    size_t offset = 0;
    VkAllocator* allocator = nullptr;

    VkMat() = default;
    /// Takes what any `create` takes.
    template <class... Rest>
    VkMat(int w, Rest... rest) {
        create(w, rest...);
    }

    // Uninitialised memory. `size` is the `elemsize` and `pack` the `elempack`. A null allocator means the default GPU.
    // A VkMat that already has this shape and allocator keeps its memory.
    void create(int w, size_t size, VkAllocator* from) { create(w, size, 1, from); }
    void create(int w, int h, size_t size, VkAllocator* from) { create(w, h, size, 1, from); }
    void create(int w, int h, int c, size_t size, VkAllocator* from) { create(w, h, c, size, 1, from); }
    void create(int w, int h, int d, int c, size_t size, VkAllocator* from) { create(w, h, d, c, size, 1, from); }
    void create(int w, size_t size, int pack, VkAllocator* from) { create(w, size, pack, 1, from); }
    void create(int w, int h, size_t size, int pack, VkAllocator* from) { create(w, h, size, pack, 1, from); }
    void create(int w, int h, int c, size_t size, int pack, VkAllocator* from) { create(w, h, c, size, pack, 1, from); }
    void create(int w, int h, int d, int c, size_t size, int pack, VkAllocator* from) {
        create(w, h, d, c, size, pack, 1, from);
    }
    void create(int w, size_t size, int pack, int n, VkAllocator* from) {
        create_like(aligned(1, w, 1, 1, 1, size, pack, n), from);
    }
    void create(int w, int h, size_t size, int pack, int n, VkAllocator* from) {
        create_like(aligned(2, w, h, 1, 1, size, pack, n), from);
    }
    void create(int w, int h, int c, size_t size, int pack, int n, VkAllocator* from) {
        create_like(aligned(3, w, h, 1, c, size, pack, n), from);
    }
    void create(int w, int h, int d, int c, size_t size, int pack, int n, VkAllocator* from) {
        create_like(aligned(4, w, h, d, c, size, pack, n), from);
    }
    /// `other` is a Mat or a VkMat.
    void create_like(const MatLayout& other, VkAllocator* from) { create_like(other, other.n, from); }
    void create_like(const MatLayout& other, int batch, VkAllocator* from);

    void release() { *this = VkMat(); }
    bool empty() const { return !data || total() == 0; }
    /// The unpacked extents, with no data.
    Mat shape() const;

    VkMat batch(int b) const { return batch_range(b, 1); }
    VkMat batch_range(int first, int count) const;

    /// Empty or null unless the allocator was `mappable`.
    Mat mapped() const;
    void* mapped_ptr() const;
};

/// One word for a shader: a specialization constant, or a push constant.
union vk_constant_type {
    int i;
    float f;
    uint32_t u32;
};
using vk_specialization_type = vk_constant_type;

}  // namespace ncnn
