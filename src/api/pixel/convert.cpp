// Between interleaved bytes and planar floats.

#include <array>
#include <bit>
#include <span>
#include <string_view>

#include "api/mat.h"
#include "api/pixel/picture.h"

namespace ncnn {
namespace {

/// Each format's channels, by `PixelType`. Y is grey.
constexpr std::array<std::string_view, 6> kFormats = {"", "RGB", "BGR", "Y", "RGBA", "BGRA"};

struct Conversion {
    std::string_view from, to;

    explicit Conversion(int type) {
        const unsigned first = type & Mat::PIXEL_FORMAT_MASK,
                       second = static_cast<unsigned>(type) >> Mat::PIXEL_CONVERT_SHIFT;
        if (first == 0 || first >= kFormats.size() || second >= kFormats.size()) {
            tessera::log_message(type, " is not a pixel type");
            return;
        }
        from = kFormats[first];
        to = kFormats[second ? second : first];
    }

    bool valid() const { return !from.empty(); }
    int from_channels() const { return static_cast<int>(from.size()); }
    int to_channels() const { return static_cast<int>(to.size()); }
};

/// Converts one row. `read(channel)` gives a function from x to a byte, and `write(channel, f)` stores every `f(x)`.
template <class Read, class Write>
void convert_row(const Conversion& conversion, Read read, Write write) {
    const auto source = [&](char name) { return read(conversion.from == "Y" ? 0 : conversion.from.find(name)); };
    for (int channel = 0; channel < conversion.to_channels(); channel++) {
        const char name = conversion.to[channel];
        if (name == 'A' && conversion.from_channels() < 4) {
            write(channel, [](int) { return 255; });
        } else if (name == 'Y' && conversion.from != "Y") {
            // ITU-R BT.601's weights, in 256ths.
            write(channel, [r = source('R'), g = source('G'), b = source('B')](int x) {
                return (77 * r(x) + 150 * g(x) + 29 * b(x)) >> 8;
            });
        } else {
            write(channel, source(name));
        }
    }
}

/// Gives each pixel a word, whose low bytes are its channels. Shifts and masks vectorise where strided bytes do not.
template <size_t kChannels>
void to_words(const unsigned char* __restrict row, std::span<uint32_t> words) {
    static_assert(std::endian::native == std::endian::little);
    // A whole word is one load, but at the last pixel it would reach past the row.
    constexpr size_t kLoaded = std::bit_ceil(kChannels);
    const auto word = [&](size_t x, size_t bytes) {
        uint32_t value = 0;
        memcpy(&value, row + x * kChannels, bytes);
        return value;
    };
    for (size_t x = 0; x + 1 < words.size(); x++) words[x] = word(x, kLoaded);
    words.back() = word(words.size() - 1, kChannels);
}

void to_planes(const pixel::Source& picture, const Conversion& conversion, Mat& planes) {
    std::vector<uint32_t> words(picture.w);
    for (int y = 0; y < picture.h; y++) {
        pixel::with_channels(picture.channels, [&](auto channels) { to_words<channels>(picture.row(y), words); });
        convert_row(
            conversion,
            [&](size_t channel) {
                return [word = words.data(), shift = 8 * static_cast<int>(channel)](int x) {
                    return static_cast<int>(word[x] >> shift & 0xff);
                };
            },
            [&](int channel, auto value) {
                float* __restrict row = planes.channel(channel).row(y);
                for (int x = 0, end = picture.w; x < end; x++) row[x] = static_cast<float>(value(x));
            });
    }
}

/// NaN becomes 0. Clamping before the cast keeps it defined, and this form of it vectorises.
int saturated(float value) {
    const float floored = value > 0 ? value : 0;
    return static_cast<int>(floored < 255 ? floored : 255);
}

void from_planes(const Mat& planes, const Conversion& conversion, const pixel::Target& picture) {
    const size_t w = picture.w;
    std::vector<unsigned char> rows(w * picture.channels);
    pixel::with_channels(picture.channels, [&](auto channels) {
        for (int y = 0; y < picture.h; y++) {
            convert_row(
                conversion,
                [&](size_t channel) {
                    return
                        [row = planes.channel(static_cast<int>(channel)).row(y)](int x) { return saturated(row[x]); };
                },
                [&](int channel, auto value) {
                    unsigned char* __restrict row = &rows[channel * w];
                    for (int x = 0, end = picture.w; x < end; x++) row[x] = value(x);
                });
            const unsigned char* __restrict planar = rows.data();
            unsigned char* __restrict out = picture.row(y);
            for (size_t x = 0, end = w; x < end; x++)
                for (int channel = 0; channel < channels; channel++)
                    out[x * channels + channel] = planar[channel * end + x];
        }
    });
}

template <class Byte>
pixel::Picture<Byte> picture_of(Byte* data, int w, int h, int channels, int stride = 0) {
    const int64_t dense = int64_t{w} * channels;
    return {data, w, h, channels, stride || dense > INT32_MAX ? stride : static_cast<int>(dense)};
}

}  // namespace

Mat Mat::from_pixels_roi_resize(const unsigned char* pixels, int type, int w, int h, int stride, int left, int top,
                                int width, int height, int new_w, int new_h, Allocator* from) {
    const Conversion conversion(type);
    const int channels = conversion.from_channels();
    const pixel::Source whole = picture_of(pixels, w, h, channels, stride);
    if (!conversion.valid() || !usable(whole)) return {};
    if (left < 0 || top < 0 || width <= 0 || height <= 0 || width > w - left || height > h - top) {
        tessera::log_message("the region of ", width, " by ", height, " at ", left, ", ", top, " is not inside the ", w,
                             " by ", h, " picture");
        return {};
    }
    pixel::Source region{whole.at(left, top), width, height, channels, whole.stride};

    Mat resized;
    if (new_w != width || new_h != height) {
        resized.create(new_w, new_h, static_cast<size_t>(channels), channels);
        const pixel::Target target = picture_of<unsigned char>(resized, new_w, new_h, channels);
        if (!usable(target)) return {};
        pixel::resize(region, target);
        region = picture_of<const unsigned char>(target.data, new_w, new_h, channels);
    }

    Mat planes(new_w, new_h, conversion.to_channels(), sizeof(float), from);
    if (!planes.empty()) to_planes(region, conversion, planes);
    return planes;
}

void Mat::to_pixels_resize(unsigned char* pixels, int type, int new_w, int new_h, int stride) const {
    const Conversion conversion(type);
    const int channels = conversion.to_channels();
    const pixel::Target target = picture_of(pixels, new_w, new_h, channels, stride);
    if (!conversion.valid() || !usable(target)) return;
    if (empty() || c < conversion.from_channels() || elemsize != sizeof(float) || elempack != 1)
        return tessera::log_message("to_pixels needs ", conversion.from_channels(), " channels of unpacked fp32");

    if (new_w == w && new_h == h) return from_planes(*this, conversion, target);
    Mat bytes(w, h, static_cast<size_t>(channels), channels);
    const pixel::Target full_size = picture_of<unsigned char>(bytes, w, h, channels);
    if (!usable(full_size)) return;
    from_planes(*this, conversion, full_size);
    pixel::resize(picture_of<const unsigned char>(full_size.data, w, h, channels), target);
}

void Mat::substract_mean_normalize(const float* means, const float* scales) {
    if (empty()) return;
    if (elembits() != 32) return tessera::log_message("substract_mean_normalize needs fp32");
    for (int b = 0; b < n; b++)
        for (int q = 0; q < c; q++) {
            float* values = static_cast<float*>(at(b * nstep + q * cstep));
            // Below three axes there is one channel, whatever the packing.
            const int lanes = dims >= 3 ? elempack : 1;
            const size_t count = plane_size() * elempack;
            for (int lane = 0; lane < lanes; lane++) {
                const float mean = means ? means[q * lanes + lane] : 0, scale = scales ? scales[q * lanes + lane] : 1;
                const auto apply = [&](float& value) { value = (value - mean) * scale; };
                // Only a loop with a known step vectorises.
                if (lanes == 1)
                    std::for_each_n(values, count, apply);
                else
                    for (size_t i = lane; i < count; i += lanes) apply(values[i]);
            }
        }
}

}  // namespace ncnn
