#include <array>
#include <cmath>

#include "layer/factories.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

/// Both attention layers take their data, then a mask, then the past keys and values, and may return the new ones.
class AttentionLayer : public Layer {
public:
    bool is_optional(int input) const override { return input >= data_inputs_ + (has_mask_ ? 1 : 0); }

protected:
    AttentionLayer(const LayerDeclaration& layer, Range data_inputs)
        : has_mask_(flag(layer.params, 5)), has_cache_(flag(layer.params, 7)) {
        const int others = (has_mask_ ? 1 : 0) + (has_cache_ ? 2 : 0);
        check_counts(layer, {data_inputs.least + others, data_inputs.most + others}, has_cache_ ? 3 : 1);
        data_inputs_ = layer.input_count - others;
    }

    /// The past keys and values, or nothing on the first step.
    Inputs past(Inputs inputs) const {
        if (!has_cache_) return {};
        const Inputs pair = inputs.last(2);
        require(pair[0].present() == pair[1].present(), "expected both caches or neither");
        return pair[0].present() ? pair : Inputs{};
    }

    /// For q, k and v of shape [n, heads, sequence, width].
    Value attend(Builder& builder, Inputs inputs, const Value& q, const Value& k, const Value& v, float scale,
                 bool int8) const {
        Value mask;
        if (has_mask_) {
            mask = with_dims(builder, inputs[data_inputs_], 3);
            // Booleans say which keys a query sees.
            if (inputs[data_inputs_].is_int8) mask = builder.map(Op::select, {mask, 0.F, -INFINITY});
            if (mask.shape[2] == 1)
                mask = builder.broadcast(mask, {mask.shape[0], mask.shape[1], q.shape[2], mask.shape[3]});
        }
        return int8 ? attend_in_int8(builder, q, k, v, mask, scale) : builder.attention(q, k, v, mask, scale);
    }

    bool has_mask_, has_cache_;
    int data_inputs_;

private:
    static Value attend_in_int8(Builder& builder, const Value& q, const Value& k, const Value& v, const Value& mask,
                                float scale) {
        const int64_t heads = q.shape[1];
        const int64_t sharing = exact_quotient(heads, k.shape[1], "the number of heads");
        // Heads that share keys and values multiply them as one taller matrix.
        const auto product = [&](const Value& a, const Value& b) {
            const Value tall = builder.reshape(a, {a.shape[0], heads / sharing, sharing * a.shape[2], a.shape[3]});
            const Factor rows = by_rows(builder, tall, true);
            const Value result = multiply(builder, rows, by_matrices(builder, b, true));
            return builder.reshape(result, {result.shape[0], heads, a.shape[2], b.shape[3]});
        };
        Value scores = affine(builder, product(q, transpose(builder, k)), scale);
        if (mask.present()) scores = builder.map(Op::add, {scores, mask});
        return product(builder.normalize(scores, {op::Normalize::Kind::Softmax, 1U << 3}), v);
    }
};

class ScaledDotProductAttention final : public AttentionLayer {
public:
    explicit ScaledDotProductAttention(const LayerDeclaration& layer)
        : AttentionLayer(layer, 3), scale_(layer.params.get_float(6)), int8_(flag(layer.params, 18)) {}

    bool takes_any_length(int input) const override { return has_cache_ && !int8_ && input >= data_inputs_; }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value q = with_dims(builder, inputs[0], 3);
        std::array pair{with_dims(builder, inputs[1], 3), with_dims(builder, inputs[2], 3)};
        const Inputs cached = past(inputs);
        for (size_t i = 0; i < cached.size(); i++)
            pair[i] = builder.concat(std::array{with_dims(builder, cached[i], 3), pair[i]}, 2);
        const float scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(q.shape[3]));
        const Value y = attend(builder, inputs, q, pair[0], pair[1], scale, int8_);
        return has_cache_ ? Outputs{y, pair[0], pair[1]} : Outputs{y};
    }

private:
    float scale_;
    bool int8_;
};

class MultiHeadAttention final : public AttentionLayer {
public:
    explicit MultiHeadAttention(const LayerDeclaration& layer)
        : AttentionLayer(layer, {1, 3}),
          width_(positive(layer.params, 0)),
          heads_(positive(layer.params, 1, 1)),
          head_width_(exact_quotient(width_, heads_, "the embedding's width")),
          depths_{exact_quotient(positive(layer.params, 2), width_, "the number of weights"),
                  positive(layer.params, 3, width_), positive(layer.params, 4, width_), width_},
          scale_(layer.params.get_float(6, 1 / std::sqrt(static_cast<float>(head_width_)))),
          format_(WeightFormat::from_code(layer.params.get_int(18))) {}

