// Borders, packing and casts.

#include "api/mat_operations.h"

#include <Eigen/Core>
#include <array>
#include <bit>

#include "api/mat.h"
#include "core/log.h"

namespace ncnn {
namespace {

using tessera::log_message;

/// A Mat as `count` slabs along its outermost axis, each of `size` elements and `step` bytes from the last.
struct Slabs {
    explicit Slabs(const Mat& mat)
        : count(mat.dims == 1   ? mat.w
                : mat.dims == 2 ? mat.h
                                : mat.c),
          size(mat.dims == 1   ? 1
               : mat.dims == 2 ? mat.w
                               : mat.plane_size()),
          step((mat.dims <= 2 ? size : mat.cstep) * mat.elemsize) {}

    int count;
    size_t size, step;
};

unsigned char* bytes_of(const Mat& mat, int item, int channel = 0) {
    return static_cast<unsigned char*>(mat.data) + (item * mat.nstep + channel * mat.cstep) * mat.elemsize;
}

Mat allocate(int dims, int w, int h, int d, int c, size_t elemsize, int elempack, int n, const Option& opt) {
    Mat mat;
    mat.create(MatLayout::aligned(dims, w, h, d, c, elemsize, elempack, n), opt.blob_allocator);
    return mat;
}

Mat packed(const Mat& in, int pack, const Option& opt) {
    if (in.empty() || pack < 1) return {};
    const Slabs from(in);
    const int64_t lanes = int64_t{from.count} * in.elempack;
    if (pack == in.elempack || lanes % pack != 0) return in;

    const int count = static_cast<int>(lanes / pack);
    const size_t number = in.elemsize / in.elempack;
    Mat out = allocate(in.dims, in.dims == 1 ? count : in.w, in.dims == 2 ? count : in.h, in.d,
                       in.dims >= 3 ? count : 1, number * pack, pack, in.n, opt);
    if (out.empty()) return {};
    const Slabs to(out);
    for (int item = 0; item < in.n; item++)
        for (int64_t lane = 0; lane < lanes; lane++) {
            const unsigned char* source =
                bytes_of(in, item) + lane / in.elempack * from.step + lane % in.elempack * number;
            unsigned char* target = bytes_of(out, item) + lane / pack * to.step + lane % pack * number;
            for (size_t i = 0; i < to.size; i++) memcpy(target + i * out.elemsize, source + i * in.elemsize, number);
        }
    return out;
}

/// One axis of a Mat that gains `before` and `after` elements, or loses them where those are negative.
struct Margin {
    int extent;
    int64_t before, after;

