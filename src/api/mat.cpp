#include "api/mat.h"

namespace ncnn {
namespace {

constexpr int kChannelAlignment = 16;
constexpr int kBatchAlignment = 4096;

/// Copies elements in order between Mats that hold equally many, in the longest runs that neither has a gap in.
void copy_elements(const Mat& from, Mat& to) {
    const size_t from_plane = from.plane_size(), to_plane = to.plane_size(), count = from_plane * from.c;
    for (int b = 0; b < from.n; b++) {
        const auto* source = static_cast<const char*>(from.batch(b).data);
        auto* target = static_cast<char*>(to.batch(b).data);
        for (size_t i = 0; i < count;) {
            const size_t run = std::min(from_plane - i % from_plane, to_plane - i % to_plane);
            memcpy(target + (i / to_plane * to.cstep + i % to_plane) * to.elemsize,
                   source + (i / from_plane * from.cstep + i % from_plane) * from.elemsize, run * from.elemsize);
            i += run;
        }
    }
}

bool has_gaps(const MatLayout& layout) { return layout.c > 1 && layout.cstep != layout.plane_size(); }

/// One batch item with the element of `like`, whose channels are `cstep` apart.
MatLayout view_layout(const MatLayout& like, int dims, int w, int h, int d, int c, size_t cstep) {
    return {like.elemsize, like.elempack, dims, w, h, d, c, cstep, 1, cstep * c};
}

}  // namespace

MatLayout MatLayout::aligned(int dims, int w, int h, int d, int c, size_t elemsize, int elempack, int n) {
    MatLayout layout{elemsize, elempack, dims, w, h, d, c, 0, std::max(n, 1), 0};
    const double most_bytes =
        ((1.0 * w * h * d * static_cast<double>(elemsize) + kChannelAlignment) * c + kBatchAlignment) * layout.n;
    if (std::min({w, h, d, c}) < 0 || elemsize == 0 || most_bytes > static_cast<double>(PTRDIFF_MAX)) return layout;
    layout.cstep = alignSize(layout.plane_size() * elemsize, kChannelAlignment) / elemsize;
    layout.nstep = n > 1 ? alignSize(layout.total() * elemsize, kBatchAlignment) / elemsize : layout.total();
    return layout;
}

Mat& Mat::operator=(const Mat& other) {
    if (this == &other) return *this;
    if (other.refcount) NCNN_XADD(other.refcount, 1);
    release();
    MatLayout::operator=(other);
    data = other.data;
    refcount = other.refcount;
    allocator = other.allocator;
    return *this;
}

void Mat::create(const MatLayout& layout, Allocator* from) {
    if (data && allocator == from && same_shape(layout)) return;
    const MatLayout wanted = layout;  // it may be this Mat's own, which `release` clears
    release();
    MatLayout::operator=(wanted);
    allocator = from;
    if (total() == 0) return;

    const size_t bytes = byte_size();
    data = from ? from->fastMalloc(bytes + sizeof(int)) : fastMalloc(bytes + sizeof(int));
    if (!data) return;
    refcount = reinterpret_cast<int*>(static_cast<char*>(data) + bytes);
    *refcount = 1;
}

void Mat::create_like(const MatLayout& other, int batch, Allocator* from) {
    create(aligned(other.dims, other.w, other.h, other.d, other.c, other.elemsize, other.elempack, batch), from);
}

void Mat::release() {
    if (refcount && NCNN_XADD(refcount, -1) == 1) allocator ? allocator->fastFree(data) : fastFree(data);
    MatLayout::operator=({});
    data = nullptr;
    refcount = nullptr;
}

Mat Mat::shape() const {
    if (dims == 0) return {};
    const auto unpacked = [this](int extent, bool outermost) { return outermost ? extent * elempack : extent; };
    return {
        aligned(dims, unpacked(w, dims == 1), unpacked(h, dims == 2), d, unpacked(c, dims >= 3), sizeof(float), 1, n),
        nullptr};
}

Mat Mat::clone(Allocator* from) const {
    Mat copy;
    if (!empty()) copy.create_like(*this, from);
    if (!copy.empty()) copy_elements(*this, copy);
    return copy;
}

Mat Mat::reshaped(const MatLayout& target, Allocator* from) const {
    if (empty() || target.total() == 0 || target.plane_size() * target.c != plane_size() * c) return {};

    const bool same_channels = target.c == c && target.cstep == cstep;
    Mat result;
    if (same_channels || (!has_gaps(*this) && !has_gaps(target))) {
        result = *this;
        result.MatLayout::operator=(target);
        if (n > 1) result.nstep = nstep;
    } else {
        result.create(target, from);
        if (!result.empty()) copy_elements(*this, result);
    }
    return result;
}

// NOLINTBEGIN(readability-const-return-type)
const Mat Mat::batch_range(int first, int count) const {
    MatLayout part = *this;
    part.n = count;
    if (count == 1) part.nstep = total();
    return {part, at(first * nstep), allocator};
}

const Mat Mat::channel(int q) const {
    // The depth slices of four axes become the channels of three.
    const size_t step = dims == 4 ? static_cast<size_t>(w) * h : cstep;
    return {view_layout(*this, dims - 1, w, h, 1, d, step), at(q * cstep), allocator};
}

const Mat Mat::depth(int z) const {
    const size_t slice = static_cast<size_t>(w) * h;
    return {view_layout(*this, 2, w, h, 1, 1, slice), at(z * slice), allocator};
}

const Mat Mat::channel_range(int first, int count) const {
    return {view_layout(*this, dims, w, h, d, count, cstep), at(first * cstep), allocator};
}

const Mat Mat::depth_range(int first, int count) const {
    const size_t slice = static_cast<size_t>(w) * h;
    return {view_layout(*this, 3, w, h, 1, count, slice), at(first * slice), allocator};
}

const Mat Mat::row_range(int first, int count) const {
    return {view_layout(*this, 2, w, count, 1, 1, static_cast<size_t>(w) * count), at(static_cast<size_t>(first) * w),
            allocator};
}

const Mat Mat::range(int first, int count) const {
    return {view_layout(*this, 1, count, 1, 1, 1, count), at(first), allocator};
}
// NOLINTEND(readability-const-return-type)

}  // namespace ncnn
