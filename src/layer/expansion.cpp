#include "layer/expansion.h"

#include <algorithm>
#include <utility>

namespace tessera::layers {
namespace {

bool holds(Range range, int value) { return value >= range.least && value <= range.most; }

std::string describe(Range range) {
    if (range.least == range.most) return text(range.least);
    return range.most == INT_MAX ? text("at least ", range.least) : text(range.least, " to ", range.most);
}

class FunctionLayer final : public Layer {
public:
    explicit FunctionLayer(std::function<Outputs(Builder&, Inputs)> expand) : expand_(std::move(expand)) {}
    Outputs expand(Builder& builder, Inputs inputs) const override { return expand_(builder, inputs); }

private:
    std::function<Outputs(Builder&, Inputs)> expand_;
};

std::function<Outputs(Builder&, Inputs)> one_to_one(const LayerDeclaration& layer,
                                                    std::function<Value(Builder&, const Value&)> expand) {
    check_counts(layer, 1);
    return [expand = std::move(expand)](Builder& builder, Inputs in) { return Outputs{expand(builder, in[0])}; };
}

}  // namespace

void check_counts(const LayerDeclaration& layer, Range inputs, Range outputs) {
    if (!holds(inputs, layer.input_count)) fail("expected ", describe(inputs), " inputs, found ", layer.input_count);
    if (!holds(outputs, layer.output_count))
        fail("expected ", describe(outputs), " outputs, found ", layer.output_count);
}

int int_in(const Params& params, int id, int fallback, Range range) {
    const int value = params.get_int(id, fallback);
    if (!holds(range, value)) fail("parameter ", id, ": expected ", describe(range), ", found ", value);
    return value;
}

int64_t exact_quotient(int64_t whole, int64_t parts, std::string_view what) {
    require(parts > 0 && whole % parts == 0, what, ", ", whole, ", is not a multiple of ", parts);
    return whole / parts;
}

LayerPtr layer_from(std::function<Outputs(Builder&, Inputs)> expand) {
    return std::make_unique<FunctionLayer>(std::move(expand));
}

LayerPtr unary_layer(const LayerDeclaration& layer, std::function<Value(Builder&, const Value&)> expand) {
    return layer_from(one_to_one(layer, std::move(expand)));
}

LayerPtr moving_layer(std::function<Outputs(Builder&, Inputs)> expand) {
    return layer_from([expand = std::move(expand)](Builder& builder, Inputs inputs) {
        Outputs outputs = expand(builder, inputs);
        for (Value& output : outputs) output.is_int8 = inputs[0].is_int8;
        return outputs;
    });
}

LayerPtr moving_layer(const LayerDeclaration& layer, std::function<Value(Builder&, const Value&)> expand) {
    return moving_layer(one_to_one(layer, std::move(expand)));
}

Extents::Extents(const Dims& shape) : n(shape[0]), w(shape.back()) {
    const int dims = shape.size() - 1;
    if (dims >= 2) h = shape[dims - 1];
    if (dims >= 3) c = shape[1];
    if (dims >= 4) d = shape[2];
}

Dims Extents::shape(int dims) const {
    if (dims <= 2) return dims == 1 ? Dims{n, w} : Dims{n, h, w};
    return dims == 3 ? Dims{n, c, h, w} : Dims{n, c, d, h, w};
}

Value with_dims(Builder& builder, const Value& x, int dims) {
    const Dims shape = Extents(x.shape).shape(dims);
    require(volume(shape) == volume(x.shape), "expected ", dims, " axes after the batch, found shape ", x.shape);
    return builder.reshape(x, shape);
}

int blob_axis(int axis, int rank) {
    require(axis > -rank && axis < rank - 1, "axis ", axis, " is out of range for a blob with ", rank - 1, " axes");
    return axis < 0 ? rank + axis : axis + 1;
}

Value drop_axes(Builder& builder, const Value& x, unsigned axes) {
    Dims shape;
    for (int axis = 0; axis < x.rank(); axis++) {
        if ((axes >> axis & 1) == 0) shape.push_back(x.shape[axis]);
    }
    if (shape.size() == 1) shape.push_back(1);
    return builder.reshape(x, shape);
}

Value insert_axis(Builder& builder, const Value& x, int axis) {
    Dims shape = x.shape;
    shape.insert(axis, 1);
    return builder.reshape(x, shape);
}

Value swap_axes(Builder& builder, const Value& x, int first, int second) {
    Dims order;
    for (int axis = 0; axis < x.rank(); axis++) order.push_back(axis);
    std::swap(order[first], order[second]);
    return builder.permute(x, order);
}

Value flatten(Builder& builder, const Value& x) {
    return builder.reshape(x, {x.shape[0], volume(x.shape, 1, x.rank())});
}

Value with_batch(Builder& builder, const Value& x, int64_t batch) {
    Dims shape = x.shape;
    shape[0] = batch;
    return builder.broadcast(x, shape);
}

Value pad_axis(Builder& builder, const Value& x, int axis, int64_t before, int64_t after, op::Pad::Kind kind) {
    op::Pad pad{kind, Dims::filled(x.rank(), 0)};
    Dims behind = pad.before;
    pad.before[axis] = before;
    behind[axis] = after;
    return builder.pad(x, pad, behind);
}

Value affine(Builder& builder, const Value& x, float scale, float shift) {
    if (shift == 0) return scale == 1 ? x : builder.map(Op::mul, {x, scale});
    return scale == 1 ? builder.map(Op::add, {x, shift}) : builder.map(Op::fma, {x, scale, shift});
}

Value along(Builder& builder, const Tensor& values, const Value& x, int axis) {
    require(values.size() == x.shape[axis] || values.size() == 1, "expected ", values.size(), " channels, found ",
            x.shape[axis], " in shape ", x.shape);
    Dims shape = Dims::filled(x.rank(), 1);
    shape[axis] = values.size();
    return builder.constant(values.reshaped(shape));
}

Tensor tabulate(const Dims& shape, const std::function<float(int64_t)>& value) {
    Tensor tensor = Tensor::allocate(shape);
    int64_t position = 0;
    for (float& element : elements(tensor)) element = value(position++);
    return tensor;
}

Tensor ConstantCache::get(const Dims& key, const std::function<Tensor()>& make) const {
    constexpr size_t kCapacity = 16;
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, key, &std::pair<Dims, Tensor>::first);
    if (found != entries_.end()) return found->second;
    if (entries_.size() == kCapacity) entries_.erase(entries_.begin());
    return entries_.emplace_back(key, make()).second;
}

