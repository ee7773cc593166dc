// Matrix products, attention and recurrent layers.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "layers/recipes.h"

namespace tessera::test {
namespace {

void maybe_int8(Draft& d, int id) { d.quantises = d.set(id, d.one_in(4) ? 2 : 0) != 0; }

/// With 8-bit blocks the wheel also rounds the activations, which only -1, 0 and 1 come through unchanged.
void draw_blocks(Draft& d, bool is_one_product) {
    const int bits = d.pick({4, 6, 8});
    const int input_scales = d.coin();
    d.set(18, 100 * bits + 10 * input_scales + d.between(0, 2));
    if (bits < 8) return;
    d.has_oracle = is_one_product && input_scales == 0;
    if (d.has_oracle) d.inputs[0].adjust = [](int64_t, float value) { return std::round(value); };
}

void inner_product(Draft& d) {
    const Dims shape = d.blob();
    d.set(2, d.set(0, d.extent()) * (shape.size() == 2 && d.coin() != 0 ? shape[1] : volume(shape)));
    d.set_coin(1);
    draw_activation(d);
    maybe_int8(d, 8);
}

void gemm(Draft& d) {
    const bool has_blocks = d.one_in(4);
    const int64_t m = d.set(7, d.extent());
    const int64_t n = d.set(8, d.extent());
    const int64_t k = d.set(9, has_blocks ? d.between(1, 150) : d.extent());
    d.set_real(0, d.pick({1.F, 0.7F}));
    d.set_real(1, d.pick({1.F, -1.5F}));
    const auto operand = [&](int transposed_id, bool is_constant, bool transposed, Dims shape) {
        d.set(transposed_id + 2, is_constant ? 1 : 0);
        if (d.set(transposed_id, transposed ? 1 : 0) != 0) std::swap(shape[0], shape[1]);
        if (d.one_in(4)) shape.insert(1, 1);
        if (!is_constant) d.input(shape);
    };
    const int constants = has_blocks ? 2 : d.between(0, 2);
    operand(2, constants == 1, !has_blocks && d.coin() != 0, {m, k});
    operand(3, constants == 2, has_blocks || d.coin() != 0, {k, n});
    if (d.set_coin(6)) {
        d.set_between(10, -1, 4);
    } else if (d.coin() != 0) {
        d.input(d.pick<Dims>({{1}, {m}, {n}, {m, 1}, {1, n}, {m, n}}));
    }
    if (has_blocks) return draw_blocks(d, true);
    d.set_coin(11);
    d.set_coin(14);
    maybe_int8(d, 18);
}

void matmul(Draft& d) {
    const Dims a = d.blob();
    Dims b{a.back()};
    const int dims = d.between(1, 4);
    if (dims > 1) b.insert(d.set_coin(0) ? 0 : 1, d.extent());
    for (int inner = 3; inner <= dims; inner++)
        b.insert(0, d.one_in(3) ? 1 : inner <= a.size() ? a[a.size() - inner] : d.between(1, 3));
    d.input(b);
}

void einsum(Draft& d) {
    const auto equation = d.pick<std::string>({"ii", "ij->i", "ji->ij", "ikj->ij", "ik,kj->ij", "ik,jk->ij",
                                               "ijl,ilk->ijk", "i,j->ij", "ij,j->i", "ijkm,ijlm->ijkl", "ij,ij->ij",
                                               "ijj->i", "ik,jkl,il->ij", "imnj,kmln->ijkl", "jij,k->i"});
    d.set_list(0, {equation.begin(), equation.end()});
    std::map<char, int> extents;
    Dims shape;
    for (const char letter : equation.substr(0, equation.find('-')) + ",") {
        if (letter == ',') {
            d.input(std::exchange(shape, {}));
        } else {
            shape.push_back(extents.try_emplace(letter, d.between(1, 6)).first->second);
        }
    }
}

void embed(Draft& d) {
    const int rows = d.set_between(1, 1, 3000);
    d.input({d.extent()}, -20, static_cast<float>(rows + 20), true);
    d.set(3, int64_t{rows} * d.set(0, d.extent()));
    d.set_coin(2);
    d.set(18, d.coin() * 2L);
}

/// Adds a mask for `keys` new keys, and caches of the shape that `cache` gives.
void mask_and_caches(Draft& d, int64_t heads, int64_t queries, int64_t keys, bool grows,
                     const std::function<Dims(int, int64_t)>& cache) {
    const bool has_cache = d.set_coin(7);
    const int64_t past = has_cache ? d.coin() * d.extent() : 0;
    const int64_t total = past == 0 ? keys : grows ? past + keys : past;
    if (d.set_coin(5)) d.input(d.coin() != 0 ? Dims{queries, total} : Dims{heads, queries, total});
    for (int i = 0; i < 2 && has_cache; i++) d.input(past > 0 ? cache(i, past) : Dims{});
    d.outputs = has_cache ? 3 : 1;
    // The wheel's caches have a layout of their own, so scenarios.cpp compares what follows from them.
    d.has_oracle &= !has_cache;
}

void sdpa(Draft& d) {
    const Dims q = d.blob(3, 3);
    const int64_t heads = d.divisor_of(q[0]);
    const int64_t keys = d.extent();
    const Dims widths{q[2], d.extent()};
    for (const int64_t width : widths) d.input({heads, keys, width});
    d.set_real(6, d.pick({0.F, 0.3F}));
    maybe_int8(d, 18);
    mask_and_caches(d, q[0], q[1], keys, true, [&](int i, int64_t past) { return Dims{heads, past, widths[i]}; });
}

void multi_head_attention(Draft& d) {
    const Dims q = d.blob(2, 2);
    const int64_t heads = d.set_between(1, 1, 4);
    const int64_t width = d.set(0, heads * d.extent());
    d.set(2, width * q[1]);
    const int sources = d.between(1, 3);
    const int64_t keys = sources == 1 ? q[0] : d.extent();
    int64_t depth = q[1];
    for (const int i : {1, 2}) {
        if (i < sources) depth = d.input({keys, d.coin() != 0 ? depth : d.extent()})[1];
        d.set(2 + i, depth);
    }
    if (d.coin() != 0) d.set_real(6, 0.4F);
    if (d.one_in(4)) {
        draw_blocks(d, false);
    } else {
        maybe_int8(d, 18);
    }
    mask_and_caches(d, heads, q[0], keys, sources == 1, [&](int, int64_t past) { return Dims{width, past}; });
}

void rotary_embed(Draft& d) {
    const int64_t half = d.extent();
    const Dims x = d.input({d.between(1, 4), d.extent(), 2 * half});
    d.input({x[1], half});
    d.input({x[1], half});
    d.set_coin(0);
}

auto recurrent(int64_t gates) {
    return [=](Draft& d) {
        const Dims x = d.blob(2, 2);
        const int64_t outputs = d.set(0, d.extent());
        const int64_t hidden = gates == 4 ? d.set(3, d.coin() != 0 ? outputs : d.extent()) : outputs;
        const int64_t ways = d.set_between(2, 0, 2) == 2 ? 2 : 1;
        d.set(1, ways * gates * hidden * x[1]);
        maybe_int8(d, 8);
        if (d.coin() != 0) d.outputs = gates == 4 ? 3 : 2;
        if (d.outputs == 1 || d.one_in(3)) return;
        d.input({ways, outputs});
        if (gates == 4) d.input({ways, hidden});
    };
}

}  // namespace

std::vector<Recipe> matrix_recipes() {
    return {{"Einsum", einsum},
            {"Embed", embed},
            {"Gemm", gemm},
            {"GRU", recurrent(3)},
            {"InnerProduct", inner_product},
            {"LSTM", recurrent(4)},
            {"MatMul", matmul},
            {"MultiHeadAttention", multi_head_attention},
            {"RNN", recurrent(1)},
            {"RotaryEmbed", rotary_embed},
            {"SDPA", sdpa}};
}

}  // namespace tessera::test
