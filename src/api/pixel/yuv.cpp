// Camera frames, treated as two pictures: luma, and chroma at half the size.

#include <optional>

#include "api/pixel/picture.h"

namespace ncnn {
namespace {

template <class Byte>
struct Frame {
    pixel::Picture<Byte> luma, chroma;
};

template <class Byte>
std::optional<Frame<Byte>> frame_of(Byte* data, int w, int h) {
    const pixel::Picture<Byte> luma{data, w, h, 1, w};
    if (!usable(luma)) return {};
    if (w % 2 == 0 && h % 2 == 0) return Frame<Byte>{luma, {luma.row(h), w / 2, h / 2, 2, w}};
    tessera::log_message("a YUV 4:2:0 frame has even sides, not ", w, " by ", h);
    return {};
}

/// What a chroma pair adds to the luma, in 64ths: ncnn's approximation of full-range BT.601.
struct Tint {
    Tint(int u, int v) : red(90 * (v - 128)), green(-46 * (v - 128) - 22 * (u - 128)), blue(113 * (u - 128)) {}

    void write(int luma, unsigned char* rgb) const {
        for (const int added : {red, green, blue}) *rgb++ = std::clamp((luma + added) >> 6, 0, 255);
    }

    int red, green, blue;
};

void to_rgb(const unsigned char* data, int w, int h, unsigned char* rgb, int u_index) {
    const auto frame = frame_of(data, w, h);
    if (!frame) return;
    for (int y = 0; y < h; y++) {
        const unsigned char *luma = frame->luma.row(y), *chroma = frame->chroma.row(y / 2);
        for (int x = 0; x < w; x += 2, rgb += 6) {
            const Tint tint(chroma[x + u_index], chroma[x + 1 - u_index]);
            tint.write(luma[x] * 64, rgb);
            tint.write(luma[x + 1] * 64, rgb + 3);
        }
    }
}

/// Calls `draw(picture, divisor of coordinates, colour, thickness)` for both pictures.
template <class Draw>
void draw_on_frame(unsigned char* data, int w, int h, unsigned colour, int thickness, Draw draw) {
    const auto frame = frame_of(data, w, h);
    if (!frame) return;
    draw(frame->luma, 1, colour, thickness);
    draw(frame->chroma, 2, colour >> 8, thickness > 1 ? thickness / 2 : thickness);
}

}  // namespace

void yuv420sp2rgb(const unsigned char* frame, int w, int h, unsigned char* rgb) { to_rgb(frame, w, h, rgb, 1); }
void yuv420sp2rgb_nv12(const unsigned char* frame, int w, int h, unsigned char* rgb) { to_rgb(frame, w, h, rgb, 0); }

void yuv420sp2rgb_half(const unsigned char* frame, int w, int h, unsigned char* rgb) {
    const auto planes = frame_of(frame, w, h);
    if (!planes) return;
    for (int y = 0; y < h; y += 2) {
        const unsigned char *upper = planes->luma.row(y), *lower = upper + w, *chroma = planes->chroma.row(y / 2);
        for (int x = 0; x < w; x += 2, rgb += 3)
            Tint(chroma[x + 1], chroma[x]).write((upper[x] + upper[x + 1] + lower[x] + lower[x + 1]) * 16, rgb);
    }
}

void resize_bilinear_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h) {
    const auto from = frame_of(in, in_w, in_h);
    const auto to = frame_of(out, w, h);
    if (!from || !to) return;
    pixel::resize(from->luma, to->luma);
    pixel::resize(from->chroma, to->chroma);
}

void kanna_rotate_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h,
                           int orientation) {
    const auto from = frame_of(in, in_w, in_h);
    const auto to = frame_of(out, w, h);
    if (!from || !to) return;
    pixel::rotate(from->luma, to->luma, orientation);
    pixel::rotate(from->chroma, to->chroma, orientation);
}

void warpaffine_bilinear_yuv420sp(const unsigned char* in, int in_w, int in_h, unsigned char* out, int w, int h,
                                  const float* matrix, int border, unsigned colour) {
    const auto from = frame_of(in, in_w, in_h);
    const auto to = frame_of(out, w, h);
    if (!from || !to) return;
    const float halved[] = {matrix[0], matrix[1], matrix[2] / 2, matrix[3], matrix[4], matrix[5] / 2};
    pixel::warp(from->luma, to->luma, matrix, border, colour);
    pixel::warp(from->chroma, to->chroma, halved, border, colour >> 8);
}

void draw_rectangle_yuv420sp(unsigned char* frame, int w, int h, int left, int top, int width, int height,
                             unsigned colour, int thickness) {
    draw_on_frame(frame, w, h, colour, thickness, [&](const pixel::Target& to, int k, unsigned paint, int stroke) {
        pixel::rectangle(to, left / k, top / k, width / k, height / k, paint, stroke);
    });
}

void draw_circle_yuv420sp(unsigned char* frame, int w, int h, int x, int y, int radius, unsigned colour,
                          int thickness) {
    draw_on_frame(frame, w, h, colour, thickness, [&](const pixel::Target& to, int k, unsigned paint, int stroke) {
        pixel::circle(to, x / k, y / k, radius / k, paint, stroke);
    });
}

void draw_line_yuv420sp(unsigned char* frame, int w, int h, int x0, int y0, int x1, int y1, unsigned colour,
                        int thickness) {
    draw_on_frame(frame, w, h, colour, thickness, [&](const pixel::Target& to, int k, unsigned paint, int stroke) {
        pixel::line(to, x0 / k, y0 / k, x1 / k, y1 / k, paint, stroke);
    });
}

}  // namespace ncnn
