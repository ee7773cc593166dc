// Resizing, rotating and warping pictures.

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <span>
#include <utility>

#include "api/pixel/picture.h"

namespace ncnn {
namespace pixel {
namespace {

bool usable_pair(const Source& from, const Target& to) {
    if (from.channels != to.channels) tessera::log_message("two pictures differ in their channels");
    return from.channels == to.channels && usable(from) && usable(to);
}

/// The two source positions that a resized position mixes, with weights in 2048ths. The fixed-point steps below give
/// the very bytes that models were validated on, in ncnn and OpenCV alike.
struct Taps {
    int first, second;
    int16_t first_weight, second_weight;
};

std::vector<Taps> bilinear_taps(int from, int to, int step) {
    std::vector<Taps> taps(to);
    const double scale = static_cast<double>(from) / to;
    const auto fixed = [](float weight) { return static_cast<int16_t>(std::lround(weight * 2048)); };
    for (int i = 0; i < to; i++) {
        const float position = std::max(0.0F, static_cast<float>((i + 0.5) * scale - 0.5));
        const int first = std::min(static_cast<int>(position), from - 1);
        const float fraction = first == from - 1 ? 0 : position - static_cast<float>(first);
        taps[i] = {first * step, std::min(first + 1, from - 1) * step, fixed(1 - fraction), fixed(fraction)};
    }
    return taps;
}

/// Resizes rows across. It first gathers each pixel's two sources, so that the arithmetic runs on dense arrays.
class RowResizer {
public:
    RowResizer(int from, int to, int channels)
        : channels_(channels), row_bytes_(from * channels), columns_(bilinear_taps(from, to, channels)) {
        for (const Taps& taps : columns_) {
            first_weights_.insert(first_weights_.end(), channels, taps.first_weight);
            second_weights_.insert(second_weights_.end(), channels, taps.second_weight);
        }
        firsts_.resize(first_weights_.size() + 1);
        seconds_.resize(firsts_.size());
    }

    void resize(const unsigned char* in, std::vector<int16_t>& resized) {
        with_channels(channels_, [&](auto channels) { gather<channels>(in, firsts_.data(), seconds_.data()); });
        resized.resize(first_weights_.size());
        int16_t* __restrict out = resized.data();
        for (size_t i = 0, end = resized.size(); i < end; i++)
            out[i] = static_cast<int16_t>((firsts_[i] * first_weights_[i] + seconds_[i] * second_weights_[i]) >> 4);
    }

private:
    template <size_t kChannels>
    void gather(const unsigned char* in, unsigned char* first, unsigned char* second) const {
        const auto copy = [&](Taps taps, size_t bytes) {
            memcpy(std::exchange(first, first + kChannels), in + taps.first, bytes);
            memcpy(std::exchange(second, second + kChannels), in + taps.second, bytes);
        };
        // Three channels move as one word, except at the end of the row.
        constexpr int kWord = std::bit_ceil(kChannels);
        const auto last_words =
            std::ranges::partition_point(columns_, [&](Taps taps) { return taps.second + kWord <= row_bytes_; });
// Unrolled, the copies are not made into a slower imitation of vector gathers.
#pragma GCC unroll 4
        for (const Taps taps : std::span(columns_.begin(), last_words)) copy(taps, kWord);
        for (const Taps taps : std::span(last_words, columns_.end())) copy(taps, kChannels);
    }