    int64_t new_extent() const { return extent + before + after; }
    bool fits(int border) const {
        return new_extent() > 0 && new_extent() <= INT32_MAX &&
               (border != BORDER_REFLECT || std::max(before, after) < extent);
    }
    /// The old index that a new one takes its value from; -1 for the constant.
    int64_t source(int64_t index, int border) const {
        const int64_t old = index - before, nearest = std::clamp<int64_t>(old, 0, extent - 1);
        if (old == nearest || border == BORDER_REPLICATE) return nearest;
        return border == BORDER_REFLECT ? 2 * nearest - old : -1;
    }
};

/// `value` as an element of `size` bytes, which is 1, 2 or 4.
std::array<unsigned char, 4> element_of(float value, size_t size, const Option& opt) {
    if (size == 1) return {static_cast<unsigned char>(std::lround(value))};
    if (size == 4) return std::bit_cast<std::array<unsigned char, 4>>(value);
    const unsigned short half = opt.use_bf16_storage ? float32_to_bfloat16(value) : float32_to_float16(value);
    return std::bit_cast<std::array<unsigned char, 4>>(std::array{half, half});
}

/// Fills one new row from an old one, or with the constant if `from` is null.
void reframe_row(const unsigned char* from, const Margin& x, int border, const unsigned char* constant, size_t size,
                 unsigned char* to) {
    const int64_t first = std::max<int64_t>(x.before, 0), end = x.new_extent() - std::max<int64_t>(x.after, 0);
    for (int64_t i = 0; i < x.new_extent();) {
        const int64_t old = from ? x.source(i, border) : -1, run = from && i == first ? end - first : 1;
        memcpy(to + i * size, old < 0 ? constant : from + old * size, run * size);
        i += run;
    }
}

/// `sides` is top, bottom, left, right, front and back. They are added if `sign` is 1, and cut off if it is -1.
Mat reframed(const Mat& given, std::array<int, 6> sides, int64_t sign, int border, float value, const Option& opt) {
    const Mat in = packed(given, 1, opt);
    const auto margin = [&](int extent, int side, int least_dims) {
        return in.dims < least_dims ? Margin{extent, 0, 0} : Margin{extent, sign * sides[side], sign * sides[side + 1]};
    };
    const bool has_depth = in.dims == 4;
    const Margin x = margin(in.w, 2, 1), y = margin(in.h, 0, 2), z = margin(has_depth ? in.d : in.c, 4, 3);
    if (in.empty() || in.elemsize > 4 || in.elemsize == 3 || std::ranges::min(sides) < 0 || border < BORDER_CONSTANT ||
        border > BORDER_REFLECT || !x.fits(border) || !y.fits(border) || !z.fits(border)) {
        log_message("a border of type ", border, " with top ", sides[0], ", bottom ", sides[1], ", left ", sides[2],
                    " and right ", sides[3], " does not suit a Mat of ", in.w, " by ", in.h, " elements of ",
                    in.elemsize, " bytes");
        return {};
    }
    const auto w = static_cast<int>(x.new_extent()), h = static_cast<int>(y.new_extent()),
               slices = static_cast<int>(z.new_extent());
    Mat out = allocate(in.dims, w, h, has_depth ? slices : 1, has_depth ? in.c : slices, in.elemsize, 1, in.n, opt);
    if (out.empty()) return {};

    const auto row = [&](const Mat& mat, int item, int volume, int64_t slice, int64_t index) {
        const Mat plane = has_depth ? mat.batch(item).channel(volume).depth(static_cast<int>(slice))
                                    : mat.batch(item).channel_range(static_cast<int>(slice), 1);
        return bytes_of(plane, 0) + index * mat.w * mat.elemsize;
    };
    const std::array<unsigned char, 4> constant = element_of(value, in.elemsize, opt);
    for (int item = 0; item < in.n; item++)
        for (int volume = 0; volume < (has_depth ? in.c : 1); volume++)
            for (int slice = 0; slice < slices; slice++)
                for (int index = 0; index < h; index++) {
                    const int64_t old_slice = z.source(slice, border), old_index = y.source(index, border);
                    reframe_row(old_slice < 0 || old_index < 0 ? nullptr : row(in, item, volume, old_slice, old_index),
                                x, border, constant.data(), in.elemsize, row(out, item, volume, slice, index));
                }
    return packed(out, given.elempack, opt);
}

template <class From, class To, To (*kConvert)(From)>
Mat cast(const Mat& in, const Option& opt) {
    if (in.empty() || in.elembits() != 8 * sizeof(From)) {
        log_message("the cast needs numbers of ", 8 * sizeof(From), " bits, not ", in.elembits());
        return {};
    }
    Mat out = allocate(in.dims, in.w, in.h, in.d, in.c, sizeof(To) * in.elempack, in.elempack, in.n, opt);
    for (int item = 0; out.data && item < in.n; item++)
        for (int channel = 0; channel < in.c; channel++) {
            const auto* from = reinterpret_cast<const From*>(bytes_of(in, item, channel));
            std::transform(from, from + in.plane_size() * in.elempack,
                           reinterpret_cast<To*>(bytes_of(out, item, channel)), kConvert);
        }
    return out;
}

float int8_to_float32(int8_t value) { return value; }

}  // namespace

unsigned short float32_to_float16(float value) { return Eigen::numext::bit_cast<uint16_t>(Eigen::half(value)); }
float float16_to_float32(unsigned short half) { return Eigen::numext::bit_cast<Eigen::half>(half); }
unsigned short float32_to_bfloat16(float value) { return std::bit_cast<uint32_t>(value) >> 16; }
float bfloat16_to_float32(unsigned short half) { return std::bit_cast<float>(uint32_t{half} << 16); }

Mat Mat::from_float16(const unsigned short* halves, int count) {
    Mat mat(count);
    if (!mat.empty()) std::transform(halves, halves + count, mat.row(0), float16_to_float32);
    return mat;
}

void copy_make_border_3d(const Mat& in, Mat& out, int top, int bottom, int left, int right, int front, int back,
                         int border, float value, const Option& opt) {
    out = reframed(in, {top, bottom, left, right, front, back}, 1, border, value, opt);
}

void copy_cut_border_3d(const Mat& in, Mat& out, int top, int bottom, int left, int right, int front, int back,
                        const Option& opt) {
    out = reframed(in, {top, bottom, left, right, front, back}, -1, BORDER_CONSTANT, 0, opt);
}

void convert_packing(const Mat& in, Mat& out, int pack, const Option& opt) { out = packed(in, pack, opt); }

void flatten(const Mat& in, Mat& out, const Option& opt) {
    const Mat plain = packed(in, 1, opt);
    out = plain.reshape(static_cast<int>(plain.plane_size() * plain.c), opt.blob_allocator);
}

void cast_float32_to_float16(const Mat& in, Mat& out, const Option& opt) {
    out = cast<float, uint16_t, float32_to_float16>(in, opt);
}
void cast_float32_to_bfloat16(const Mat& in, Mat& out, const Option& opt) {
    out = cast<float, uint16_t, float32_to_bfloat16>(in, opt);
}
void cast_float16_to_float32(const Mat& in, Mat& out, const Option& opt) {
    out = cast<uint16_t, float, float16_to_float32>(in, opt);
}
void cast_bfloat16_to_float32(const Mat& in, Mat& out, const Option& opt) {
    out = cast<uint16_t, float, bfloat16_to_float32>(in, opt);
}
void cast_int8_to_float32(const Mat& in, Mat& out, const Option& opt) {
    out = cast<int8_t, float, int8_to_float32>(in, opt);
}

}  // namespace ncnn
