#pragma once

#include "option.h"
#include "pixel.h"

namespace ncnn {

class Mat;

/// Rounds to the nearest value.
NCNN_EXPORT unsigned short float32_to_float16(float value);
NCNN_EXPORT float float16_to_float32(unsigned short half);
/// Drops the low 16 bits.
NCNN_EXPORT unsigned short float32_to_bfloat16(float value);
NCNN_EXPORT float bfloat16_to_float32(unsigned short half);

// `in` and `out` may be the same Mat. The result comes from `opt.blob_allocator`. When the arguments make no sense,
// these log why and leave `out` empty.

/// Adds a border, filled as the `BorderType` says. Only the 3-D forms change the depth of a Mat with four axes, or the
/// channels of one with three.
NCNN_EXPORT void copy_make_border_3d(const Mat& in, Mat& out, int top, int bottom, int left, int right, int front,
                                     int back, int border, float value, const Option& opt = Option());
inline void copy_make_border(const Mat& in, Mat& out, int top, int bottom, int left, int right, int border, float value,
                             const Option& opt = Option()) {
    copy_make_border_3d(in, out, top, bottom, left, right, 0, 0, border, value, opt);
}
NCNN_EXPORT void copy_cut_border_3d(const Mat& in, Mat& out, int top, int bottom, int left, int right, int front,
                                    int back, const Option& opt = Option());
inline void copy_cut_border(const Mat& in, Mat& out, int top, int bottom, int left, int right,
                            const Option& opt = Option()) {
    copy_cut_border_3d(in, out, top, bottom, left, right, 0, 0, opt);
}

/// The Interp layer.
NCNN_EXPORT void resize_nearest(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt = Option());
NCNN_EXPORT void resize_bilinear(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt = Option());
NCNN_EXPORT void resize_bicubic(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt = Option());

/// Gives `in` itself if `pack` does not divide its outermost axis.
NCNN_EXPORT void convert_packing(const Mat& in, Mat& out, int pack, const Option& opt = Option());
/// One unpacked axis.
NCNN_EXPORT void flatten(const Mat& in, Mat& out, const Option& opt = Option());

NCNN_EXPORT void cast_float32_to_float16(const Mat& in, Mat& out, const Option& opt = Option());
NCNN_EXPORT void cast_float32_to_bfloat16(const Mat& in, Mat& out, const Option& opt = Option());
NCNN_EXPORT void cast_float16_to_float32(const Mat& in, Mat& out, const Option& opt = Option());
NCNN_EXPORT void cast_bfloat16_to_float32(const Mat& in, Mat& out, const Option& opt = Option());
NCNN_EXPORT void cast_int8_to_float32(const Mat& in, Mat& out, const Option& opt = Option());

}  // namespace ncnn
