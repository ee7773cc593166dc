// Convolutions, pooling and resampling.

#include <algorithm>
#include <array>

#include "layers/recipes.h"

namespace tessera::test {
namespace {

enum class Pads : uint8_t { Explicit, MayBeSame, Cutting };

/// A convolution's window, outermost axis first.
struct Window {
    /// It fits an input with the spatial extents that `shape` ends in.
    Window(Draft& d, const Dims& shape, int axes, Pads pads)
        : same(pads != Pads::Explicit && d.one_in(4) ? d.pick({-233, -234}) : 0) {
        for (int i = 0; i < axes; i++) {
            const int64_t extent = shape[shape.size() - 1 - i];
            const int size = d.set(1 + 10 * i, d.between(1, pads == Pads::Cutting ? 4 : std::min<int64_t>(extent, 4)));
            const int dilation = d.set(2 + 10 * i, 2 * size - 1 <= extent && d.one_in(3) ? 2 : 1);
            const int span = dilation * (size - 1) + 1;
            // With a stride past the window, ncnn's automatic pads turn negative.
            const int stride = d.set(3 + 10 * i, d.between(1, same != 0 ? std::min(span, 3) : 3));
            const int most = pads == Pads::Cutting ? (span - 1) / 2 : 2;
            const int before = d.set(4 + 10 * i, same != 0 ? same : d.between(0, most));
            const int after = d.set(15 + i, same != 0 ? same : d.between(0, most));
            sizes.insert(0, size);
            outputs.insert(
                0, pads == Pads::Cutting ? (extent - 1) * stride + 1 : (extent + before + after - span) / stride + 1);
        }
    }

