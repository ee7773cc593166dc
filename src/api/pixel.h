#pragma once

#include "platform.h"

/// Functions on pictures of interleaved bytes. A colour holds channel 0 in its lowest byte. When the arguments make no
/// sense, a function logs why and writes nothing.
namespace ncnn {

enum BorderType { BORDER_TRANSPARENT = -233, BORDER_CONSTANT = 0, BORDER_REPLICATE = 1, BORDER_REFLECT = 2 };

/// The general forms behind ncnn's names below.
namespace pixel {

template <class Byte>
struct Picture {
    Byte* data;
    int w, h, channels;
    int stride;  ///< bytes from one row to the next

    Byte* row(int y) const { return data + static_cast<ptrdiff_t>(y) * stride; }
    Byte* at(int x, int y) const { return row(y) + static_cast<ptrdiff_t>(x) * channels; }
};
using Source = Picture<const unsigned char>;
using Target = Picture<unsigned char>;

/// Bilinear, with pixel centres at halves.
NCNN_EXPORT void resize(const Source& from, const Target& to);
/// Makes a picture upright. `orientation` is its EXIF orientation, 1 to 8; those from 5 swap width and height.
NCNN_EXPORT void rotate(const Source& from, const Target& to, int orientation);
/// Target pixel (x, y) samples the source bilinearly at `matrix` (2 by 3) times (x, y, 1). Outside the source lies
/// `colour`, or with `BORDER_TRANSPARENT` what the target holds.
NCNN_EXPORT void warp(const Source& from, const Target& to, const float* matrix, int border, unsigned colour);
/// A thickness of -1 fills a rectangle or a circle. Outlines are centred on the shape's edge.
NCNN_EXPORT void rectangle(const Target& to, int left, int top, int width, int height, unsigned colour, int thickness);
NCNN_EXPORT void circle(const Target& to, int x, int y, int radius, unsigned colour, int thickness);
NCNN_EXPORT void line(const Target& to, int x0, int y0, int x1, int y1, unsigned colour, int thickness);

}  // namespace pixel

// resize_bilinear_cN, kanna_rotate_cN, warpaffine_bilinear_cN, draw_rectangle_cN, draw_circle_cN and draw_line_cN, for
// N channels from 1 to 4, with and without strides.
#define TESSERA_PIXEL_FUNCTIONS(N)                                                                                    \
    inline void resize_bilinear_c##N(const unsigned char* in, int in_w, int in_h, int in_stride, unsigned char* out,  \
                                     int w, int h, int stride) {                                                      \
        pixel::resize({in, in_w, in_h, N, in_stride}, {out, w, h, N, stride});                                        \
    }                                                                                                                 \
    inline void resize_bilinear_c##N(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h) { \
        resize_bilinear_c##N(in, in_w, in_h, (N) * in_w, out, w, h, (N) * w);                                         \
    }                                                                                                                 \
    inline void kanna_rotate_c##N(const unsigned char* in, int in_w, int in_h, int in_stride, unsigned char* out,     \
                                  int w, int h, int stride, int orientation) {                                        \
        pixel::rotate({in, in_w, in_h, N, in_stride}, {out, w, h, N, stride}, orientation);                           \
    }                                                                                                                 \
    inline void kanna_rotate_c##N(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h,      \
                                  int orientation) {                                                                  \
        kanna_rotate_c##N(in, in_w, in_h, (N) * in_w, out, w, h, (N) * w, orientation);                               \
    }                                                                                                                 \
    inline void warpaffine_bilinear_c##N(const unsigned char* in, int in_w, int in_h, int in_stride,                  \
                                         unsigned char* out, int w, int h, int stride, const float* matrix,           \
                                         int border = 0, unsigned colour = 0) {                                       \
        pixel::warp({in, in_w, in_h, N, in_stride}, {out, w, h, N, stride}, matrix, border, colour);                  \
    }                                                                                                                 \
    inline void warpaffine_bilinear_c##N(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w,      \
                                         int h, const float* matrix, int border = 0, unsigned colour = 0) {           \
        warpaffine_bilinear_c##N(in, in_w, in_h, (N) * in_w, out, w, h, (N) * w, matrix, border, colour);             \
    }                                                                                                                 \
    inline void draw_rectangle_c##N(unsigned char* out, int w, int h, int stride, int left, int top, int width,       \
                                    int height, unsigned colour, int thickness) {                                     \
        pixel::rectangle({out, w, h, N, stride}, left, top, width, height, colour, thickness);                        \
    }                                                                                                                 \
    inline void draw_rectangle_c##N(unsigned char* out, int w, int h, int left, int top, int width, int height,       \
                                    unsigned colour, int thickness) {                                                 \
        draw_rectangle_c##N(out, w, h, (N) * w, left, top, width, height, colour, thickness);                         \
    }                                                                                                                 \
    inline void draw_circle_c##N(unsigned char* out, int w, int h, int stride, int x, int y, int radius,              \
                                 unsigned colour, int thickness) {                                                    \
        pixel::circle({out, w, h, N, stride}, x, y, radius, colour, thickness);                                       \
    }                                                                                                                 \
    inline void draw_circle_c##N(unsigned char* out, int w, int h, int x, int y, int radius, unsigned colour,         \
                                 int thickness) {                                                                     \
        draw_circle_c##N(out, w, h, (N) * w, x, y, radius, colour, thickness);                                        \
    }                                                                                                                 \
    inline void draw_line_c##N(unsigned char* out, int w, int h, int stride, int x0, int y0, int x1, int y1,          \
                               unsigned colour, int thickness) {                                                      \
        pixel::line({out, w, h, N, stride}, x0, y0, x1, y1, colour, thickness);                                       \
    }                                                                                                                 \
    inline void draw_line_c##N(unsigned char* out, int w, int h, int x0, int y0, int x1, int y1, unsigned colour,     \
                               int thickness) {                                                                       \
        draw_line_c##N(out, w, h, (N) * w, x0, y0, x1, y1, colour, thickness);                                        \
    }

