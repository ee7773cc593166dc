#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace tessera {

/// How the outputs of one image are cut into blocks, each of which one tile computes.
struct Patches {
    int64_t block_y = 0, block_x = 0;
    int64_t count = 0;  ///< 0 if not even one output fits
};

/// A depthwise convolution or a pool that runs on a product's tiles before they leave the workgroup.
struct WindowStage {
    struct Axis {
        int64_t input = 1, output = 1;
        int size = 1, stride = 1;

        int64_t inputs_for(int64_t outputs) const { return std::min(input, (outputs - 1) * stride + size); }
        int64_t outputs_from(int64_t inputs) const {
            return inputs >= input ? output : inputs < size ? 0 : std::min(output, (inputs - size) / stride + 1);
        }
        friend auto operator<=>(const Axis&, const Axis&) = default;
    };
    Axis y, x;
    bool weighted = false;

    int64_t taps() const { return int64_t{y.size} * x.size; }
    /// The fewest blocks whose inputs fit a tile of this many rows and, with one more pixel on every side, a
    /// `halo_room` of so many pixels, if that is not 0.
    Patches patches(int rows, int halo_room) const;

    friend auto operator<=>(const WindowStage&, const WindowStage&) = default;
};

}  // namespace tessera
