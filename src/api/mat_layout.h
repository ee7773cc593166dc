#pragma once

#include "allocator.h"

namespace ncnn {

/// Where the elements of a Mat or a VkMat lie. Element (x, y, z) of channel q of batch item b is at
/// `b * nstep + q * cstep + (z * h + y) * w + x`, counted in elements of `elemsize` bytes.
struct NCNN_EXPORT MatLayout {
    /// The bytes of one element, which holds `elempack` numbers from the outermost axis.
    size_t elemsize = 0;
    int elempack = 0;

    /// The axes in use are w; w, h; w, h, c; or w, h, d, c. The others are 1.
    int dims = 0;
    int w = 0;
    int h = 0;
    int d = 0;
    int c = 0;
    size_t cstep = 0;

    /// The batch, which `dims` does not count.
    int n = 1;
    size_t nstep = 0;

    /// The layout of a new Mat: channels start every 16 bytes, and batch items every 4096.
    /// `total()` is 0 if an extent is negative or the bytes cannot be counted in a `size_t`.
    static MatLayout aligned(int dims, int w, int h, int d, int c, size_t elemsize, int elempack, int n = 1);

    const MatLayout& layout() const { return *this; }
    /// The elements of one batch item, gaps included.
    size_t total() const { return cstep * c; }
    /// The elements of one channel, without its gap.
    size_t plane_size() const { return static_cast<size_t>(w) * h * d; }
    /// The bytes that a new Mat of this layout takes.
    size_t byte_size() const { return alignSize(nstep * n * elemsize, 4); }
    int elembits() const { return elempack ? static_cast<int>(elemsize) * 8 / elempack : 0; }

    /// Whether the extents and the element are the same, whatever the steps.
    bool same_shape(const MatLayout& other) const {
        return dims == other.dims && w == other.w && h == other.h && d == other.d && c == other.c && n == other.n &&
               elemsize == other.elemsize && elempack == other.elempack;
    }
};

}  // namespace ncnn
