#include "layer/weights.h"

#include <algorithm>
#include <cmath>

namespace tessera::layers {
namespace {

constexpr float kInt8Limit = 127;

/// The scale that gives uniform integers up to `limit` the variance that suits sums of `depth` terms.
float typical_scale(float limit, int64_t depth) { return limit * std::sqrt(static_cast<float>(depth) / 3.6F); }

float step_for(float scale) { return scale == 0 ? 0 : 1 / scale; }

void note_int8_weights(Builder& builder) {
    Origin origin = builder.origin();
    origin.has_int8_operands = true;
    // Winograd's sums of integers are not exact.
    origin.features.winograd = false;
    builder.set_origin(origin);
}

/// Adds axes of extent 1 in front, without a copy.
Tensor with_rank(Tensor tensor, int rank) {
    while (tensor.shape.size() < rank) {
        tensor.shape.insert(0, 1);
        tensor.strides.insert(0, 0);
    }
    return tensor;
}

}  // namespace

WeightFormat WeightFormat::from_code(int code) {
    if (code < 400 && (code < 4 || code > 6)) return {code != 0};
    const int bits = code / 100;
    const int input_scales = code / 10 % 10;
    const int block = code % 10;
    require((bits == 4 || bits == 6 || bits == 8) && input_scales <= 1 && block <= 2, "parameter 18: ", code,
            " is no known quantisation");
    return {false, bits, 32 << block, input_scales == 1};
}

Value quantize(Builder& builder, const Value& x, const Term& scale) {
    const Value clamped = builder.map(Op::clamp, {builder.map(Op::mul, {x, scale}), -kInt8Limit, kInt8Limit});
    Value result = builder.map(Op::round_away, {clamped});
    result.is_int8 = true;
    return result;
}

Factor quantize_groups(Builder& builder, const Value& x, unsigned axes) {
    const Value largest = builder.reduce(builder.map(Op::abs, {x}), {op::Reduce::Kind::Max, axes});
    const Value scale = builder.map(Op::select, {largest, builder.map(Op::div, {kInt8Limit, largest}), 1.F});
    return {quantize(builder, x, scale), builder.map(Op::reciprocal, {scale})};
}

Factor by_rows(Builder& builder, const Value& x, bool int8) {
    return int8 ? quantize_groups(builder, x, axes_from(x.rank() - 1, x.rank())) : Factor{x};
}

Factor by_matrices(Builder& builder, const Value& x, bool int8) {
    return int8 ? quantize_groups(builder, x, axes_from(x.rank() - 2, x.rank())) : Factor{x};
}

Value multiply(Builder& builder, const Factor& a, const Factor& b, const op::MatMul& operation) {
    Value product = builder.matmul(a.values, b.values, operation);
    for (const Value& step : {a.step, b.step}) {
        if (step.present()) product = builder.map(Op::mul, {product, step});
    }
    return product;
}

void WeightMatrix::read(WeightReader& weights, int64_t outputs, int64_t depth, const WeightFormat& format,
                        bool transposed) {
    format_ = format;
    depth_ = depth;
    const bool has_blocks = format.block_bits > 0;
    values_ = weights.tagged({outputs, has_blocks ? ceil_div(depth * format.block_bits, 8) : depth},
                             has_blocks    ? Role::Packed
                             : format.int8 ? Role::Int8
                                           : Role::Matrix);
    holds_integers_ = weights.last_was_int8();
    require(holds_integers_ || !has_blocks, "expected packed blocks of weights, found floats");
    require(!holds_integers_ || has_blocks || format.int8,
            "the weights are int8, but the layer has no scales for them");
    if (transposed) values_ = values_.reshaped({depth, outputs}).permuted({1, 0});
}

void WeightMatrix::read_scales(WeightReader& weights, int64_t count) {
    const int64_t outputs = values_.shape[0];
    if (format_.block_bits > 0) {
        const auto limit = static_cast<float>(1 << (format_.block_bits - 1));
        unpack_blocks(weights.scales({outputs, ceil_div(depth_, format_.block_size)}, typical_scale(limit, depth_)));
    }
    if (!format_.int8) return;
    const Tensor scales = weights.scales({count}, typical_scale(kInt8Limit, depth_));
    const auto scale_of = [&](int64_t output) { return elements(scales)[output / (outputs / count)]; };
    steps_ = tabulate({outputs}, [&](int64_t output) { return step_for(scale_of(output)); });
    if (holds_integers_) return;
    const Tensor floats = values_.dense();
    values_ = tabulate(floats.shape, [&](int64_t i) {
        return std::round(std::clamp(floats.data.get()[i] * scale_of(i / depth_), -kInt8Limit, kInt8Limit));
    });
}

void WeightMatrix::unpack_blocks(const Tensor& scales) {
    const int bits = format_.block_bits;
    auto blocks = std::make_shared<op::WeightBlocks>(op::WeightBlocks{bits, format_.block_size});
    blocks->steps = tabulate(scales.shape, [&](int64_t i) { return step_for(scales.data.get()[i]); });
    for (const float step : elements(blocks->steps))
        blocks->bound = std::max(blocks->bound, std::ldexp(std::abs(step), bits - 1));
    blocks->bytes.resize(values_.size());
    std::ranges::transform(elements(values_), blocks->bytes.begin(),
                           [](float byte) { return static_cast<uint8_t>(static_cast<int>(byte)); });

    const int64_t row_bytes = values_.shape[1];
    values_ = Tensor::allocate({values_.shape[0], depth_});
    float* value = values_.data.get();
    const float* step = blocks->steps.data.get();
    for (int64_t output = 0; output < values_.shape[0]; output++) {
        const uint8_t* row = &blocks->bytes[output * row_bytes];
        for (int64_t first = 0; first < depth_; first += format_.block_size, step++) {
            for (int64_t k = first; k < std::min(first + format_.block_size, depth_); k++) {
                const int64_t bit = k * bits;
                const uint32_t window = row[bit / 8] | row[(bit + bits - 1) / 8] << 8;
                const int field = static_cast<int32_t>(window << (32 - bits - bit % 8)) >> (32 - bits);
                *value++ = static_cast<float>(field) * *step;
            }
        }
    }
    blocks_ = std::move(blocks);
}

void WeightMatrix::read_input_scales(WeightReader& weights) {
    if (format_.has_input_scales) input_scales_ = weights.raw({depth_}, Role::Positive);
}

WeightMatrix WeightMatrix::stack(std::span<WeightMatrix> parts) {
    int64_t total = 0;
    for (const WeightMatrix& part : parts) total += part.values_.shape[0];
    WeightMatrix whole = parts[0];
    whole.values_ = Tensor::allocate({total, whole.depth_});
    int64_t first = 0;
    for (WeightMatrix& part : parts) {
        const WeightMatrix view = whole.outputs(first, part.values_.shape[0]);
        copy(part.values_, view.values_);
        part = view;
        first += part.values_.shape[0];
    }
    return whole;
}

WeightMatrix WeightMatrix::outputs(int64_t first, int64_t count) const {
    WeightMatrix part = *this;
    part.values_ = values_.sliced(0, first, count);
    if (!steps_.empty()) part.steps_ = steps_.sliced(0, first, count);
    return part;
}

Factor WeightMatrix::factor(Builder& builder, int rank) const {
    const Value values = builder.constant(with_rank(values_, rank));
    return {values, steps_.empty() ? Value{} : along(builder, steps_, values, rank - 2)};
}

Value WeightMatrix::apply(Builder& builder, Factor x, const Tensor& bias) const {
    const int last = x.values.rank() - 1;
    require(x.values.shape[last] == depth_, "expected rows of ", depth_, " values, found shape ", x.values.shape);
    if (!input_scales_.empty())
        x.values = builder.map(Op::mul, {x.values, along(builder, input_scales_, x.values, last)});
    const Origin origin = builder.origin();
    if (format_.int8) note_int8_weights(builder);
    Factor weights = factor(builder, last + 1);
    weights.values = transpose(builder, weights.values);
    if (weights.step.present()) weights.step = transpose(builder, weights.step);
    const Value sums = multiply(builder, x, weights, {{blocks_}});
    builder.set_origin(origin);
    return bias.empty() ? sums : builder.map(Op::add, {sums, along(builder, bias, sums, last)});
}

void Filters::load(WeightReader& weights) {
    const bool int8 = description_.int8_scales > 0;
    matrix_.read(weights, description_.outputs, description_.depth, {int8});
    if (description_.has_bias) bias_ = weights.raw({description_.outputs});
    if (!int8) return;
    matrix_.read_scales(weights, description_.int8_scales);
    input_scale_ = *weights.scales({1}, kTypicalInputScale).data;
    if (description_.int8_output) output_scale_ = *weights.scales({1}, kTypicalInputScale).data;
    steps_ = tabulate({description_.outputs},
                      [&](int64_t i) { return elements(matrix_.steps())[i] * step_for(input_scale_); });
}

Value Filters::before(Builder& builder, const Value& x) const {
    if (description_.int8_scales == 0) return x;
    note_int8_weights(builder);
    return x.is_int8 ? x : quantize(builder, x, input_scale_);
}

Value Filters::after(Builder& builder, Value sums, int axis, const FusedActivation& activation) const {
    if (!steps_.empty()) sums = builder.map(Op::mul, {sums, along(builder, steps_, sums, axis)});
    if (!bias_.empty()) sums = builder.map(Op::add, {sums, along(builder, bias_, sums, axis)});
    sums = activation.apply(builder, sums);
    return description_.int8_output ? quantize(builder, sums, output_scale_) : sums;
}

}  // namespace tessera::layers
