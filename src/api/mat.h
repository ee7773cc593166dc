#pragma once

#include "allocator.h"
#include "mat_layout.h"
#include "mat_operations.h"
#include "option.h"
#include "pixel.h"
#include "platform.h"
#include "vkmat.h"

namespace ncnn {

/// An array of up to four axes and a batch, in host memory. Copies share the memory, and the last one frees it.
/// A Mat that could not be made is `empty()`.
class NCNN_EXPORT Mat : public MatLayout {
public:
    void* data = nullptr;
    /// Null when the memory belongs to someone else.
    int* refcount = nullptr;
    Allocator* allocator = nullptr;

    Mat() = default;
    Mat(const Mat& other) : MatLayout(other), data(other.data), refcount(other.refcount), allocator(other.allocator) {
        addref();
    }
    Mat& operator=(const Mat& other);
    ~Mat() { release(); }

    // Uninitialised memory. `size` is the `elemsize` and `pack` the `elempack`.
    Mat(int w, size_t size = 4u, Allocator* from = nullptr) { create(aligned(1, w, 1, 1, 1, size, 1), from); }
    Mat(int w, int h, size_t size = 4u, Allocator* from = nullptr) { create(aligned(2, w, h, 1, 1, size, 1), from); }
    Mat(int w, int h, int c, size_t size = 4u, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, 1), from);
    }
    Mat(int w, int h, int d, int c, size_t size = 4u, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, 1), from);
    }
    Mat(int w, size_t size, int pack, Allocator* from = nullptr) { create(aligned(1, w, 1, 1, 1, size, pack), from); }
    Mat(int w, int h, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(2, w, h, 1, 1, size, pack), from);
    }
    Mat(int w, int h, int c, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, pack), from);
    }
    Mat(int w, int h, int d, int c, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, pack), from);
    }
    Mat(int w, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(1, w, 1, 1, 1, size, pack, n), from);
    }
    Mat(int w, int h, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(2, w, h, 1, 1, size, pack, n), from);
    }
    Mat(int w, int h, int c, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, pack, n), from);
    }
    Mat(int w, int h, int d, int c, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, pack, n), from);
    }

    // A view of the caller's memory, which must have the steps of `MatLayout::aligned` and outlive the Mat.
    Mat(int w, void* data, size_t size = 4u, Allocator* from = nullptr)
        : Mat(aligned(1, w, 1, 1, 1, size, 1), data, from) {}
    Mat(int w, int h, void* data, size_t size = 4u, Allocator* from = nullptr)
        : Mat(aligned(2, w, h, 1, 1, size, 1), data, from) {}
    Mat(int w, int h, int c, void* data, size_t size = 4u, Allocator* from = nullptr)
        : Mat(aligned(3, w, h, 1, c, size, 1), data, from) {}
    Mat(int w, int h, int d, int c, void* data, size_t size = 4u, Allocator* from = nullptr)
        : Mat(aligned(4, w, h, d, c, size, 1), data, from) {}
    Mat(int w, void* data, size_t size, int pack, Allocator* from = nullptr)
        : Mat(aligned(1, w, 1, 1, 1, size, pack), data, from) {}
    Mat(int w, int h, void* data, size_t size, int pack, Allocator* from = nullptr)
        : Mat(aligned(2, w, h, 1, 1, size, pack), data, from) {}
    Mat(int w, int h, int c, void* data, size_t size, int pack, Allocator* from = nullptr)
        : Mat(aligned(3, w, h, 1, c, size, pack), data, from) {}
    Mat(int w, int h, int d, int c, void* data, size_t size, int pack, Allocator* from = nullptr)
        : Mat(aligned(4, w, h, d, c, size, pack), data, from) {}
    Mat(int w, void* data, size_t size, int pack, int n, Allocator* from = nullptr)
        : Mat(aligned(1, w, 1, 1, 1, size, pack, n), data, from) {}
    Mat(int w, int h, void* data, size_t size, int pack, int n, Allocator* from = nullptr)
        : Mat(aligned(2, w, h, 1, 1, size, pack, n), data, from) {}
    Mat(int w, int h, int c, void* data, size_t size, int pack, int n, Allocator* from = nullptr)
        : Mat(aligned(3, w, h, 1, c, size, pack, n), data, from) {}
    Mat(int w, int h, int d, int c, void* data, size_t size, int pack, int n, Allocator* from = nullptr)
        : Mat(aligned(4, w, h, d, c, size, pack, n), data, from) {}
    /// A view with any steps.
    Mat(const MatLayout& layout, void* data, Allocator* from = nullptr)
        : MatLayout(layout), data(data), allocator(from) {}

    // Like the constructors. A Mat that already has this shape and allocator keeps its memory, even the caller's.
    void create(int w, size_t size = 4u, Allocator* from = nullptr) { create(aligned(1, w, 1, 1, 1, size, 1), from); }
    void create(int w, int h, size_t size = 4u, Allocator* from = nullptr) {
        create(aligned(2, w, h, 1, 1, size, 1), from);
    }
    void create(int w, int h, int c, size_t size = 4u, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, 1), from);
    }
    void create(int w, int h, int d, int c, size_t size = 4u, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, 1), from);
    }
    void create(int w, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(1, w, 1, 1, 1, size, pack), from);
    }
    void create(int w, int h, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(2, w, h, 1, 1, size, pack), from);
    }
    void create(int w, int h, int c, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, pack), from);
    }
    void create(int w, int h, int d, int c, size_t size, int pack, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, pack), from);
    }
    void create(int w, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(1, w, 1, 1, 1, size, pack, n), from);
    }
    void create(int w, int h, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(2, w, h, 1, 1, size, pack, n), from);
    }
    void create(int w, int h, int c, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(3, w, h, 1, c, size, pack, n), from);
    }
    void create(int w, int h, int d, int c, size_t size, int pack, int n, Allocator* from = nullptr) {
        create(aligned(4, w, h, d, c, size, pack, n), from);
    }
    void create(const MatLayout& layout, Allocator* from);
    /// `other` is a Mat or a VkMat.
    void create_like(const MatLayout& other, Allocator* from = nullptr) { create_like(other, other.n, from); }
    void create_like(const MatLayout& other, int batch, Allocator* from = nullptr);

    void addref() {
        if (refcount) NCNN_XADD(refcount, 1);
    }
    void release();

    bool empty() const { return data == nullptr || total() == 0; }
    /// The unpacked extents, with no data.
    Mat shape() const;

    Mat clone(Allocator* from = nullptr) const;
    void clone_from(const Mat& other, Allocator* from = nullptr) { *this = other.clone(from); }

    // The same elements in the same order. The memory is shared, unless the gaps between channels differ.
    Mat reshape(int w, Allocator* from = nullptr) const {
        return reshaped(aligned(1, w, 1, 1, 1, elemsize, elempack, n), from);
    }
    Mat reshape(int w, int h, Allocator* from = nullptr) const {
        return reshaped(aligned(2, w, h, 1, 1, elemsize, elempack, n), from);
    }
    Mat reshape(int w, int h, int c, Allocator* from = nullptr) const {
        return reshaped(aligned(3, w, h, 1, c, elemsize, elempack, n), from);
    }
    Mat reshape(int w, int h, int d, int c, Allocator* from = nullptr) const {
        return reshaped(aligned(4, w, h, d, c, elemsize, elempack, n), from);
    }

    void fill(float value) { fill<float>(value); }
    void fill(int value) { fill<int>(value); }
    template <class T>
    void fill(T value) {
        // What follows a view's last element may belong to someone else.
        const size_t count = (refcount ? cstep : plane_size()) * elemsize / sizeof(T);
        for (int b = 0; data && b < n; b++)
            for (int q = 0; q < c; q++) std::fill_n(static_cast<T*>(at(b * nstep + q * cstep)), count, value);
    }

    // Views, which do not keep the memory alive. All but the batch ones look at the first batch item.
    // NOLINTBEGIN(readability-const-return-type): a view of a const Mat converts only to const pointers.
    const Mat batch(int b) const { return batch_range(b, 1); }
    const Mat channel(int q) const;
    const Mat depth(int z) const;
    const Mat batch_range(int first, int count) const;
    const Mat channel_range(int first, int count) const;
    const Mat depth_range(int first, int count) const;
    const Mat row_range(int first, int count) const;
    const Mat range(int first, int count) const;
    // NOLINTEND(readability-const-return-type)
    Mat batch(int b) { return as_const().batch(b); }
    Mat channel(int q) { return as_const().channel(q); }
    Mat depth(int z) { return as_const().depth(z); }
    Mat batch_range(int first, int count) { return as_const().batch_range(first, count); }
    Mat channel_range(int first, int count) { return as_const().channel_range(first, count); }
    Mat depth_range(int first, int count) { return as_const().depth_range(first, count); }
    Mat row_range(int first, int count) { return as_const().row_range(first, count); }
    Mat range(int first, int count) { return as_const().range(first, count); }

    template <class T = float>
    T* row(int y) {
        return static_cast<T*>(at(static_cast<size_t>(y) * w));
    }
    template <class T = float>
    const T* row(int y) const {
        return static_cast<const T*>(at(static_cast<size_t>(y) * w));
    }

    template <class T>
    operator T*() {
        return static_cast<T*>(data);
    }
    template <class T>
    operator const T*() const {
        return static_cast<const T*>(data);
    }

    float& operator[](size_t i) { return static_cast<float*>(data)[i]; }
    const float& operator[](size_t i) const { return static_cast<const float*>(data)[i]; }

    /// A format, or a conversion `FROM2TO`. In the `from_pixels` family FROM is the format of the bytes and TO that of
    /// the Mat; in `to_pixels` it is the other way round.
    enum PixelType {
        PIXEL_RGB = 1,
        PIXEL_BGR,
        PIXEL_GRAY,
        PIXEL_RGBA,
        PIXEL_BGRA,

        PIXEL_RGB2BGR = PIXEL_RGB + PIXEL_BGR * 0x10000,
        PIXEL_RGB2GRAY = PIXEL_RGB + PIXEL_GRAY * 0x10000,
        PIXEL_RGB2RGBA = PIXEL_RGB + PIXEL_RGBA * 0x10000,
        PIXEL_RGB2BGRA = PIXEL_RGB + PIXEL_BGRA * 0x10000,
        PIXEL_BGR2RGB = PIXEL_BGR + PIXEL_RGB * 0x10000,
        PIXEL_BGR2GRAY = PIXEL_BGR + PIXEL_GRAY * 0x10000,
        PIXEL_BGR2RGBA = PIXEL_BGR + PIXEL_RGBA * 0x10000,
        PIXEL_BGR2BGRA = PIXEL_BGR + PIXEL_BGRA * 0x10000,
        PIXEL_GRAY2RGB = PIXEL_GRAY + PIXEL_RGB * 0x10000,
        PIXEL_GRAY2BGR = PIXEL_GRAY + PIXEL_BGR * 0x10000,
        PIXEL_GRAY2RGBA = PIXEL_GRAY + PIXEL_RGBA * 0x10000,
        PIXEL_GRAY2BGRA = PIXEL_GRAY + PIXEL_BGRA * 0x10000,
        PIXEL_RGBA2RGB = PIXEL_RGBA + PIXEL_RGB * 0x10000,
        PIXEL_RGBA2BGR = PIXEL_RGBA + PIXEL_BGR * 0x10000,
        PIXEL_RGBA2GRAY = PIXEL_RGBA + PIXEL_GRAY * 0x10000,
        PIXEL_RGBA2BGRA = PIXEL_RGBA + PIXEL_BGRA * 0x10000,
        PIXEL_BGRA2RGB = PIXEL_BGRA + PIXEL_RGB * 0x10000,
        PIXEL_BGRA2BGR = PIXEL_BGRA + PIXEL_BGR * 0x10000,
        PIXEL_BGRA2GRAY = PIXEL_BGRA + PIXEL_GRAY * 0x10000,
        PIXEL_BGRA2RGBA = PIXEL_BGRA + PIXEL_RGBA * 0x10000,

        PIXEL_FORMAT_MASK = 0xffff,
        PIXEL_CONVERT_MASK = 0xffff0000,
        PIXEL_CONVERT_SHIFT = 16,
    };

    // Planar fp32, 0 to 255, from interleaved bytes whose rows are `stride` bytes apart. A stride of 0 means no gaps.
    // The region (left, top, width, height) is cut out first, and then resized bilinearly to `new_w` by `new_h`.
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int stride, int left,
                                      int top, int width, int height, int new_w, int new_h, Allocator* from = nullptr);
    static Mat from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int left, int top, int width,
                                      int height, int new_w, int new_h, Allocator* from = nullptr) {
        return from_pixels_roi_resize(pixels, type, w, h, 0, left, top, width, height, new_w, new_h, from);
    }
    static Mat from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int stride, int left, int top,
                               int width, int height, Allocator* from = nullptr) {
        return from_pixels_roi_resize(pixels, type, w, h, stride, left, top, width, height, width, height, from);
    }
    static Mat from_pixels_roi(const unsigned char* pixels, int type, int w, int h, int left, int top, int width,
                               int height, Allocator* from = nullptr) {
        return from_pixels_roi(pixels, type, w, h, 0, left, top, width, height, from);
    }
    static Mat from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int stride, int new_w, int new_h,
                                  Allocator* from = nullptr) {
        return from_pixels_roi_resize(pixels, type, w, h, stride, 0, 0, w, h, new_w, new_h, from);
    }
    static Mat from_pixels_resize(const unsigned char* pixels, int type, int w, int h, int new_w, int new_h,
                                  Allocator* from = nullptr) {
        return from_pixels_resize(pixels, type, w, h, 0, new_w, new_h, from);
    }
    static Mat from_pixels(const unsigned char* pixels, int type, int w, int h, int stride, Allocator* from = nullptr) {
        return from_pixels_resize(pixels, type, w, h, stride, w, h, from);
    }
    static Mat from_pixels(const unsigned char* pixels, int type, int w, int h, Allocator* from = nullptr) {
        return from_pixels(pixels, type, w, h, 0, from);
    }

    // Values are clamped to [0, 255] and lose their fraction.
    void to_pixels_resize(unsigned char* pixels, int type, int new_w, int new_h, int stride = 0) const;
    void to_pixels(unsigned char* pixels, int type, int stride = 0) const {
        to_pixels_resize(pixels, type, w, h, stride);
    }

    /// Sets each x of channel q to `(x - means[q]) * scales[q]`. Either array may be null.
    void substract_mean_normalize(const float* means, const float* scales);

    static Mat from_float16(const unsigned short* halves, int count);

private:
    const Mat& as_const() const { return *this; }
    void* at(size_t element) const { return static_cast<unsigned char*>(data) + element * elemsize; }
    Mat reshaped(const MatLayout& target, Allocator* from) const;
};

}  // namespace ncnn
