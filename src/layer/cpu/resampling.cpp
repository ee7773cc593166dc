#include <algorithm>

#include "layer/cpu/taps.h"
#include "layer/cpu/window_walk.h"

namespace tessera::cpu {
namespace {

/// For each axis of the walk and each output on it, how many taps an average counts.
std::array<std::vector<int64_t>, 3> counted_taps(const op::Pool& pool, const WindowWalk& walk, int spatial_axes) {
    std::array<std::vector<int64_t>, 3> counts;
    for (int axis = 0; axis < 3; axis++) {
        AxisTaps taps = walk.axes[axis];
        if (const int own = axis + spatial_axes - 3; own >= 0 && !pool.adaptive) {
            op::Window window = pool.windows[own];
            window.pad_before += pool.counted[own].begin;
            taps =
                AxisTaps::plain(window, int64_t{pool.counted[own].end} - pool.counted[own].begin, walk.outputs(axis));
        }
        for (const AxisTaps::Span& span : taps.spans) counts[axis].push_back(span.count);
    }
    return counts;
}

/// The input indices and weights of every output along one axis, `count` for each.
struct Interpolation {
    int count;
    std::vector<int64_t> indices;
    std::vector<float> weights;

    Interpolation(op::Resize::Kind kind, op::Resize::Axis axis, int64_t inputs, int64_t outputs)
        : count(tap_count(kind)) {
        for (int64_t output = 0; output < outputs; output++) {
            for (const Tap& tap : taps_around(kind, static_cast<float>(output) * axis.scale + axis.shift)) {
                indices.push_back(std::clamp<int64_t>(tap.index, 0, inputs - 1));
                weights.push_back(tap.weight);
            }
        }
    }
};

/// Resamples `axis` of a dense tensor.
Tensor interpolate(const Tensor& x, int axis, int64_t outputs, const Interpolation& taps, const Context& context) {
    Dims shape = x.shape;
    shape[axis] = outputs;
    Tensor result = context.allocate(shape);
    const int64_t inner = x.strides[axis];
    context.parallel_for(volume(shape, 0, axis + 1), inner * taps.count, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; line++) {
            const float* plane = x.data.get() + line / outputs * x.shape[axis] * inner;
            float* out = result.data.get() + line * inner;
            const int64_t first = line % outputs * taps.count;
            for (int64_t tap = first; tap < first + taps.count; tap++) {
                const float* in = plane + taps.indices[tap] * inner;
                const float weight = taps.weights[tap];
                if (tap == first) std::fill_n(out, inner, 0.F);
#pragma omp simd
                for (int64_t i = 0; i < inner; i++) out[i] += in[i] * weight;
            }
        }
    });
    return result;
}

}  // namespace

Tensor compute(const op::Pool& pool, const Call& call) {
    const WindowWalk walk(call, [&](int axis, int64_t inputs, int64_t outputs) {
        return pool.adaptive ? AxisTaps::adaptive(inputs, outputs)
                             : AxisTaps::plain(pool.windows[axis], inputs, outputs);
    });
    if (pool.kind == op::Pool::Kind::Max) {
        walk.for_each_run(nullptr, [](const WindowRun& run, int64_t, int64_t) { vector_kernels().window_max(run); });
        return walk.result;
    }

    const auto counts = counted_taps(pool, walk, call.shape.size() - 2);
    walk.for_each_run(nullptr, [&](const WindowRun& run, int64_t row, int64_t column) {
        const int64_t in_row = counts[0][row / walk.outputs(1) % walk.outputs(0)] * counts[1][row % walk.outputs(1)];
        // Pixels with the same taps may still differ in how much padding they count.
        const int64_t* in_column = &counts[2][column];
        std::vector<const float*> moved;
        for (int64_t done = 0; done < run.pixels;) {
            WindowRun part = run;
            part.pixels = 1;
            while (done + part.pixels < run.pixels && in_column[done + part.pixels] == in_column[done]) part.pixels++;
            if (done > 0) {
                moved.assign(run.inputs, run.inputs + run.taps);
                for (const float*& input : moved) input += done * run.input_step;
                part.inputs = moved.data();
                part.output += done * run.channels;
            }
            vector_kernels().window_sum(part, 1 / static_cast<float>(std::max<int64_t>(in_row * in_column[done], 1)));
            done += part.pixels;
        }
    });
    return walk.result;
}

Tensor compute(const op::Resize& resize, const Call& call) {
    const Dims order = channels_last(4);
    const Tensor x = call.context.dense(call.inputs[0].permuted(order));
    const int64_t height = call.shape[2];
    const int64_t width = call.shape[3];
    const Tensor wide = interpolate(x, 2, width, {resize.kind, resize.x, x.shape[2], width}, call.context);
    return interpolate(wide, 1, height, {resize.kind, resize.y, x.shape[1], height}, call.context)
        .permuted(inverse_permutation(order));
}

}  // namespace tessera::cpu
