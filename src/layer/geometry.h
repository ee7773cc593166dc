#pragma once

#include "layer/weights.h"

namespace tessera::layers {

/// A sliding window's parameters over one to three axes, outermost first.
struct Geometry {
    /// Pads that keep the size, before the stride, by putting an odd element after the input or before it.
    enum class Same : uint8_t { No, ExtraAfter, ExtraBefore };

    struct Axis {
        int size = 1, stride = 1, dilation = 1;
        int before = 0, after = 0;

        int64_t span() const { return int64_t{dilation} * (size - 1) + 1; }
        int64_t padded(int64_t input) const { return input + before + after; }
        /// Not positive if the window does not fit.
        int64_t outputs(int64_t input) const {
            return padded(input) < span() ? 0 : (padded(input) - span()) / stride + 1;
        }
        /// Splits `total` between `before` and `after`.
        void share(int64_t total, Same same);
    };

    /// With the ids that convolutions use. `has_kernel` is false if the kernel's size comes from an input.
    static Geometry of_convolution(const Params& params, int axes, bool has_kernel = true);
    static Geometry of_pooling(const Params& params, int axes);

    int64_t taps() const;
    /// With explicit pads for an input [n, c, spatial...].
    Geometry fitted(const Dims& input) const;
    op::Windows windows() const;
    Dims outputs(const Dims& input) const;
    /// Pads `x` with `value`, and sets the pads to zero.
    Value take_padding(Builder& builder, const Value& x, float value);

    SmallVector<Axis, 3> axes;
    Same same = Same::No;
};

/// Reads ids `first`, `first + id_step` and so on for w, h and d, each defaulting to w's value, and returns them
/// outermost first.
Dims per_axis(const Params& params, int axes, int first, int id_step, int fallback, Range range);

/// The float weights of a convolution with that window.
Filters::Description describe_filters(const Params& params, const Geometry& geometry);

/// Lays windows along an axis, and sums where they overlap: x [outer, taps, middle, windows, inner] gives
/// [outer, middle, length, inner], which starts `axis.before` into the first window.
Value overlap_add(Builder& builder, Value x, const Geometry::Axis& axis, int64_t length);

/// The most that a kernel size, stride, dilation or pad may be.
inline constexpr int kMaxWindowParameter = 1 << 24;

}  // namespace tessera::layers
