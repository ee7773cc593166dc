#pragma once

#include <climits>
#include <functional>
#include <mutex>

#include "format/params.h"
#include "format/weight_reader.h"
#include "layer/layer.h"

/// What the built-in layers share.
namespace tessera::layers {

using Op = ElementOp;
using Role = WeightReader::Role;
using Inputs = std::span<const Value>;
using Outputs = std::vector<Value>;
using LayerPtr = std::unique_ptr<Layer>;

/// What ncnn's files write for a value that is left out or worked out from the input.
inline constexpr int kUnset = -233;

/// An inclusive range.
struct Range {
    Range(int only) : least(only), most(only) {}  // NOLINT(google-explicit-constructor)
    Range(int from, int to) : least(from), most(to) {}

    int least, most;
};

void check_counts(const LayerDeclaration& layer, Range inputs, Range outputs = 1);
int int_in(const Params& params, int id, int fallback, Range range);
inline int positive(const Params& params, int id, int fallback = 0) {
    return int_in(params, id, fallback, {1, INT_MAX});
}
inline bool flag(const Params& params, int id, bool fallback = false) {
    return params.get_int(id, fallback ? 1 : 0) != 0;
}
/// Throws unless `whole` divides into `parts`. `what` names the whole in the message.
int64_t exact_quotient(int64_t whole, int64_t parts, std::string_view what);

/// A layer without weights. The caller has checked the blob counts.
LayerPtr layer_from(std::function<Outputs(Builder&, Inputs)> expand);
/// The same with one input and one output, which it checks.
LayerPtr unary_layer(const LayerDeclaration& layer, std::function<Value(Builder&, const Value&)> expand);
/// Like `layer_from` and `unary_layer`, for layers whose outputs are int8 if their first input is.
LayerPtr moving_layer(std::function<Outputs(Builder&, Inputs)> expand);
LayerPtr moving_layer(const LayerDeclaration& layer, std::function<Value(Builder&, const Value&)> expand);

/// A blob's extents under ncnn's names. Those that it lacks are 1.
struct Extents {
    explicit Extents(const Dims& shape);
    /// With `dims` axes after the batch: [w], [h, w], [c, h, w] or [c, d, h, w].
    Dims shape(int dims) const;

    int64_t n = 1, c = 1, d = 1, h = 1, w = 1;
};

/// `x` with `dims` axes after the batch, each extent keeping its name.
Value with_dims(Builder& builder, const Value& x, int dims);
/// The axis of a blob of that rank that one of ncnn's axis numbers means. Those skip the batch, and may be negative.
int blob_axis(int axis, int rank);
/// The bits of the axes from `first` to the last.
inline unsigned axes_from(int first, int rank) { return (1U << rank) - (1U << first); }
/// Drops the axes whose bits are set, which have extent 1. One axis always follows the batch.
Value drop_axes(Builder& builder, const Value& x, unsigned axes);
Value insert_axis(Builder& builder, const Value& x, int axis);
Value swap_axes(Builder& builder, const Value& x, int first, int second);
/// Swaps the last two axes.
inline Value transpose(Builder& builder, const Value& x) { return swap_axes(builder, x, x.rank() - 2, x.rank() - 1); }
/// [n, everything else].
Value flatten(Builder& builder, const Value& x);
/// Repeats a blob that all items share.
Value with_batch(Builder& builder, const Value& x, int64_t batch);
/// Pads one axis.
Value pad_axis(Builder& builder, const Value& x, int axis, int64_t before, int64_t after,
               op::Pad::Kind kind = op::Pad::Kind::Constant);

/// x * scale + shift, in as few steps as it takes.
Value affine(Builder& builder, const Value& x, float scale, float shift = 0);
/// A dense tensor's values as a constant that varies along one axis of `x`. A single value is shared by all.
Value along(Builder& builder, const Tensor& values, const Value& x, int axis);

/// A dense tensor with `value(i)` at each row-major position i.
Tensor tabulate(const Dims& shape, const std::function<float(int64_t)>& value);
inline std::span<float> elements(const Tensor& dense) { return {dense.data.get(), static_cast<size_t>(dense.size())}; }

/// Constants that depend on the input's shape, kept so that back ends need not upload them again. Thread-safe.
class ConstantCache {
public:
    Tensor get(const Dims& key, const std::function<Tensor()>& make) const;
    /// 0, 1, ..., count - 1, under the key {count}.
    Tensor counting(int64_t count) const;

private:
    mutable std::mutex mutex_;
    mutable std::vector<std::pair<Dims, Tensor>> entries_;
};

/// The activation that some layers carry in their parameters.
class FusedActivation {
public:
    explicit FusedActivation(const Params& params, int type_id = 9);
    Value apply(Builder& builder, const Value& x) const;

private:
    enum class Kind : uint8_t { None, Relu, LeakyRelu, Clip, Sigmoid, Mish, HardSwish };

    Kind kind_;
    std::vector<float> arguments_;
};

}  // namespace tessera::layers
