#pragma once

#include <numeric>

#include "plan/lowering.h"

namespace tessera {

/// A use of the one matrix multiply, y = x w^T.
struct Product {
    TensorRef x, w;
    /// In place of `w`: constant [groups * n, channels, window...], which is uploaded as the chosen loop wants it.
    Tensor weights;
    /// If it has parts, `weights` is only the first of them.
    op::Stack stack;
    /// If set, the one row of x is normalised by its root mean square, and multiplied by `row_scale`.
    std::optional<float> epsilon;
    TensorRef row_scale;
    /// Where the result goes if it is not the node's output.
    TensorRef* scratch = nullptr;

    /// Of one problem of the batch.
    int64_t m = 1, n = 1, channels = 1;
    int64_t batch = 1;
    /// The batch is of channel groups, which lie side by side in x and y, rather than of matrices.
    bool grouped = false;
    /// The model fixes N, K and the layout of `w`.
    bool weights_fixed = false;

    /// Rows run over the batch and then over M or N.
    Dims x_rows, x_cols, w_rows, w_cols, y_rows, y_cols;
    /// If set, x is an image and w has taps; `x_rows` and `x_cols` are unused.
    const op::Convolution* convolution = nullptr;
};

/// The channels that a tap takes along K.
constexpr int64_t channel_pitch(int64_t channels) { return channels <= 4 ? 4 : round_up(channels, 8); }

/// In a deconvolution, the distance between the taps that reach one phase.
inline int tap_step(const op::Window& window) { return window.stride / std::gcd(window.stride, window.dilation); }

/// With stride and dilation 1.
bool is_plain_3x3(const op::Convolution& convolution);

/// The problem with what the node and device allow filled in.
MatmulProblem matmul_problem(const Lowering& lowering, int64_t m, int64_t n, int64_t k, int64_t batch);

/// Sets the macros that choose a loop, and those of shader/lib/matrix_extensions.glsl.
void bind_matrices(DispatchBuilder& kernel, const Tile& tile);

void add_product(Lowering& lowering, const Product& product);

}  // namespace tessera
