#pragma once

#include <cstdint>

#include "graph/element_op.h"

namespace tessera::cpu {

/// One of the two strides is 1, and the other is not negative.
struct MatrixView {
    const float* data;
    int64_t row_stride;
    int64_t column_stride;
};

/// A run of output pixels, channels last, whose windows have the same taps inside the input.
struct WindowRun {
    const float* const* inputs;   ///< for each tap, the first pixel's channels
    const float* const* weights;  ///< for each tap, one factor for each channel
    int taps;
    int64_t channels;
    int64_t pixels;
    int64_t input_step;  ///< how far the inputs move from one pixel to the next
    float* output;
};

/// The single-threaded inner loops. They are written once, in vector_kernels_body.h, and compiled for each
/// instruction set.
struct VectorKernels {
    /// c [m, n] = a [m, k] times b [k, n].
    void (*multiply)(int64_t m, int64_t n, int64_t k, MatrixView a, MatrixView b, float* c, int64_t c_row_stride);
    /// `out` may be one of the operands.
    void (*map)(ElementOp function, const float* const* operands, float* out, int64_t count);
    void (*window_dot)(const WindowRun& run);
    /// These two read no weights.
    void (*window_sum)(const WindowRun& run, float scale);
    void (*window_max)(const WindowRun& run);
    void (*softmax)(const float* in, float* out, int64_t count);
};

/// The fastest set that this processor runs.
const VectorKernels& vector_kernels();

extern const VectorKernels kAvx2Kernels;

}  // namespace tessera::cpu