    int channels_, row_bytes_;
    std::vector<Taps> columns_;
    std::vector<int16_t> first_weights_, second_weights_;
    std::vector<unsigned char> firsts_, seconds_;
};

void blend_rows(const std::vector<int16_t>& upper, const std::vector<int16_t>& lower, Taps taps,
                unsigned char* __restrict out) {
    const auto weighted = [](int16_t value, int16_t weight) { return static_cast<int16_t>((value * weight) >> 16); };
    for (size_t i = 0, end = upper.size(); i < end; i++)
        out[i] =
            static_cast<int16_t>(weighted(upper[i], taps.first_weight) + weighted(lower[i], taps.second_weight) + 2) >>
            2;
}

/// Warps one pixel whose source position is (x, y), in 1024ths.
template <int kChannels>
void sample(const Source& from, int64_t x, int64_t y, const unsigned char* outside, unsigned char* out) {
    const int64_t left = x >> 10, top = y >> 10;
    const auto blend = [&, across = static_cast<int>(x & 1023), down = static_cast<int>(y & 1023)](auto tap) {
        const unsigned char *a = tap(0, 0), *b = tap(1, 0), *c = tap(0, 1), *d = tap(1, 1);
        for (int i = 0; i < kChannels; i++) {
            const int upper = a[i] * 1024 + (b[i] - a[i]) * across, lower = c[i] * 1024 + (d[i] - c[i]) * across;
            out[i] = (upper * 1024 + (lower - upper) * down + (1 << 19)) >> 20;
        }
    };
    const auto inside = [&](int dx, int dy) { return from.data + (top + dy) * from.stride + (left + dx) * kChannels; };
    if (left >= 0 && top >= 0 && left < from.w - 1 && top < from.h - 1) return blend(inside);
    blend([&](int dx, int dy) {
        return left + dx >= 0 && top + dy >= 0 && left + dx < from.w && top + dy < from.h ? inside(dx, dy) : outside;
    });
}

/// In 1024ths. Positions too far out to count, and NaN, are outside every picture.
int64_t fixed_position(double position) {
    return std::abs(position) < 0x1p40 ? std::llround(position * 1024) : int64_t{1} << 60;
}

}  // namespace

void resize(const Source& from, const Target& to) {
    if (!usable_pair(from, to)) return;
    RowResizer across(from.w, to.w, to.channels);
    const std::vector<Taps> rows = bilinear_taps(from.h, to.h, 1);

    // The two source rows in use, resized across. Neighbours differ in parity, so that picks the slot.
    std::vector<int16_t> resized[2];
    int held[2] = {-1, -1};
    const auto source_row = [&](int y) -> const std::vector<int16_t>& {
        std::vector<int16_t>& row = resized[y % 2];
        if (std::exchange(held[y % 2], y) != y) across.resize(from.row(y), row);
        return row;
    };
    for (int y = 0; y < to.h; y++)
        blend_rows(source_row(rows[y].first), source_row(rows[y].second), rows[y], to.row(y));
}

void rotate(const Source& from, const Target& to, int orientation) {
    if (!usable_pair(from, to)) return;
    const bool transposed = orientation >= 5;
    if (orientation < 1 || orientation > 8 || to.w != (transposed ? from.h : from.w) ||
        to.h != (transposed ? from.w : from.h))
        return tessera::log_message("orientation ", orientation, " does not turn ", from.w, " by ", from.h, " into ",
                                    to.w, " by ", to.h);

    const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const unsigned char* corner = from.at(from_right ? from.w - 1 : 0, from_bottom ? from.h - 1 : 0);
    ptrdiff_t x_step = from_right ? -from.channels : from.channels, y_step = from_bottom ? -from.stride : from.stride;
    if (transposed) std::swap(x_step, y_step);

    // A transposition goes by strips, so that the source rows that one strip reads stay in the cache.
    const int strip = transposed ? 64 : to.w;
    with_channels(to.channels, [=](auto channels) {
        for (int left = 0; left < to.w; left += strip)
            for (int y = 0, count = std::min(strip, to.w - left); y < to.h; y++) {
                const unsigned char* in = corner + y * y_step + left * x_step;
                unsigned char* out = to.at(left, y);
                if (x_step == channels)
                    memmove(out, in, static_cast<size_t>(count) * channels);
                else
                    for (ptrdiff_t x = 0; x < count; x++) memcpy(out + x * channels, in + x * x_step, channels);
            }
    });
}

void warp(const Source& from, const Target& to, const float* matrix, int border, unsigned colour) {
    if (!usable_pair(from, to)) return;
    if (border != BORDER_CONSTANT && border != BORDER_TRANSPARENT)
        return tessera::log_message("a warp's border is BORDER_CONSTANT or BORDER_TRANSPARENT, not ", border);

    const unsigned char constant[] = {channel_of(colour, 0), channel_of(colour, 1), channel_of(colour, 2),
                                      channel_of(colour, 3)};
    std::vector<std::pair<int64_t, int64_t>> shifts(to.w);
    for (int x = 0; x < to.w; x++)
        shifts[x] = {fixed_position(double{matrix[0]} * x), fixed_position(double{matrix[3]} * x)};

    with_channels(to.channels, [&, from](auto channels) {
        for (int y = 0; y < to.h; y++) {
            const int64_t x0 = fixed_position(double{matrix[1]} * y + matrix[2]),
                          y0 = fixed_position(double{matrix[4]} * y + matrix[5]);
            unsigned char* out = to.row(y);
            for (const auto& [dx, dy] : shifts) {
                sample<channels>(from, x0 + dx, y0 + dy, border == BORDER_CONSTANT ? constant : out, out);
                out += channels;
            }
        }
    });
}

}  // namespace pixel

namespace {

// A rotation with a uniform scale is a multiplication by a complex number.
using Point = std::complex<double>;

void store_similarity(Point factor, Point shift, float* matrix) {
    const double rows[] = {factor.real(), -factor.imag(), shift.real(), factor.imag(), factor.real(), shift.imag()};
    std::ranges::copy(rows, matrix);
}

}  // namespace

void get_rotation_matrix(float degrees, float scale, float x, float y, float* matrix) {
    // The y axis points down.
    const Point factor = double{scale} * std::polar(1.0, -degrees * std::numbers::pi / 180), centre(x, y);
    store_similarity(factor, centre - factor * centre, matrix);
}

void get_affine_transform(const float* from, const float* to, int count, float* matrix) {
    const auto point = [](const float* points, ptrdiff_t i) { return Point(points[2 * i], points[2 * i + 1]); };
    Point from_mean, to_mean, covariance;
    for (int i = 0; i < count; i++) {
        from_mean += point(from, i) / static_cast<double>(count);
        to_mean += point(to, i) / static_cast<double>(count);
    }
    double variance = 0;
    for (int i = 0; i < count; i++) {
        covariance += std::conj(point(from, i) - from_mean) * (point(to, i) - to_mean);
        variance += std::norm(point(from, i) - from_mean);
    }
    const Point factor = variance > 0 ? covariance / variance : 1;
    store_similarity(factor, to_mean - factor * from_mean, matrix);
}

void invert_affine_transform(const float* matrix, float* inverse) {
    const double a = matrix[0], b = matrix[1], x = matrix[2], c = matrix[3], d = matrix[4], y = matrix[5];
    const double determinant = a * d - b * c, adjugate[] = {d, -b, b * y - d * x, -c, a, c * x - a * y};
    for (const double entry : adjugate) *inverse++ = determinant == 0 ? 0 : static_cast<float>(entry / determinant);
}

}  // namespace ncnn
