#include "layer/cpu/window_walk.h"

#include <algorithm>
#include <numeric>

namespace tessera::cpu {

AxisTaps AxisTaps::plain(const op::Window& window, int64_t inputs, int64_t outputs) {
    AxisTaps taps{std::vector<Span>(outputs), window.size, 1, window.dilation};
    for (int64_t output = 0; output < outputs; output++) {
        const int64_t start = output * window.stride - window.pad_before;
        const int64_t first = ceil_div(std::max<int64_t>(-start, 0), window.dilation);
        const int64_t last = std::min(taps.size, ceil_div(std::max<int64_t>(inputs - start, 0), window.dilation));
        taps.spans[output] = first < last ? Span{first, start + first * window.dilation, last - first} : Span{0, 0, 0};
    }
    return taps;
}

AxisTaps AxisTaps::transposed(const op::Window& window, int64_t inputs, int64_t outputs) {
    const int divisor = std::gcd(window.stride, window.dilation);
    AxisTaps taps{std::vector<Span>(outputs, {0, 0, 0}), window.size, window.stride / divisor,
                  -window.dilation / divisor};
    for (int64_t tap = 0; tap < window.size; tap++) {
        for (int64_t input = 0; input < inputs; input++) {
            const int64_t output = input * window.stride + tap * window.dilation - window.pad_before;
            if (output < 0 || output >= outputs) continue;
            Span& span = taps.spans[output];
            span = span.count == 0 ? Span{tap, input, 1} : Span{span.tap, span.input, span.count + 1};
        }
    }
    return taps;
}

AxisTaps AxisTaps::adaptive(int64_t inputs, int64_t outputs) {
    AxisTaps taps{std::vector<Span>(outputs), ceil_div(inputs, outputs) + 1};
    for (int64_t output = 0; output < outputs; output++) {
        const int64_t first = output * inputs / outputs;
        taps.spans[output] = {0, first, ceil_div((output + 1) * inputs, outputs) - first};
    }
    return taps;
}

WindowWalk::WindowWalk(const Call& call, const std::function<AxisTaps(int, int64_t, int64_t)>& taps_of)
    : context_(call.context), batch_(call.shape[0]) {
    const Tensor& x = call.inputs[0];
    const int rank = x.shape.size();
    for (int axis = 2; axis < rank; axis++) axes[axis + 3 - rank] = taps_of(axis - 2, x.shape[axis], call.shape[axis]);

    input = x.permuted(channels_last(rank));
    if (input.strides.back() != 1 || input.strides[rank - 2] < input.shape.back()) input = context_.dense(input);
    while (input.shape.size() < 5) {
        input.shape.insert(1, 1);
        input.strides.insert(1, 0);
    }
    result = context_.allocate(call.shape, channels_last(rank));
}

void WindowWalk::for_each_run(const float* weights,
                              const std::function<void(const WindowRun&, int64_t, int64_t)>& visit) const {
    // Neighbours join a run while they have the same taps and their inputs advance evenly.
    struct Columns {
        int64_t first, count, step;
    };
    const AxisTaps& x = axes[2];
    std::vector<Columns> runs{{0, 1, 0}};
    for (int64_t column = 1; column < outputs(2); column++) {
        const AxisTaps::Span& span = x.spans[column];
        const AxisTaps::Span& previous = x.spans[column - 1];
        const int64_t step = span.input - previous.input;
        Columns& run = runs.back();
        if (span.tap == previous.tap && span.count == previous.count && (run.count == 1 || run.step == step)) {
            run = {run.first, run.count + 1, step};
        } else {
            runs.push_back({column, 1, 0});
        }
    }

    context_.parallel_for(
        rows(), outputs(2) * channels() * std::min<int64_t>(taps(), 64) / 4, [&](int64_t begin, int64_t end) {
            std::vector<const float*> inputs;
            std::vector<const float*> factors;
            for (int64_t row = begin; row < end; row++) {
                for (const Columns& run : runs) {
                    const AxisTaps::Span& span = x.spans[run.first];
                    inputs.clear();
                    factors.clear();
                    for_each_input_row(row, [&](int64_t first_tap, const float* input_row) {
                        for (int64_t i = 0; i < span.count; i++) {
                            inputs.push_back(input_row + (span.input + i * x.input_step) * input.strides[3]);
                            if (weights)
                                factors.push_back(weights + (first_tap + span.tap + i * x.tap_step) * channels());
                        }
                    });
                    visit(
                        {inputs.data(), factors.data(), static_cast<int>(inputs.size()), channels(), run.count,
                         run.step * input.strides[3], result.data.get() + (row * outputs(2) + run.first) * channels()},
                        row, run.first);
                }
            }
        });
}

}  // namespace tessera::cpu
