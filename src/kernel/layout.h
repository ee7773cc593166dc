#pragma once

#include <optional>

#include "core/shape.h"

namespace tessera {

/// Where a tensor's elements lie, counted in elements from the start of its storage.
///
/// Each axis is split into factors with a stride each. A planar or channels-last tensor has one factor to an axis.
/// Elempack 4 splits the channels in two, and so does a channel shuffle; a pixel shuffle splits them in three.
class Layout {
public:
    struct Factor {
        int32_t axis = 0;
        int32_t extent = 1;
        int32_t stride = 0;

        friend bool operator==(const Factor&, const Factor&) = default;
    };
    /// Ordered by axis, and outermost first within one. Axes of extent 1 have none.
    using Factors = SmallVector<Factor, 12>;

    static Layout strided(const Dims& shape, const Dims& strides);
    static Layout row_major(const Dims& shape) { return strided(shape, dense_strides(shape)); }
    /// The axes nest in `order`, outermost first, and the innermost is padded to suit vector loads.
    static Layout padded(const Dims& shape, const Dims& order);
    /// ncnn's layout of a blob: `pack` indices of axis 1 lie together, and `channel_step` elements separate such packs.
    static Layout packed(const Dims& shape, int pack, int64_t channel_step, int64_t batch_step);

    int64_t offset() const { return offset_; }
    const Factors& factors() const { return factors_; }
    /// The factors of an index that runs over `axes` in row-major order, with neighbours merged where they can be.
    Factors factors_of(const Dims& axes) const;

    /// The lowest position that an element has, and one past the highest.
    int64_t begin() const;
    int64_t end() const;
    /// No axis has more than one factor.
    bool is_plain() const;
    /// All `rank` axes, from the largest stride to the smallest. Those that do not move come first.
    Dims axis_order(int rank) const;

    /// These fail where factors would have to be cut at a point that does not divide them.
    std::optional<Layout> reshaped(const Dims& shape) const;
    std::optional<Layout> sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
    Layout permuted(const Dims& order) const;
    Layout broadcast(const Dims& from, const Dims& to) const;

    friend bool operator==(const Layout&, const Layout&) = default;

private:
    void add_factor(int64_t axis, int64_t extent, int64_t stride);

    int64_t offset_ = 0;
    Factors factors_;
};

/// first, first + 1, ..., last - 1.
Dims axis_range(int first, int last);
/// The order of [n, c, spatial...] that puts the channels innermost.
Dims channels_last(int rank);
/// The strides of `Layout::padded`.
Dims padded_strides(const Dims& shape, const Dims& order);

}  // namespace tessera