    int same;
    Dims sizes, outputs;
};

void weight_inputs(Draft& d, const Window& window, Dims shape, bool has_bias, int64_t outputs) {
    for (const int64_t size : window.sizes) shape.push_back(size);
    d.input(shape, -0.5F, 0.5F);
    if (has_bias) d.input({outputs});
}

auto convolution(int axes, bool grouped, bool transposed) {
    return [=](Draft& d) {
        const Dims shape = d.blob(axes + 1, axes + 1);
        const Window window(d, shape, axes, transposed ? Pads::Cutting : Pads::MayBeSame);
        d.has_oracle = axes < 3 || window.same != -234;
        const int64_t groups = grouped ? d.set(7, d.coin() != 0 ? shape[0] : d.divisor_of(shape[0])) : 1;
        const int64_t outputs = d.set(0, grouped ? groups * d.pick({1, 1, 2, 4}) : d.extent());
        const bool has_bias = d.set_coin(5);
        d.set(6, outputs * shape[0] / groups * volume(window.sizes));
        draw_activation(d);
        for (int i = 0; i < axes && transposed; i++) {
            d.set_coin(18 + i);
            if (window.same != 0) d.set((axes == 3 ? 25 : 20) + i, window.outputs[axes - 1 - i]);
        }
        if (axes < 3 && d.one_in(5)) {
            d.set(transposed ? 28 : 19, 1);
            weight_inputs(d, window, transposed ? Dims{shape[0], outputs / groups} : Dims{outputs, shape[0] / groups},
                          has_bias, outputs);
        } else if (axes == 2 && !transposed && d.one_in(3)) {
            d.set(8, d.pick({1, 2, 101, 102}));
            d.quantises = true;
        } else if (!transposed && d.one_in(4)) {
            d.set_real(18, d.real(-1, 1));
        }
    };
}

void deformable_convolution(Draft& d) {
    const Dims shape = d.blob(3, 3);
    const Window window(d, shape, 2, Pads::Explicit);
    const int64_t taps = volume(window.sizes);
    d.set(6, d.set(0, d.extent()) * shape[0] * taps);
    d.set_coin(5);
    draw_activation(d);
    d.input({2 * taps, window.outputs[0], window.outputs[1]}, -2, 2);
    if (d.coin() != 0) d.input({taps, window.outputs[0], window.outputs[1]}, 0, 1);
}

void fold(Draft& d) {
    const Dims size{d.set(21, d.extent()), d.set(20, d.extent())};
    const Window window(d, size, 2, Pads::Explicit);
    d.input({d.extent() * volume(window.sizes), volume(window.outputs)});
}

auto pooling(int axes) {
    return [=](Draft& d) {
        const Dims shape = d.blob(axes + 1, axes + 1);
        const bool is_average = d.set_coin(0);
        const int form = d.between(0, 5);
        d.set(4, form == 0 ? 1 : 0);
        d.set(7, form == 1 ? 1 : 0);
        const int mode = d.set_between(5, 0, 3);
        d.has_oracle = axes < 3 || mode != 3;
        d.set(6, is_average ? d.coin() : 0);
        for (int i = 0; i < axes; i++) {
            const int64_t extent = shape[axes - i];
            const int size = d.set(1 + 10 * i, d.between(1, std::min<int64_t>(extent, 4)));
            const int after = d.set(14 + i, mode < 2 ? d.between(0, size / 2) : 0);
            // No window lies wholly in padding, where an average has nothing to divide by.
            d.set_between(2 + 10 * i, 1, size - after);
            d.set(3 + 10 * i, mode < 2 ? d.between(0, size / 2) : 0);
            d.set(8 + 10 * i, d.extent());
        }
    };
}

void interp(Draft& d) {
    const int kind = d.set_between(0, 1, 3);
    const Dims shape = d.blob(1, 3);
    const bool aligns_corners = d.set_coin(6);
    const int form = d.between(0, 3);
    if (form == 0) {
        d.set_real(1, d.pick({1.F, 1.5F, 1.7F, 2.F, 3.F}));
        d.set_real(2, d.pick({1.F, 1.1F, 1.5F, 2.F, 3.F}));
    }
    if (form == 1 || (form == 2 && kind == 1)) {
        d.set(3, d.extent() + 1);
        d.set(4, d.extent() + 1);
    }
    if (form == 2) {
        d.set(5, 1);
        d.input({1, d.extent() + 1, d.extent() + 1});
    }
    if (form == 3) d.set_text(9, "+(0w,3),*(0h,2)");
    // The wheel reads outside inputs that are smaller than its taps, and divides by zero for one aligned output.
    const int64_t least = shape.size() == 1 ? 4 : shape.size() == 2 ? shape[1] : std::min(shape[1], shape[2]);
    d.has_oracle = least >= 1 << (kind - 1) && !(aligns_corners && least == 1);
}

void grid_sample(Draft& d) {
    const Dims shape = d.blob(3, 4);
    const int axes = shape.size() - 1;
    // The wheel reflects only once.
    d.has_oracle = std::min(shape[axes - 1], shape[axes]) > 2;
    d.jumps = d.set_between(0, 1, axes == 2 ? 3 : 2) == 2;
    d.set_between(1, 1, 3);
    d.set_coin(2);
    Dims grid;
    while (grid.size() < axes) grid.push_back(d.between(1, 7));
    grid.insert(d.set_coin(3) ? 0 : axes, axes);
    d.input(grid, -1.3F, 1.3F);
}

/// Sets the bins, and adds an input and a region. Returns whether the region may end outside the input.
bool region(Draft& d, int64_t channels_per_bin = 0) {
    const std::array bins{d.set_between(0, 1, 4), d.set_between(1, 1, 4)};
    const float scale = d.set_real(2, d.pick({1.F, 0.5F, 0.25F}));
    d.input({channels_per_bin > 0 ? channels_per_bin * bins[0] * bins[1] : d.extent(), d.between(12, 15),
             d.between(12, 15)});
    const std::array corner{d.between(-1, 4), d.between(-1, 4)};
    const std::array size{d.between(0, 10), 2 * d.between(0, 5)};
    d.input({4}, 0.2F, 0.4F);
    d.inputs.back().adjust = [=](int64_t i, float fraction) {
        return (static_cast<float>(corner[i % 2] + (i % 4 < 2 ? 0 : size[i % 2])) + fraction) / scale;
    };
    d.jumps = true;
    // The wheel divides inexactly, which may move an edge or a count that is a whole number.
    for (const int axis : {0, 1}) {
        const bool whole_edges = bins[axis] == 3 || (bins[axis] > 1 && size[axis] % 2 == 1);
        d.has_oracle &= !whole_edges && (size[axis] > 1 || bins[axis] > 1);
    }
    return std::max(corner[0] + size[0], corner[1] + size[1]) > 10;
}

void spectrogram_window(Draft& d, int size) {
    d.set_between(2, 1, size / 2);
    d.set_between(3, size / 2 + 2, size);
    d.set_between(7, 0, 2);
}

void spectrogram(Draft& d) {
    const int size = d.set_between(0, 4, 17);
    d.input({d.between(size, 60)});
    spectrogram_window(d, size);
    for (const int id : {1, 4, 6}) d.set_between(id, 0, 2);
    d.set_coin(5);
    d.set_coin(8);
}

void inverse_spectrogram(Draft& d) {
    const int size = d.set_between(0, 4, 17);
    const bool one_sided = d.coin() != 0;
    d.input({one_sided ? size / 2 + 1 : size, d.between(2, 9), 2});
    spectrogram_window(d, size);
    d.set_between(1, 0, one_sided ? 1 : 2);
    d.set_between(4, 0, 2);
    d.set_coin(5);
}

}  // namespace

std::vector<Recipe> window_recipes() {
    std::vector<Recipe> list{
        {"DeformableConv2D", deformable_convolution},
        {"Fold", fold},
        {"GridSample", grid_sample},
        {"Interp", interp},
        {"InverseSpectrogram", inverse_spectrogram},
        {"Spectrogram", spectrogram},
        {"Unfold",
         [](Draft& d) {
             Window(d, d.blob(3, 3), 2, Pads::MayBeSame);
             d.set_real(18, d.real(-1, 1));
         }},
        {"SPP",
         [](Draft& d) {
             d.blob(3, 3);
             d.set_coin(0);
             d.set_between(1, 1, 3);
             d.has_oracle = false;
         }},
        {"ROIPooling", [](Draft& d) { region(d); }},
        {"PSROIPooling", [](Draft& d) { region(d, d.set(3, d.extent())); }},
        {"ROIAlign",
         [](Draft& d) {
             const bool overhangs = region(d);
             d.set_between(3, 0, 2);
             d.set_coin(4);
             // In version 0 the wheel then reads past the input.
             d.has_oracle &= d.set_coin(5) || !overhangs;
         }},
    };
    for (const auto& [axes, suffix] : {std::pair{1, "1D"}, {2, ""}, {3, "3D"}}) {
        list.push_back({text("Pooling", suffix), pooling(axes)});
        for (const bool grouped : {false, true}) {
            const std::string tail = text(grouped ? "DepthWise" : "", suffix);
            list.push_back({"Convolution" + tail, convolution(axes, grouped, false)});
            list.push_back({"Deconvolution" + tail, convolution(axes, grouped, true)});
        }
    }
    return list;
}

}  // namespace tessera::test
