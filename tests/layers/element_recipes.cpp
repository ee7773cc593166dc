// Element-wise layers, normalisations and reductions.

#include <algorithm>
#include <cmath>

#include "layers/recipes.h"

namespace tessera::test {
namespace {

void any_blob(Draft& d) { d.blob(); }

/// Float parameters from id 0 on, each in its range.
auto with_reals(const std::vector<std::pair<float, float>>& ranges, float low = -2, bool jumps = false) {
    return [=](Draft& d) {
        d.blob(1, 4, low);
        int id = 0;
        for (const auto& [least, most] : ranges) d.set_real(id++, d.real(least, most));
        d.jumps = jumps;
    };
}

void exp_or_log(Draft& d) {
    d.blob(1, 4, 0.5F);
    d.set_real(0, d.coin() != 0 ? -1 : d.real(1.5F, 4));
    d.set_real(1, d.real(0.5F, 1));
    d.set_real(2, d.real(1, 2));
}

void unary_op(Draft& d) {
    const int function = d.set_between(0, 0, 27);
    const auto among = [&](std::initializer_list<int> list) { return std::ranges::count(list, function) > 0; };
    if (among({5, 6, 8, 15, 17, 25, 27})) {
        d.blob(1, 4, 1.1F, 9);
    } else if (among({11, 12, 13, 26})) {
        d.input({d.extent(), d.extent()}, -0.9F, 0.9F);
    } else {
        d.blob();
    }
    d.jumps = among({2, 3, 18, 19, 20});
}

void binary_op(Draft& d) {
    const int function = d.set(0, d.coin() != 0 ? d.pick({0, 1, 2, 4, 5, 7}) : d.between(0, 18));
    const float low = function == 3 || function == 6 || function >= 8 ? 0.5F : -2;
    d.jumps = function >= 12;
    const Dims shape = d.blob(1, 4, low);
    if (d.one_in(4)) {
        d.set(1, 1);
        d.set_real(2, d.real(0.5F, 2));
        return;
    }
    Dims other = shape;
    for (int64_t& extent : other) extent = d.one_in(3) ? 1 : extent;
    if (d.one_in(3)) other = {other.begin(), other.begin() + d.between(1, other.size())};
    if (d.one_in(6)) other = {shape.back()};
    d.input(other, low, 2);
    if (low > 0 && d.coin() != 0) std::swap(d.inputs[0], d.inputs[1]);
}

void eltwise(Draft& d) {
    const Dims shape = d.blob();
    std::vector<float> factors{d.real(-2, 2)};
    for (int i = d.between(1, 3); i > 0; i--) {
        d.input(shape);
        factors.push_back(d.real(-2, 2));
    }
    if (d.set_between(0, 0, 2) == 1 && d.coin() != 0) d.set_reals(1, factors);
}

void scale(Draft& d) {
    const Dims shape = d.blob();
    if (d.one_in(3)) {
        d.set(0, kUnset);
        d.input({shape[0]});
    } else {
        d.set(0, shape[0]);
        d.set_coin(1);
    }
}

void glu(Draft& d) {
    Dims shape;
    for (int dims = d.between(1, 4); shape.size() < dims;) shape.push_back(d.extent());
    const int axis = d.between(0, shape.size() - 1);
    shape[axis] *= 2;
    d.input(shape);
    d.set(0, d.spell(axis, shape.size()));
}

void layer_norm(Draft& d) {
    const Dims shape = d.blob();
    // Where the result should be zero, the wheel's is rounding noise.
    d.has_oracle = d.set(0, volume(shape, shape.size() == 1 ? 0 : d.between(1, shape.size() - 1), shape.size())) > 1;
    d.set_real(1, d.real(0.01F, 0.1F));
    d.set_coin(2);
}

void normalize(Draft& d) {
    const Dims shape = d.blob(3, 4);
    d.set(4, d.set_coin(0) ? d.coin() : 1);
    d.set(3, d.set_coin(1) ? 1 : shape[0]);
    d.set_real(2, d.real(0.1F, 3));
    d.set_between(9, 0, 2);
}

void reduction(Draft& d) {
    const int kind = d.set_between(0, 0, 10);
    const Dims shape =
        kind == 6 ? d.blob(1, 2, 0.9F, 1.1F) : d.blob(1, 4, kind == 0 || kind == 3 || kind == 9 ? 0.5F : -2);
    if (d.set(1, d.one_in(4) ? 1 : 0) == 0) d.set_list(3, draw_axes(d, shape.size()));
    d.set_real(2, d.pick({1.F, 0.5F}));
    d.set_coin(4);
    d.set(5, 1);
}

/// One value, or one for each index of the outermost axis.
int channel_count(Draft& d, const Dims& shape) {
    return shape.size() == 1 || d.coin() != 0 ? 1 : static_cast<int>(shape[0]);
}

Dims int32_blob(Draft& d) {
    const Dims shape = d.blob(1, 4, 1, 2);
    d.inputs[0] = {shape, -100, 100, true};
    return shape;
}

}  // namespace

void draw_activation(Draft& draft, int id) {
    const int kind = draft.set_between(id, 0, 6);
    if (kind == 2) draft.set_reals(id + 1, {0.1F});
    if (kind == 3) draft.set_reals(id + 1, {-0.5F, 0.8F});
    if (kind == 6) draft.set_reals(id + 1, {0.2F, 0.5F});
}

std::vector<int> draw_axes(Draft& draft, int dims) {
    const int bits = draft.between(1, (1 << dims) - 1);
    std::vector<int> axes;
    for (int axis = 0; axis < dims; axis++) {
        if (bits >> axis & 1) axes.push_back(draft.spell(axis, dims));
    }
    return axes;
}

std::vector<Recipe> element_recipes() {
    return {
        {"AbsVal", any_blob},
        {"BNLL", any_blob},
        {"Erf", any_blob},
        {"Mish", any_blob},
        {"Sigmoid", any_blob},
        {"Softplus", any_blob},
        {"Swish", any_blob},
        {"TanH", any_blob},
        {"CELU", with_reals({{0.5F, 2}})},
        {"Clip", with_reals({{-1, 0}, {0.1F, 1}})},
        {"Dropout", with_reals({{0.5F, 1}})},
        {"ELU", with_reals({{0.1F, 2}})},
        {"HardSigmoid", with_reals({{0.1F, 0.6F}, {0.3F, 0.6F}})},
        {"HardSwish", with_reals({{0.1F, 0.6F}, {0.3F, 0.6F}})},
        {"Power", with_reals({{-2, 3}, {0.5F, 1}, {0, 1}}, 0.5F)},
        {"SELU", with_reals({{1, 2}, {1, 2}})},
        {"Shrink", with_reals({{0, 1}, {0, 1}}, -2, true)},
        {"Threshold", with_reals({{-1, 1}}, -2, true)},
        {"Exp", exp_or_log},
        {"Log", exp_or_log},
        {"UnaryOp", unary_op},
        {"BinaryOp", binary_op},
        {"Eltwise", eltwise},
        {"Scale", scale},
        {"GLU", glu},
        {"LayerNorm", layer_norm},
        {"RMSNorm", layer_norm},
        {"Normalize", normalize},
        {"Reduction", reduction},
        {"ReLU",
         [](Draft& d) {
             d.blob();
             d.set_real(0, d.pick({0.F, 0.1F}));
         }},
        {"GELU",
         [](Draft& d) {
             d.blob();
             d.set_coin(0);
         }},
        {"Bias", [](Draft& d) { d.set(0, d.blob()[0]); }},
        {"BatchNorm",
         [](Draft& d) {
             d.set(0, d.blob()[0]);
             d.set_real(1, d.real(0, 0.1F));
         }},
        {"PReLU",
         [](Draft& d) {
             const Dims shape = d.blob();
             d.set(0, d.coin() != 0 ? shape[0] : 1);
         }},
        {"InstanceNorm",
         [](Draft& d) {
             const Dims shape = d.blob(3, 4);
             d.has_oracle = d.set(0, shape[0]) < volume(shape);
             d.set_real(1, d.real(0.01F, 0.1F));
             d.set_coin(2);
         }},
        {"GroupNorm",
         [](Draft& d) {
             const Dims shape = d.blob();
             d.has_oracle = d.set(0, d.divisor_of(d.set(1, shape[0]))) < volume(shape);
             d.set_real(2, d.real(0.01F, 0.1F));
             d.set_coin(3);
         }},
        {"Softmax",
         [](Draft& d) {
             const int dims = d.blob().size();
             d.set(0, d.spell(d.between(0, dims - 1), dims));
             d.set(1, 1);
         }},
        {"LRN",
         [](Draft& d) {
             d.blob(3, 3);
             d.set_coin(0);
             d.set_between(1, 1, 6);
             d.set_real(2, d.real(0.1F, 2));
             d.set_real(3, d.real(0.5F, 1));
             d.set_real(4, d.real(1, 2));
         }},
        {"MVN",
         [](Draft& d) {
             d.blob(2, 4);
             d.set_coin(0);
             d.set_coin(1);
             d.set_real(2, d.real(0.01F, 0.1F));
         }},
        {"StatisticsPooling",
         [](Draft& d) {
             d.blob(2, 4);
             d.set_coin(0);
         }},
        {"CumulativeSum",
         [](Draft& d) {
             const int dims = d.blob().size();
             d.set(0, d.spell(d.between(0, dims - 1), dims));
         }},
        {"ArgMax",
         [](Draft& d) {
             d.input({d.extent(), 4});
             d.set_coin(0);
             d.set_between(1, 1, 3);
             d.jumps = true;
             d.has_oracle = false;
         }},
        {"Quantize",
         [](Draft& d) {
             d.set(0, channel_count(d, d.blob()));
             d.quantises = d.jumps = true;
         }},
        {"Dequantize",
         [](Draft& d) {
             const Dims shape = int32_blob(d);
             d.set(0, channel_count(d, shape));
             d.set(1, d.coin() * channel_count(d, shape));
         }},
        {"Requantize",
         [](Draft& d) {
             const Dims shape = int32_blob(d);
             for (const int id : {0, 1, 2}) d.set(id, channel_count(d, shape));
             draw_activation(d, 3);
             d.quantises = true;
         }},
        {"Cast",
         [](Draft& d) {
             d.blob();
             d.set(0, 1);
             d.set_between(1, 1, 2);
             // The wheel rounds to fp16, and Tessera leaves that to the back end.
             d.inputs[0].adjust = [](int64_t, float value) { return std::round(value * 256) / 256; };
             d.jumps = true;
         }},
    };
}

}  // namespace tessera::test
