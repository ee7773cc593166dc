#include <algorithm>
#include <array>

#include "layer/cpu/operations.h"
#include "layer/cpu/taps.h"

namespace tessera::cpu {
namespace {

using Border = op::Sample::Border;
using Combine = op::Sample::Combine;

/// Far outside any input, and still exact in a 32-bit integer.
constexpr float kFarthest = 1 << 24;

/// The element that shows at `index`, or -1 for a zero.
int64_t source_index(int64_t index, int64_t extent, Border border) {
    if (index >= 0 && index < extent) return index;
    if (border == Border::Zero) return -1;
    if (border != Border::MirrorCentre && border != Border::MirrorEdge) return index < 0 ? 0 : extent - 1;
    const int64_t repeated = border == Border::MirrorEdge ? 1 : 0;
    const int64_t period = std::max<int64_t>(2 * (extent - 1 + repeated), 1);
    const int64_t phase = (index < 0 ? -index - repeated : index) % period;
    return phase < extent ? phase : period - repeated - phase;
}

/// Works on an input with channels last and three spatial axes, of which the first may be stand-ins.
class Sampler {
public:
    Sampler(const op::Sample& sample, const Tensor& x)
        : sample_(sample), x_(x), channels_(x.shape.back()), scratch_(channels_) {}

    /// `numbers` describe one point.
    void run(int64_t item, const float* numbers, float* out) {
        const bool has_lattice = sample_.combine != Combine::None;
        const int missing = 3 - sample_.axes.size();
        std::array<float, 3> starts{};
        std::array<float, 3> steps{};
        std::array<int64_t, 3> counts{1, 1, 1};
        for (int axis = missing; axis < 3; axis++) {
            starts[axis] = *numbers++;
            if (!has_lattice) continue;
            steps[axis] = *numbers++;
            const float count = *numbers++;
            counts[axis] = count > 0 ? static_cast<int>(std::min<float>(count, op::Sample::kMaxCount)) : 0;
        }

        const int64_t total = counts[0] * counts[1] * counts[2];
        std::fill_n(out, channels_, 0.F);
        for (int64_t i = 0; i < total; i++) {
            const std::array at{i / counts[2] / counts[1], i / counts[2] % counts[1], i % counts[2]};
            std::array<Taps, 3> taps;
            for (int axis = 0; axis < 3; axis++)
                taps[axis] = axis < missing
                                 ? Taps{{0, 1}}
                                 : offsets(axis - missing, starts[axis] + static_cast<float>(at[axis]) * steps[axis]);
            if (sample_.combine != Combine::Max || i == 0) {
                add(item, taps, sample_.combine == Combine::Mean ? 1 / static_cast<float>(total) : 1, out);
                continue;
            }
            std::ranges::fill(scratch_, 0.F);
            add(item, taps, 1, scratch_.data());
#pragma omp simd
            for (int64_t c = 0; c < channels_; c++) out[c] = std::max(out[c], scratch_[c]);
        }
    }

private:
    using Taps = SmallVector<Tap, 4>;

    /// The taps that are not zero, with offsets in memory for indices.
    Taps offsets(int axis, float point) const {
        const int64_t extent = x_.shape[1 + axis];
        float position = point * sample_.axes[axis].scale + sample_.axes[axis].shift;
        position = position > -kFarthest ? std::min(position, kFarthest) : -kFarthest;
        Taps inside;
        if (sample_.border == Border::NarrowClamp && (position < -1 || position > static_cast<float>(extent)))
            return inside;
        for (const Tap& tap :
             taps_around(sample_.kind, sample_.kind == op::Resize::Kind::Nearest ? position + 0.5F : position)) {
            const int64_t index = source_index(tap.index, extent, sample_.border);
            if (index >= 0) inside.push_back({index * x_.strides[1 + axis], tap.weight});
        }
        return inside;
    }

    void add(int64_t item, const std::array<Taps, 3>& taps, float scale, float* out) const {
        const int64_t stride = x_.strides.back();
        for (const Tap& z : taps[0]) {
            for (const Tap& y : taps[1]) {
                for (const Tap& x : taps[2]) {
                    const float* in = x_.data.get() + item * x_.strides[0] + z.index + y.index + x.index;
                    const float weight = scale * z.weight * y.weight * x.weight;
#pragma omp simd
                    for (int64_t c = 0; c < channels_; c++) out[c] += in[c * stride] * weight;
                }
            }
        }
    }

    const op::Sample& sample_;
    const Tensor& x_;
    int64_t channels_;
    std::vector<float> scratch_;
};

}  // namespace

Tensor compute(const op::Sample& sample, const Call& call) {
    const Tensor x = call.inputs[0].permuted(channels_last(call.inputs[0].shape.size()));
    const Tensor points = call.context.dense(call.inputs[1]);
    Tensor result = call.context.allocate(call.shape, channels_last(3));
    const int64_t channels = call.shape[1];
    const int64_t count = call.shape[2];
    call.context.parallel_for(call.shape[0] * count, 4 * channels + 64, [&](int64_t begin, int64_t end) {
        Sampler sampler(sample, x);
        for (int64_t i = begin; i < end; i++)
            sampler.run(i / count, points.data.get() + i * points.shape[2], result.data.get() + i * channels);
    });
    return result;
}

}  // namespace tessera::cpu
