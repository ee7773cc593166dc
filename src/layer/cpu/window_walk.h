#pragma once

#include <array>
#include <vector>

#include "layer/cpu/operations.h"
#include "layer/cpu/vector_kernels.h"

namespace tessera::cpu {

/// Which taps of each output's window lie inside the input, along one axis.
struct AxisTaps {
    /// `count` taps from number `tap` on, which read from index `input` on.
    struct Span {
        int64_t tap = 0;
        int64_t input = 0;
        int64_t count = 1;
    };
    std::vector<Span> spans{1};  ///< for each output
    int64_t size = 1;            ///< of a whole window
    int64_t tap_step = 1;        ///< within a span
    int64_t input_step = 1;

    static AxisTaps plain(const op::Window& window, int64_t inputs, int64_t outputs);
    static AxisTaps transposed(const op::Window& window, int64_t inputs, int64_t outputs);
    static AxisTaps adaptive(int64_t inputs, int64_t outputs);
};

/// Walks the windows of an operation over one to three axes, as three: depth, height and width.
class WindowWalk {
public:
    /// `taps_of(axis, inputs, outputs)` describes each spatial axis.
    WindowWalk(const Call& call, const std::function<AxisTaps(int, int64_t, int64_t)>& taps_of);

    /// Output rows, over the batch, depth and height.
    int64_t rows() const { return batch_ * outputs(0) * outputs(1); }
    int64_t outputs(int axis) const { return static_cast<int64_t>(axes[axis].spans.size()); }
    int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }
    int64_t channels() const { return input.shape[4]; }

    /// Calls `visit(first_tap, input_row)` for each row of the window that lies inside the input.
    template <class Visitor>
    void for_each_input_row(int64_t row, Visitor&& visit) const {
        const AxisTaps::Span& y = axes[1].spans[row % outputs(1)];
        const AxisTaps::Span& z = axes[0].spans[row / outputs(1) % outputs(0)];
        const float* image = input.data.get() + row / outputs(1) / outputs(0) * input.strides[0];
        for (int64_t k = 0; k < z.count; k++) {
            for (int64_t j = 0; j < y.count; j++) {
                visit(((z.tap + k * axes[0].tap_step) * axes[1].size + y.tap + j * axes[1].tap_step) * axes[2].size,
                      image + (z.input + k * axes[0].input_step) * input.strides[1] +
                          (y.input + j * axes[1].input_step) * input.strides[2]);
            }
        }
    }

    /// For operations that keep channels apart: calls `visit(run, row, column)` on runs that cover the result.
    /// `weights` is null or [taps, channels].
    void for_each_run(const float* weights, const std::function<void(const WindowRun&, int64_t, int64_t)>& visit) const;

    std::array<AxisTaps, 3> axes;
    Tensor input;   ///< [n, depth, height, width, channels], with contiguous channels
    Tensor result;  ///< uninitialised, channels last in memory

private:
    const Context& context_;
    int64_t batch_;
};

}  // namespace tessera::cpu
