#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "layer/factories.h"
#include "layer/geometry.h"

namespace tessera::layers {
namespace {

/// A short-time Fourier transform, which runs as a product with windowed waves.
struct Transform {
    explicit Transform(const LayerDeclaration& layer)
        : size(int_in(layer.params, 0, 0, {1, kMaxSize})),
          hop(positive(layer.params, 2, size / 4)),
          margin(flag(layer.params, 5, true) ? size / 2 : 0),
          window(size) {
        check_counts(layer, 1);
        // The constant terms of the rectangular, Hann and Hamming windows.
        constexpr double kLevels[] = {1, 0.5, 0.54};
        const double level = kLevels[int_in(layer.params, 4, 0, {0, 2})];
        const int length = int_in(layer.params, 3, size, {1, size});
        for (int i = 0; i < length; i++)
            window[(size - length) / 2 + i] = level - (1 - level) * std::cos(kTurn * i / length);
        const double energies[] = {1, static_cast<double>(size),
                                   std::inner_product(window.begin(), window.end(), window.begin(), 0.0)};
        norm = std::sqrt(energies[int_in(layer.params, 7, 0, {0, 2})]);
        for (int i = 0; i < size; i++) roots.push_back(std::polar(1.0, kTurn * i / size));
    }

    int one_sided() const { return size / 2 + 1; }
    std::complex<double> wave(int64_t frequency, int64_t time) const {
        return roots[frequency * time % size] * window[time];
    }

    static constexpr int kMaxSize = 8192;
    static constexpr double kTurn = 2 * std::numbers::pi;

    int size, hop, margin;
    std::vector<double> window;
    std::vector<std::complex<double>> roots;
    double norm = 1;
};

float part_of(std::complex<double> number, int64_t part) {
    return static_cast<float>(part == 0 ? number.real() : number.imag());
}

class Spectrogram final : public Layer {
public:
    explicit Spectrogram(const LayerDeclaration& layer)
        : transform_(layer),
          power_(int_in(layer.params, 1, 0, {0, 2})),
          pad_kind_(static_cast<op::Pad::Kind>(int_in(layer.params, 6, 2, {0, 2}))),
          frequencies_(flag(layer.params, 8, true) ? transform_.one_sided() : transform_.size) {}

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const int size = transform_.size;
        const Tensor waves = constants_.get({}, [&] {
            return tabulate({2 * frequencies_, 1, size}, [&](int64_t i) {
                return part_of(std::conj(transform_.wave(i / size % frequencies_, i % size)) / transform_.norm,
                               i / size / frequencies_);
            });
        });
        builder.keep_full_precision();
        const Value signal = insert_axis(builder, with_dims(builder, inputs[0], 1), 1);
        const Value x = pad_axis(builder, signal, 2, transform_.margin, transform_.margin, pad_kind_);
        const int64_t frames = x.shape[2] < size ? 0 : (x.shape[2] - size) / transform_.hop + 1;
        const Value y = builder.convolution(x, builder.constant(waves), {{{size, transform_.hop}}}, {frames});
        if (power_ == 0)
            return {builder.permute(builder.reshape(y, {y.shape[0], 2, frequencies_, frames}), {0, 2, 3, 1})};

        const Value real = builder.slice(y, 1, 0, frequencies_);
        const Value energy = builder.map(
            Op::fma, {real, real, builder.map(Op::square, {builder.slice(y, 1, frequencies_, frequencies_)})});
        return {power_ == 1 ? builder.map(Op::sqrt, {energy}) : energy};
    }

private:
    Transform transform_;
    int power_;
    op::Pad::Kind pad_kind_;
    int64_t frequencies_;
    ConstantCache constants_;
};

class InverseSpectrogram final : public Layer {
public:
    explicit InverseSpectrogram(const LayerDeclaration& layer)
        : transform_(layer), returns_(int_in(layer.params, 1, 0, {0, 2})) {}

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        const Extents in(x.shape);
        const int size = transform_.size;
        require(x.rank() == 4 && in.w == 2 && (in.c == size || in.c == transform_.one_sided()), "expected ",
                transform_.one_sided(), " or ", size, " frequencies of complex frames, found shape ", x.shape);
        const int64_t length = (in.h - 1) * transform_.hop + size - int64_t{2} * transform_.margin;
        require(length > 0, "expected more than ", in.h, " frames");

        builder.keep_full_precision();
        const Value spectra = builder.reshape(swap_axes(builder, x, 1, 2), {in.n, 1, in.h, 2 * in.c});
        const Value waves = builder.constant(waves_.get({in.c}, [&] { return make_waves(in.c); }));
        const int64_t parts = waves.shape[1];
        const Value frames = transpose(builder, builder.matmul(spectra, waves));
        const Value signal = overlap_add(builder, builder.reshape(frames, {in.n * parts, size, 1, in.h, 1}),
                                         {size, transform_.hop, 1, transform_.margin}, length);
        const Value sums = builder.reshape(signal, {in.n, parts, length});
        const Tensor gains = gains_.get({in.h}, [&] { return make_gains(in.h, length); });
        const Value y = builder.map(Op::mul, {sums, along(builder, gains, sums, 2)});
        return {returns_ == kComplex ? transpose(builder, y) : flatten(builder, y)};
    }

private:
    static constexpr int kComplex = 0;

    /// [1, output parts, frequencies * input parts, time]. A one-sided frequency also stands for its mirror image.
    Tensor make_waves(int64_t frequencies) const {
        const int size = transform_.size;
        return tabulate({1, returns_ == kComplex ? 2 : 1, 2 * frequencies, size}, [&](int64_t i) {
            const int64_t channel = i / size % (2 * frequencies);
            const int64_t frequency = channel / 2;
            const std::complex<double> unit = channel % 2 == 0 ? 1 : std::complex<double>(0, 1);
            std::complex<double> term = unit * transform_.wave(frequency, i % size);
            if (frequency > 0 && size - frequency >= frequencies) term += std::conj(term);
            return part_of(term * (transform_.norm / size),
                           returns_ == kComplex ? i / size / (2 * frequencies) : returns_ - 1);
        });
    }

    /// Undoes the overlapping windows.
    Tensor make_gains(int64_t frames, int64_t length) const {
        return tabulate({length}, [&](int64_t i) {
            const int64_t time = i + transform_.margin;
            double energy = 0;
            for (int64_t frame = std::min(time / transform_.hop, frames - 1); frame >= 0; frame--) {
                const int64_t tap = time - frame * transform_.hop;
                if (tap >= transform_.size) break;
                energy += transform_.window[tap] * transform_.window[tap];
            }
            return energy == 0 ? 1 : static_cast<float>(1 / energy);
        });
    }

    Transform transform_;
    int returns_;  ///< complex numbers, their real parts or their imaginary parts
    ConstantCache waves_, gains_;
};

}  // namespace

LayerPtr make_spectrogram(const LayerDeclaration& layer) { return std::make_unique<Spectrogram>(layer); }
LayerPtr make_inverse_spectrogram(const LayerDeclaration& layer) { return std::make_unique<InverseSpectrogram>(layer); }

}  // namespace tessera::layers
