#pragma once

#include "layer/expansion.h"

/// Weight matrices in each of their number formats, and products with them.
namespace tessera::layers {

/// How a layer's matrices are stored.
struct WeightFormat {
    /// From the code that Gemm and MultiHeadAttention carry.
    static WeightFormat from_code(int code);

    bool int8 = false;  ///< the inputs are quantised too
    int block_bits = 0;
    int block_size = 0;
    bool has_input_scales = false;
};

/// One side of a matrix product. If `step` is present, the values are integers that count in that unit.
struct Factor {
    Value values;
    Value step;
};

/// x * scale as int8: halves round away from zero, and the range is -127 to 127.
Value quantize(Builder& builder, const Value& x, const Term& scale);
/// Quantises so that the largest magnitude of each group that `axes` span is 127.
Factor quantize_groups(Builder& builder, const Value& x, unsigned axes);
/// With `int8`, quantises each row, or each matrix; else leaves `x` as it is.
Factor by_rows(Builder& builder, const Value& x, bool int8);
Factor by_matrices(Builder& builder, const Value& x, bool int8);
Value multiply(Builder& builder, const Factor& a, const Factor& b, const op::MatMul& operation = {});

/// A matrix [outputs, depth]. Files keep its parts apart, so each has its own call, to be made in this order.
class WeightMatrix {
public:
    /// A transposed matrix is stored as [depth, outputs].
    void read(WeightReader& weights, int64_t outputs, int64_t depth, const WeightFormat& format = {},
              bool transposed = false);
    /// An int8 matrix has `count` scales, each for an equal run of outputs. Floats have none.
    void read_scales(WeightReader& weights, int64_t count);
    void read_input_scales(WeightReader& weights);

    /// Makes float matrices of one depth views into a new one, which it returns.
    static WeightMatrix stack(std::span<WeightMatrix> parts);
    /// Not for blocks.
    WeightMatrix outputs(int64_t first, int64_t count) const;

    const Tensor& values() const { return values_; }
    /// For int8, what 1 stands for in each output.
    const Tensor& steps() const { return steps_; }

    /// [1, ..., outputs, depth].
    Factor factor(Builder& builder, int rank) const;
    /// x [..., depth] gives [..., outputs]. The bias may be empty.
    Value apply(Builder& builder, Factor x, const Tensor& bias = {}) const;

private:
    void unpack_blocks(const Tensor& scales);

    WeightFormat format_;
    int64_t depth_ = 0;
    bool holds_integers_ = false;
    Tensor values_, steps_, input_scales_;
    std::shared_ptr<const op::WeightBlocks> blocks_;
};

/// The weights of a convolution or an InnerProduct, and the steps before and after its sums.
class Filters {
public:
    struct Description {
        int64_t outputs = 0;
        int64_t depth = 0;
        bool has_bias = false;
        int64_t int8_scales = 0;  ///< how many the weights have; 0 for floats
        bool int8_output = false;
    };

    explicit Filters(const Description& description) : description_(description) {}

    void load(WeightReader& weights);

    const Description& description() const { return description_; }
    const Tensor& weights() const { return matrix_.values(); }
    /// Quantises the input if need be.
    Value before(Builder& builder, const Value& x) const;
    /// Rescales the sums, whose outputs lie along `axis`, and applies the bias and the activation.
    Value after(Builder& builder, Value sums, int axis, const FusedActivation& activation) const;

private:
    Description description_;
    WeightMatrix matrix_;
    Tensor bias_, steps_;
    float input_scale_ = 1, output_scale_ = 1;
};

/// What a made-up scale for activations is near.
inline constexpr float kTypicalInputScale = 32;

}  // namespace tessera::layers