TESSERA_PIXEL_FUNCTIONS(1)
TESSERA_PIXEL_FUNCTIONS(2)
TESSERA_PIXEL_FUNCTIONS(3)
TESSERA_PIXEL_FUNCTIONS(4)
#undef TESSERA_PIXEL_FUNCTIONS

// Camera frames, of even width and height: a plane of Y, then one pair of chroma bytes for every 2 by 2 pixels.
// The pair is V, U (NV21), except in `_nv12`.
NCNN_EXPORT void yuv420sp2rgb(const unsigned char* frame, int w, int h, unsigned char* rgb);
NCNN_EXPORT void yuv420sp2rgb_nv12(const unsigned char* frame, int w, int h, unsigned char* rgb);
/// The result is `w / 2` by `h / 2`.
NCNN_EXPORT void yuv420sp2rgb_half(const unsigned char* frame, int w, int h, unsigned char* rgb);
NCNN_EXPORT void resize_bilinear_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w,
                                          int h);
NCNN_EXPORT void kanna_rotate_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h,
                                       int orientation);
NCNN_EXPORT void warpaffine_bilinear_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w,
                                              int h, const float* matrix, int border = 0, unsigned colour = 0);
NCNN_EXPORT void draw_rectangle_yuv420sp(unsigned char* frame, int w, int h, int left, int top, int width, int height,
                                         unsigned colour, int thickness);
NCNN_EXPORT void draw_circle_yuv420sp(unsigned char* frame, int w, int h, int x, int y, int radius, unsigned colour,
                                      int thickness);
NCNN_EXPORT void draw_line_yuv420sp(unsigned char* frame, int w, int h, int x0, int y0, int x1, int y1, unsigned colour,
                                    int thickness);

// Matrices are 2 by 3, row by row.
/// Turns by `degrees` anticlockwise and scales, both about (x, y).
NCNN_EXPORT void get_rotation_matrix(float degrees, float scale, float x, float y, float* matrix);
/// The rotation, uniform scale and shift that best map `count` (x, y) points onto as many others.
NCNN_EXPORT void get_affine_transform(const float* from, const float* to, int count, float* matrix);
/// All zeros if there is no inverse.
NCNN_EXPORT void invert_affine_transform(const float* matrix, float* inverse);

}  // namespace ncnn
