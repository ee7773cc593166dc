#pragma once

#include <cfloat>

#include "layer/cpu/element_functions.h"
#include "layer/cpu/vector_kernels.h"

/// Everything here has internal linkage, so that the linker never swaps one instruction set's code for another's.
namespace tessera::cpu {
namespace {

using Results = Eigen::Map<Eigen::ArrayXf>;

template <int Order>
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Order>;

template <class Visitor>
void with_eigen_view(MatrixView view, int64_t rows, int64_t columns, Visitor visit) {
    using Stride = Eigen::OuterStride<>;
    if (view.column_stride == 1) {
        visit(Eigen::Map<const Matrix<Eigen::RowMajor>, 0, Stride>(view.data, rows, columns, Stride(view.row_stride)));
    } else {
        visit(
            Eigen::Map<const Matrix<Eigen::ColMajor>, 0, Stride>(view.data, rows, columns, Stride(view.column_stride)));
    }
}

inline void multiply(int64_t m, int64_t n, int64_t k, MatrixView a, MatrixView b, float* c, int64_t c_row_stride) {
    Eigen::Map<Matrix<Eigen::RowMajor>, 0, Eigen::OuterStride<>> product(c, m, n, Eigen::OuterStride<>(c_row_stride));
    with_eigen_view(a, m, k, [&](const auto& left) {
        with_eigen_view(b, k, n, [&](const auto& right) { product.noalias() = left * right; });
    });
}

template <auto Function, int Arity>
void map_with(const float* const* operands, float* out, int64_t count) {
    const float* a = operands[0];
    const float* b = operands[Arity > 1 ? 1 : 0];
    const float* c = operands[Arity - 1];
    if constexpr (requires { Function(Values(a, count)); }) {
        Results(out, count) = Function(Values(a, count));
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            if constexpr (Arity == 1) out[i] = Function(a[i]);
            if constexpr (Arity == 2) out[i] = Function(a[i], b[i]);
            if constexpr (Arity == 3) out[i] = Function(a[i], b[i], c[i]);
        }
    }
}

inline void map(ElementOp function, const float* const* operands, float* out, int64_t count) {
    switch (function) {
#define TESSERA_CASE(name, arity) \
    case ElementOp::name: return map_with<op_##name, arity>(operands, out, count);
        TESSERA_ELEMENT_OPS(TESSERA_CASE)
#undef TESSERA_CASE
    }
}

template <class Lanes>
auto load(const float* from) {
    return Eigen::Map<const Lanes>(from);
}

/// Folds the taps of the channels from `first` on into registers, `Width` at a time and then the rest in narrower
/// groups. `fold(total, input, tap, channel)` takes in one tap.
template <int Width, class Fold>
void fold_windows(const WindowRun& run, int64_t first, float initial, float scale, Fold fold) {
    using Lanes = Eigen::Array<float, Width, 1>;
    const int64_t last = first + (run.channels - first) / Width * Width;
    for (int64_t pixel = 0; pixel < run.pixels && first < last; pixel++) {
        for (int64_t channel = first; channel < last; channel += Width) {
            Lanes total = Lanes::Constant(initial);
            const int64_t offset = pixel * run.input_step + channel;
            for (int tap = 0; tap < run.taps; tap++) fold(total, load<Lanes>(run.inputs[tap] + offset), tap, channel);
            Eigen::Map<Lanes>(run.output + pixel * run.channels + channel) = total * scale;
        }
    }
    if constexpr (Width > 1) fold_windows<(Width > 8 ? 8 : Width > 4 ? 4 : 1)>(run, last, initial, scale, fold);
}

inline constexpr int kWidestFold = 32;

inline void window_dot(const WindowRun& run) {
    fold_windows<kWidestFold>(run, 0, 0, 1, [&]<class Lanes>(Lanes& total, const auto& x, int tap, int64_t channel) {
        total += x * load<Lanes>(run.weights[tap] + channel);
    });
}

inline void window_sum(const WindowRun& run, float scale) {
    fold_windows<kWidestFold>(run, 0, 0, scale, [](auto& total, const auto& x, int, int64_t) { total += x; });
}

inline void window_max(const WindowRun& run) {
    fold_windows<kWidestFold>(run, 0, -FLT_MAX, 1,
                              [](auto& total, const auto& x, int, int64_t) { total = total.max(x); });
}

inline void softmax(const float* in, float* out, int64_t count) {
    const Values x(in, count);
    Results y(out, count);
    y = (x - x.maxCoeff()).exp();
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) sum += out[i];
    y *= static_cast<float>(1 / sum);
}

inline constexpr VectorKernels kKernels{multiply, map, window_dot, window_sum, window_max, softmax};

}  // namespace
}  // namespace tessera::cpu