    void load_weights(WeightReader& weights) override {
        for (int i = 0; i <= kOut; i++) {
            const int64_t outputs = i == kOut ? depths_[0] : width_;
            matrices_[i].read(weights, outputs, depths_[i], format_);
            biases_[i] = weights.raw({outputs});
        }
        for (int i = 0; i <= kOut; i++) matrices_[i].read_scales(weights, i == kOut ? 1 : width_);
        for (WeightMatrix& matrix : matrices_) matrix.read_input_scales(weights);

        if (format_.int8 || format_.block_bits > 0 || depths_[0] != depths_[1] || depths_[0] != depths_[2]) return;
        stacked_ = WeightMatrix::stack(std::span(matrices_).first(kOut));
        stacked_bias_ =
            tabulate({int64_t{kOut} * width_}, [&](int64_t i) { return elements(biases_[i / width_])[i % width_]; });
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Inputs cached = past(inputs);
        const bool grows = data_inputs_ == 1;
        require(!has_mask_ || !inputs[data_inputs_].is_int8,
                "a mask of booleans could mark the keys to see or to hide: export the model with a float mask");
        std::array<Value, 3> qkv = project(builder, inputs, cached.empty() || grows ? 3 : 1);
        // Caches are [n, width, sequence].
        for (size_t i = 0; i < cached.size(); i++) {
            const Value cache = with_dims(builder, cached[i], 2);
            require(cache.shape[1] == width_, "expected a cache of ", width_, " rows, found shape ", cache.shape);
            const Value heads =
                transpose(builder, builder.reshape(cache, {cache.shape[0], heads_, head_width_, cache.shape[2]}));
            qkv[1 + i] = grows ? builder.concat(std::array{heads, qkv[1 + i]}, 2) : heads;
        }

        Value y = swap_axes(builder, attend(builder, inputs, qkv[0], qkv[1], qkv[2], scale_, format_.int8), 1, 2);
        y = builder.reshape(y, {y.shape[0], y.shape[1], width_});
        Outputs outputs{matrices_[kOut].apply(builder, by_rows(builder, y, format_.int8), biases_[kOut])};
        for (int i = 1; i < 3 && has_cache_; i++)
            outputs.push_back(builder.reshape(transpose(builder, qkv[i]), {qkv[i].shape[0], width_, qkv[i].shape[2]}));
        return outputs;
    }

private:
    static constexpr int kOut = 3;

    /// The first `count` of q, k and v, each [n, heads, sequence, head width].
    std::array<Value, 3> project(Builder& builder, Inputs inputs, int count) const {
        const auto source = [&](int i) -> const Value& { return inputs[std::min(i, data_inputs_ - 1)]; };
        const auto split_heads = [&](int i, const WeightMatrix& matrix, const Tensor& bias) {
            const Value y =
                matrix.apply(builder, by_matrices(builder, with_dims(builder, source(i), 2), format_.int8), bias);
            return swap_axes(builder,
                             builder.reshape(y, {y.shape[0], y.shape[1], y.shape[2] / head_width_, head_width_}), 1, 2);
        };
        const bool at_once =
            count == 3 && !stacked_bias_.empty() && source(0).id == source(1).id && source(0).id == source(2).id;
        const Value all = at_once ? split_heads(0, stacked_, stacked_bias_) : Value{};
        std::array<Value, 3> qkv;
        for (int i = 0; i < count; i++)
            qkv[i] =
                at_once ? builder.slice(all, 1, int64_t{i} * heads_, heads_) : split_heads(i, matrices_[i], biases_[i]);
        return qkv;
    }

    int width_, heads_;
    int64_t head_width_;
    std::array<int64_t, 4> depths_;
    float scale_;
    WeightFormat format_;
    std::array<WeightMatrix, 4> matrices_;  ///< for q, k, v and the output
    std::array<Tensor, 4> biases_;
    WeightMatrix stacked_;
    Tensor stacked_bias_;
};

}  // namespace

LayerPtr make_multi_head_attention(const LayerDeclaration& layer) {
    return std::make_unique<MultiHeadAttention>(layer);
}
LayerPtr make_sdpa(const LayerDeclaration& layer) { return std::make_unique<ScaledDotProductAttention>(layer); }

LayerPtr make_rotary_embed(const LayerDeclaration& layer) {
    check_counts(layer, 3);
    return layer_from([rotation = op::Rotate{flag(layer.params, 0)}](Builder& builder, Inputs inputs) {
        const Value x = with_dims(builder, inputs[0], 3), cosines = with_dims(builder, inputs[1], 3);
        const Value y = builder.rotate(x, cosines, with_dims(builder, inputs[2], 3), rotation);
        Dims result = inputs[0].shape;
        result[0] = y.shape[0];
        return Outputs{builder.reshape(y, result)};
    });
}

}  // namespace tessera::layers
