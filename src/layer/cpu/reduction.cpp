#include <algorithm>
#include <cmath>
#include <limits>

#include "layer/cpu/operations.h"
#include "layer/cpu/vector_kernels.h"

namespace tessera::cpu {
namespace {

/// A tensor as dense [outer, length, inner], where `length` runs over the chosen axes in row-major order.
struct Groups {
    Dims order;  ///< of the tensor's axes in `values`
    Tensor values;
    int64_t outer = 1, length = 1, inner = 1;

    /// With `allow_inner`, axes that lie inside the chosen ones in memory stay there, which spares a copy.
    Groups(const Tensor& x, unsigned axes, bool allow_inner, const Context& context) {
        Dims inside;
        bool passed_chosen = false;
        for (const int64_t axis : memory_order(x)) {
            const int64_t extent = x.shape[static_cast<int>(axis)];
            if (axes >> axis & 1) {
                passed_chosen |= extent > 1;
            } else if (passed_chosen && allow_inner) {
                inside.push_back(axis);
                inner *= extent;
            } else {
                order.push_back(axis);
                outer *= extent;
            }
        }
        for (int axis = 0; axis < x.shape.size(); axis++) {
            if (axes >> axis & 1) order.push_back(axis);
        }
        for (const int64_t axis : inside) order.push_back(axis);
        length = x.size() / outer / inner;
        values = context.dense(x.permuted(order));
    }
};

/// Folds each group into a `State` with `step(state, value, position)`, and stores `finish(state)`.
template <class State, class Step, class Finish>
void fold(const Groups& groups, float* out, const Context& context, State initial, Step step, Finish finish) {
    constexpr int64_t kLanes = 256;
    const int64_t chunks = ceil_div(groups.inner, kLanes);
    context.parallel_for(groups.outer * chunks, groups.length * groups.inner / chunks, [&](int64_t begin, int64_t end) {
        std::array<State, kLanes> states;
        for (int64_t task = begin; task < end; task++) {
            const int64_t first = task % chunks * kLanes;
            const int64_t lanes = std::min(kLanes, groups.inner - first);
            const float* in = groups.values.data.get() + task / chunks * groups.length * groups.inner + first;
            std::fill_n(states.begin(), lanes, initial);
            if (groups.inner == 1) {
                State state = initial;
                for (int64_t i = 0; i < groups.length; i++) state = step(state, in[i], i);
                states[0] = state;
            } else {
                for (int64_t i = 0; i < groups.length; i++, in += groups.inner) {
#pragma omp simd
                    for (int64_t lane = 0; lane < lanes; lane++) states[lane] = step(states[lane], in[lane], i);
                }
            }
            std::transform(states.begin(), states.begin() + lanes, out + task / chunks * groups.inner + first, finish);
        }
    });
}

/// The mean, which is taken as zero unless `is_centred`, and the mean square about it.
std::pair<double, double> moments(const float* in, int64_t length, bool is_centred) {
    double mean = 0;
    if (is_centred) {
#pragma omp simd reduction(+ : mean)
        for (int64_t i = 0; i < length; i++) mean += in[i];
        mean /= static_cast<double>(length);
    }
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t i = 0; i < length; i++) squares += (in[i] - mean) * (in[i] - mean);
    return {mean, squares / static_cast<double>(length)};
}

void standardise(const op::Normalize& normalize, const float* in, float* out, int64_t length) {
    using Kind = op::Normalize::Kind;
    double mean = 0, variance = 0;
    std::tie(mean, variance) = moments(in, length, normalize.kind != Kind::RootMeanSquare);
    const double scale = 1 / (normalize.kind == Kind::Deviation ? std::sqrt(variance) + normalize.epsilon
                                                                : std::sqrt(variance + normalize.epsilon));
#pragma omp simd
    for (int64_t i = 0; i < length; i++) out[i] = static_cast<float>((in[i] - mean) * scale);
}

/// For operations that keep the shape: calls `work(in, out, length)` on each group that `axes` span.
template <class Work>
Tensor for_each_group(const Call& call, unsigned axes, Work work) {
    const Groups groups(call.inputs[0], axes, false, call.context);
    Tensor result = call.context.allocate(call.shape, groups.order);
    call.context.parallel_for(groups.outer, groups.length * 2, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin * groups.length; at < end * groups.length; at += groups.length)
            work(groups.values.data.get() + at, result.data.get() + at, groups.length);
    });
    return result;
}

}  // namespace