Tensor ConstantCache::counting(int64_t count) const {
    return get({count}, [&] { return tabulate({count}, [](int64_t i) { return static_cast<float>(i); }); });
}

FusedActivation::FusedActivation(const Params& params, int type_id)
    : kind_(static_cast<Kind>(int_in(params, type_id, 0, {0, 6}))), arguments_(params.get_floats(type_id + 1)) {
    const size_t needed = kind_ == Kind::LeakyRelu ? 1 : kind_ == Kind::Clip || kind_ == Kind::HardSwish ? 2 : 0;
    require(arguments_.size() >= needed, "parameter ", type_id + 1, ": the activation needs ", needed,
            " values, found ", arguments_.size());
}

Value FusedActivation::apply(Builder& builder, const Value& x) const {
    switch (kind_) {
        case Kind::Relu: return builder.map(Op::relu, {x});
        case Kind::LeakyRelu: return builder.map(Op::leaky_relu, {x, arguments_[0]});
        case Kind::Clip: return builder.map(Op::clamp, {x, arguments_[0], arguments_[1]});
        case Kind::Sigmoid: return builder.map(Op::sigmoid, {x});
        case Kind::Mish: return builder.map(Op::mish, {x});
        case Kind::HardSwish: return builder.map(Op::hard_swish, {x, arguments_[0], arguments_[1]});
        default: return x;
    }
}

}  // namespace tessera::layers
