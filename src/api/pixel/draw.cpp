// Shapes, painted as spans of rows. Coordinates are doubles, in which no int overflows.

#include <cmath>

#include "api/pixel/picture.h"

namespace ncnn::pixel {
namespace {

/// The numbers from `first` to `last`. Empty when `last` is the smaller.
struct Span {
    double first = 0, last = -1;

    bool empty() const { return last < first; }
    Span operator&(const Span& other) const { return {std::max(first, other.first), std::min(last, other.last)}; }
    /// The smallest span that holds both.
    Span operator|(const Span& other) const {
        if (empty() || other.empty()) return empty() ? other : *this;
        return {std::min(first, other.first), std::max(last, other.last)};
    }
};

/// Calls `visit` with each whole number that is in the span and below `limit`, from 0.
template <class Visit>
void for_each_index(const Span& span, int limit, Visit visit) {
    const Span clipped = span & Span{0, limit - 1.0};
    if (clipped.empty()) return;
    for (int i = static_cast<int>(std::ceil(clipped.first)), last = static_cast<int>(clipped.last); i <= last; i++)
        visit(i);
}

/// Paints row `y` over `outer`, less `hole`.
void paint(const Target& to, int y, const Span& outer, const Span& hole, unsigned colour) {
    const auto fill = [&](const Span& span) {
        for_each_index(span, to.w, [&](int x) {
            for (int channel = 0; channel < to.channels; channel++) to.at(x, y)[channel] = channel_of(colour, channel);
        });
    };
    if (hole.empty()) return fill(outer);
    fill({outer.first, std::ceil(hole.first) - 1});
    fill({std::floor(hole.last) + 1, outer.last});
}

/// Where a row that is `dy` from the centre crosses a disc.
Span chord(double x, double dy, double radius) {
    if (std::abs(dy) > radius) return {};
    const double half = std::sqrt(radius * radius - dy * dy);
    return {x - half, x + half};
}

/// The x for which `slope * x + offset` is in `range`.
Span solve(double slope, double offset, const Span& range) {
    if (slope == 0) return range.first <= offset && offset <= range.last ? Span{-HUGE_VAL, HUGE_VAL} : Span{};
    const double a = (range.first - offset) / slope, b = (range.last - offset) / slope;
    return {std::min(a, b), std::max(a, b)};
}

}  // namespace

void rectangle(const Target& to, int left, int top, int width, int height, unsigned colour, int thickness) {
    if (!usable(to)) return;
    const int outward = thickness < 0 ? 0 : thickness / 2;
    const auto grown = [](double first, double count, double by) { return Span{first - by, first + count - 1 + by}; };
    const Span hole_rows = thickness < 0 ? Span{} : grown(top, height, outward - thickness);
    for_each_index(grown(top, height, outward), to.h, [&](int y) {
        const bool hollow = hole_rows.first <= y && y <= hole_rows.last;
        paint(to, y, grown(left, width, outward), hollow ? grown(left, width, outward - thickness) : Span{}, colour);
    });
}

void circle(const Target& to, int x, int y, int radius, unsigned colour, int thickness) {
    if (!usable(to)) return;
    const double outer = radius + std::max(thickness, 0) / 2.0, inner = thickness < 0 ? -1 : outer - thickness;
    for_each_index({y - outer, y + outer}, to.h, [&](int row) {
        const double dy = static_cast<double>(row) - y;
        paint(to, row, chord(x, dy, outer), chord(x, dy, inner), colour);
    });
}

void line(const Target& to, int x0, int y0, int x1, int y1, unsigned colour, int thickness) {
    if (!usable(to) || thickness <= 0) return;
    // A band with round ends. An even thickness has no middle pixel, so its axis runs between pixels.
    const double radius = thickness / 2.0, shift = thickness % 2 ? 0 : -0.5, x = x0 + shift, y = y0 + shift;
    const double dx = static_cast<double>(x1) - x0, dy = static_cast<double>(y1) - y0, length = std::hypot(dx, dy);
    for_each_index({std::min(y, y + dy) - radius, std::max(y, y + dy) + radius}, to.h, [&](int row) {
        const double down = row - y;
        const Span along = solve(dx, down * dy - x * dx, {0, length * length});
        const Span across = solve(dy, -down * dx - x * dy, {-radius * length, radius * length});
        const Span band = length > 0 ? along & across : Span{};
        paint(to, row, band | chord(x, down, radius) | chord(x + dx, down - dy, radius), {}, colour);
    });
}

}  // namespace ncnn::pixel