Tensor compute(const op::Reduce& reduce, const Call& call) {
    const Groups groups(call.inputs[0], reduce.axes, reduce.kind != op::Reduce::Kind::Moments, call.context);
    Tensor result = call.context.allocate(call.shape, groups.order);
    const double divisor = reduce.kind == op::Reduce::Kind::Mean ? static_cast<double>(groups.length) : 1;
    const auto accumulate = [&]<class Total>(Total initial, auto combine) {
        fold(
            groups, result.data.get(), call.context, initial,
            [&](Total total, float x, int64_t) { return combine(total, x); },
            [&](Total total) { return static_cast<float>(total / divisor); });
    };
    struct Best {
        float value;
        float position;
    };
    constexpr float kInfinity = std::numeric_limits<float>::infinity();

    switch (reduce.kind) {
        using enum op::Reduce::Kind;
        case Sum:
        case Mean: accumulate(0.0, [](double total, float x) { return total + x; }); break;
        case Max: accumulate(-kInfinity, [](float most, float x) { return x > most ? x : most; }); break;
        case Min: accumulate(kInfinity, [](float least, float x) { return x < least ? x : least; }); break;
        case Product: accumulate(1.0, [](double total, float x) { return total * x; }); break;
        case AbsoluteSum: accumulate(0.0, [](double total, float x) { return total + std::fabs(x); }); break;
        case SquareSum: accumulate(0.0, [](double total, double x) { return total + x * x; }); break;
        case ExpSum: accumulate(0.0, [](double total, float x) { return total + std::exp(x); }); break;
        case ArgMax:
            fold(
                groups, result.data.get(), call.context, Best{-kInfinity, 0},
                [](Best best, float x, int64_t i) { return x > best.value ? Best{x, static_cast<float>(i)} : best; },
                [](Best best) { return best.position; });
            break;
        case Moments:
            for (int64_t group = 0; group < groups.outer; group++) {
                const auto [mean, variance] =
                    moments(groups.values.data.get() + group * groups.length, groups.length, true);
                result.data.get()[2 * group] = static_cast<float>(mean);
                result.data.get()[2 * group + 1] = static_cast<float>(variance);
            }
            break;
    }
    return result;
}

Tensor compute(const op::Normalize& normalize, const Call& call) {
    return for_each_group(call, normalize.axes, [&](const float* in, float* out, int64_t length) {
        if (normalize.kind == op::Normalize::Kind::Softmax) {
            vector_kernels().softmax(in, out, length);
        } else {
            standardise(normalize, in, out, length);
        }
    });
}

Tensor compute(const op::ChannelEnergy& energy, const Call& call) {
    return for_each_group(call, 1U << 1, [&](const float* in, float* out, int64_t length) {
        std::fill_n(out, length, 0.F);
        for (int64_t shift = -energy.before; shift <= energy.after; shift++) {
            const int64_t first = std::max<int64_t>(-shift, 0), end = std::min(length, length - shift);
#pragma omp simd
            for (int64_t i = first; i < end; i++) out[i] += in[i + shift] * in[i + shift];
        }
    });
}

Tensor compute(const op::Scan& scan, const Call& call) {
    return for_each_group(call, 1U << scan.axis, [](const float* in, float* out, int64_t length) {
        double sum = 0;
        for (int64_t i = 0; i < length; i++) out[i] = static_cast<float>(sum += in[i]);
    });
}

}  // namespace tessera::cpu
