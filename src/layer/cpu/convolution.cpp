#include <algorithm>
#include <cstring>

#include "layer/cpu/window_walk.h"

namespace tessera::cpu {
namespace {

/// The sizes of one group's matrix product.
struct GroupShape {
    int64_t groups, inputs, outputs;
};

void convolve_depthwise(const WindowWalk& walk, const Tensor& weights, const Context& context) {
    const Tensor by_tap = context.dense_weights(weights.permuted({2, 1, 0}));
    walk.for_each_run(by_tap.data.get(),
                      [](const WindowRun& run, int64_t, int64_t) { vector_kernels().window_dot(run); });
}

/// Writes the windows of `count` pixels from `first` on as rows of [taps, channels], for one group's channels.
void gather_windows(const WindowWalk& walk, int64_t first, int64_t count, int64_t channel, int64_t channels,
                    float* out) {
    const AxisTaps& x = walk.axes[2];
    const int64_t width = walk.outputs(2);
    const int64_t length = walk.taps() * channels;
    const int64_t pixel_stride = walk.input.strides[3];
    const bool taps_adjoin = x.input_step * pixel_stride == channels;
    std::fill_n(out, count * length, 0.F);
    for (int64_t row = first / width; row * width < first + count; row++) {
        const int64_t begin = std::max<int64_t>(first - row * width, 0);
        const int64_t end = std::min(first + count - row * width, width);
        walk.for_each_input_row(row, [&](int64_t first_tap, const float* input_row) {
            for (int64_t column = begin; column < end; column++) {
                const AxisTaps::Span& span = x.spans[column];
                const float* from = input_row + span.input * pixel_stride + channel;
                float* to = out + (row * width + column - first) * length + (first_tap + span.tap) * channels;
                const int64_t taps_at_once = taps_adjoin ? span.count : 1;
                for (int64_t i = 0; i < span.count; i += taps_at_once) {
                    std::memcpy(to + i * channels, from + i * x.input_step * pixel_stride,
                                taps_at_once * channels * sizeof(float));
                }
            }
        });
    }
}

/// Whether the input, as it lies in memory, already is the matrix of windows.
bool is_pointwise(const WindowWalk& walk) {
    int64_t stride = walk.input.strides[3];
    for (int axis = 2; axis >= 0; axis--) {
        const std::vector<AxisTaps::Span>& spans = walk.axes[axis].spans;
        const int64_t extent = walk.input.shape[axis + 1];
        if (walk.axes[axis].size != 1 || walk.outputs(axis) != extent) return false;
        if (spans.front().count == 0 || spans.back().count == 0) return false;
        stride *= extent;
        if (walk.input.shape[axis] > 1 && walk.input.strides[axis] != stride) return false;
    }
    return true;
}

void convolve(const WindowWalk& walk, const GroupShape& group, const Tensor& weights, const Context& context) {
    const Tensor matrix = context.dense_weights(weights.permuted({0, 2, 1}));
    const int64_t length = walk.taps() * group.inputs;
    const int64_t pixels = walk.rows() * walk.outputs(2);
    const int64_t all_outputs = group.groups * group.outputs;
    const bool pointwise = is_pointwise(walk);

    // Each product repacks the weights, so blocks have enough pixels to pay for that; threads that get no block of
    // their own share one by its outputs.
    constexpr int64_t kBlockPixels = 256;
    int64_t blocks = ceil_div(pixels, kBlockPixels);
    if (blocks >= context.threads) blocks = std::min(round_up(blocks, context.threads), pixels);
    const int64_t parts =
        std::min(ceil_div(int64_t{context.threads}, blocks * group.groups), ceil_div(group.outputs, 16));
    const int64_t cost = pixels / blocks * length * (group.outputs / parts) / 16;

    context.parallel_for(blocks * group.groups * parts, cost, [&](int64_t begin, int64_t end) {
        const Tensor windows = pointwise ? Tensor{} : context.allocate({ceil_div(pixels, blocks), length});
        for (int64_t task = begin; task < end; task++) {
            const int64_t part = task % parts;
            const int64_t g = task / parts % group.groups;
            const int64_t block = task / parts / group.groups;
            const int64_t first = pixels * block / blocks;
            const int64_t count = pixels * (block + 1) / blocks - first;
            const int64_t skipped = group.outputs * part / parts;
            const int64_t output = g * group.outputs + skipped;

            MatrixView rows{windows.data.get(), length, 1};
            if (pointwise) {
                rows = {walk.input.data.get() + first * walk.input.strides[3] + g * group.inputs, walk.input.strides[3],
                        1};
            } else {
                gather_windows(walk, first, count, g * group.inputs, group.inputs, windows.data.get());
            }
            vector_kernels().multiply(count, group.outputs * (part + 1) / parts - skipped, length, rows,
                                      {matrix.data.get() + output * length, 1, length},
                                      walk.result.data.get() + first * all_outputs + output, all_outputs);
        }
    });
}

/// Each output row multiplies the input rows that reach it by one row of taps, and collects its share.
void convolve_transposed(const WindowWalk& walk, const GroupShape& group, const Tensor& weights,
                         const Context& context) {
    const Dims by_group{group.groups, group.outputs, group.inputs, walk.taps()};
    const Tensor matrix = context.dense_weights(reshape(weights, by_group, context).permuted({0, 3, 1, 2}));
    const AxisTaps& x = walk.axes[2];
    const int64_t width = walk.input.shape[3];
    const int64_t length = x.size * group.outputs;
    const int64_t all_outputs = group.groups * group.outputs;

    context.parallel_for(walk.rows(), width * length * walk.channels() / 16, [&](int64_t begin, int64_t end) {
        const Tensor products = context.allocate({width, length});
        for (int64_t row = begin; row < end; row++) {
            float* out = walk.result.data.get() + row * walk.outputs(2) * all_outputs;
            std::fill_n(out, walk.outputs(2) * all_outputs, 0.F);
            walk.for_each_input_row(row, [&](int64_t first_tap, const float* input_row) {
                for (int64_t g = 0; g < group.groups; g++) {
                    const float* taps =
                        matrix.data.get() + (g * walk.taps() + first_tap) * group.outputs * group.inputs;
                    vector_kernels().multiply(width, length, group.inputs,
                                              {input_row + g * group.inputs, walk.input.strides[3], 1},
                                              {taps, 1, group.inputs}, products.data.get(), length);
                    float* sums = out + g * group.outputs;
                    for (const AxisTaps::Span& span : x.spans) {
                        for (int64_t i = 0; i < span.count; i++) {
                            const float* share = products.data.get() + (span.input + i * x.input_step) * length +
                                                 (span.tap + i * x.tap_step) * group.outputs;
#pragma omp simd
                            for (int64_t c = 0; c < group.outputs; c++) sums[c] += share[c];
                        }
                        sums += all_outputs;
                    }
                }
            });
        }
    });
}

}  // namespace

Tensor compute(const op::Convolution& convolution, const Call& call) {
    const WindowWalk walk(call, [&](int axis, int64_t inputs, int64_t outputs) {
        return (convolution.transposed ? AxisTaps::transposed : AxisTaps::plain)(convolution.windows[axis], inputs,
                                                                                 outputs);
    });
    const Dims& shape = call.inputs[1].shape;
    const GroupShape group{convolution.groups, shape[1], shape[0] / convolution.groups};
    const Tensor weights = reshape(call.inputs[1], {shape[0], shape[1], walk.taps()}, call.context);
    if (group.inputs == 1 && group.outputs == 1) {
        convolve_depthwise(walk, weights, call.context);
    } else if (convolution.transposed) {
        convolve_transposed(walk, group, weights, call.context);
    } else {
        convolve(walk, group, weights, call.context);
    }
    return walk.result;
}

}  // namespace tessera::cpu
