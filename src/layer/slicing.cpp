#include <algorithm>
#include <bit>

#include "layer/expression.h"
#include "layer/factories.h"

namespace tessera::layers {
namespace {

/// One parameter for each of w, h, c and d.
Extents named_parameters(const Params& params, int w_id, int d_id) {
    Extents values({0, 0});
    values.w = params.get_int(w_id);
    values.h = params.get_int(w_id + 1);
    values.c = params.get_int(w_id + 2);
    values.d = params.get_int(d_id);
    return values;
}

/// The blob's axis for entry `index` of a list of starts. With no axes listed, entries count from the outermost.
int listed_axis(const std::vector<int>& axes, int index, int rank) {
    return rank == 2 ? 1 : blob_axis(axes.empty() ? index : axes[index], rank);
}

int entry_count(const std::vector<int>& axes, size_t values, int rank) {
    require(values >= axes.size(), "expected a start and an end for each of ", axes.size(), " axes");
    return axes.empty() ? std::min(static_cast<int>(values), rank - 1) : static_cast<int>(axes.size());
}

int64_t resolve_start(int start, int64_t extent) {
    return start == kUnset ? 0 : start < 0 ? std::max<int64_t>(extent + start, 0) : start;
}

Value crop_ranges(Builder& builder, Value x, const std::vector<int>& starts, const std::vector<int>& ends,
                  const std::vector<int>& axes) {
    const int count = entry_count(axes, std::min(starts.size(), ends.size()), x.rank());
    for (int i = 0; i < count; i++) {
        const int axis = listed_axis(axes, i, x.rank());
        const int64_t extent = x.shape[axis];
        const int64_t start = resolve_start(starts[i], extent);
        const int64_t end = ends[i] == kUnset ? extent
                            : ends[i] <= 0    ? extent + ends[i]
                                              : std::min<int64_t>(ends[i], extent);
        if (end <= start) return {};
        x = builder.slice(x, axis, start, end - start);
    }
    return x;
}

Value crop(Builder& builder, Value x, const Extents& offsets, const Extents& sizes) {
    const int dims = x.rank() - 1;
    for (int axis = 1; axis <= dims; axis++)
        x = builder.slice(x, axis, offsets.shape(dims)[axis], sizes.shape(dims)[axis]);
    return x;
}

/// The region is the int32 data of the second input: offsets and then sizes, each in the order w, h, (d,) c.
class CropToRegion final : public Layer {
public:
    Outputs expand(Builder& builder, Inputs inputs) const override { return {inputs[0], flatten(builder, inputs[1])}; }
    bool finishes_on_host() const override { return true; }

    std::vector<Tensor> finish_on_host(std::span<const Tensor> expanded) const override {
        Tensor x = expanded[0];
        const int dims = x.shape.size() - 1;
        const int first_size = std::max(dims, 3);
        require(expanded[1].shape[0] == 1 && expanded[1].size() >= first_size + dims, "expected one region of ",
                first_size + dims, " integers, found shape ", expanded[1].shape);
        for (int i = 0; i < dims; i++) {
            const int64_t start = std::bit_cast<int32_t>(elements(expanded[1])[i]);
            const int64_t count = std::bit_cast<int32_t>(elements(expanded[1])[first_size + i]);
            const int axis = dims - i;
            require(start >= 0 && count > 0 && start + count <= x.shape[axis], "cannot take ", count,
                    " elements from index ", start, " of an axis of ", x.shape[axis]);
            x = x.sliced(axis, start, count);
        }
        return {x.dense()};
    }
};

LayerPtr crop_to_reference(const Extents& offsets) {
    return moving_layer([=](Builder& builder, Inputs inputs) {
        Extents sizes(inputs[1].shape);
        if (inputs[1].rank() != inputs[0].rank()) sizes.c = Extents(inputs[0].shape).c;
        return Outputs{crop(builder, inputs[0], offsets, sizes)};
    });
}

LayerPtr crop_margins(const LayerDeclaration& layer, const Extents& offsets) {
    const Extents limits = named_parameters(layer.params, 3, 14);
    const Extents margins = named_parameters(layer.params, 6, 15);
    return moving_layer(layer, [=](Builder& builder, const Value& x) {
        Extents sizes(x.shape);
        for (const auto name : {&Extents::w, &Extents::h, &Extents::d, &Extents::c}) {
            sizes.*name -= offsets.*name + margins.*name;
            if (limits.*name != kUnset) sizes.*name = std::min(sizes.*name, limits.*name);
        }
        return crop(builder, x, offsets, sizes);
    });
}

/// `self` with `patch` at `offsets`, given that they have the same extents before `axis`.
Value paste(Builder& builder, const Value& self, const Value& patch, const Dims& offsets, int axis) {
    if (axis == self.rank()) return patch;
    const int64_t start = offsets[axis];
    const int64_t end = start + patch.shape[axis];
    std::vector<Value> pieces{paste(builder, builder.slice(self, axis, start, end - start), patch, offsets, axis + 1)};
    if (start > 0) pieces.insert(pieces.begin(), builder.slice(self, axis, 0, start));
    if (end < self.shape[axis]) pieces.push_back(builder.slice(self, axis, end, self.shape[axis] - end));
    return builder.concat(pieces, axis);
}

class Padding final : public Layer {
public:
    explicit Padding(const LayerDeclaration& layer)
        : kind_(static_cast<op::Pad::Kind>(int_in(layer.params, 4, 0, {0, 2}))),
          value_(layer.params.get_float(5)),
          value_count_(int_in(layer.params, 6, 0, {0, INT_MAX})) {
        check_counts(layer, 1);
        for (const int id : {7, 0, 2}) {
            before_.push_back(int_in(layer.params, id, 0, {0, INT_MAX}));
            after_.push_back(int_in(layer.params, id + 1, 0, {0, INT_MAX}));
        }
    }

    void load_weights(WeightReader& weights) override {
        if (value_count_ > 0) channel_values_ = weights.raw({value_count_});
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value& x = inputs[0];
        op::Pad pad{kind_, Dims::filled(x.rank(), 0), value_};
        Dims after = pad.before;
        for (int inner = 1; inner <= std::min(x.rank() - 1, 3); inner++) {
            pad.before[x.rank() - inner] = before_[3 - inner];
            after[x.rank() - inner] = after_[3 - inner];
        }
        Value y = builder.pad(x, pad, after);
        y.is_int8 = x.is_int8;
        if (channel_values_.empty() || x.rank() < 4 || kind_ != op::Pad::Kind::Constant) return {y};

        static const Tensor kOne = tabulate({1}, [](int64_t) { return 1.F; });
        Dims padded_extents = x.shape;
        for (int axis = 0; axis < x.rank(); axis++) {
            if (x.shape[axis] == y.shape[axis]) padded_extents[axis] = 1;
        }
        pad.value = 0;
        const Value inside = builder.pad(builder.broadcast(along(builder, kOne, x, 0), padded_extents), pad, after);
        return {builder.map(Op::select, {inside, y, along(builder, channel_values_, y, 1)})};
    }

private:
    op::Pad::Kind kind_;
    float value_;
    int value_count_;
    Dims before_, after_;  ///< for the last three axes
    Tensor channel_values_;
};

/// Joins constants at once, so that prior boxes reach the host without a trip through the GPU.
Value join(Builder& builder, Inputs pieces, int axis) {
    const Value whole = builder.concat(pieces, axis);
    if (pieces.size() == 1 ||
        !std::ranges::all_of(pieces, [&](const Value& piece) { return builder.constant_value(piece); }))
        return whole;
    const Tensor joined = Tensor::allocate(whole.shape);
    int64_t start = 0;
    for (const Value& piece : pieces) {
        const Tensor place = joined.sliced(axis, start, piece.shape[axis]);
        copy(builder.constant_value(piece)->broadcast(place.shape), place);
        start += piece.shape[axis];
    }
    return builder.constant(joined);
}

}  // namespace

LayerPtr make_padding(const LayerDeclaration& layer) { return std::make_unique<Padding>(layer); }

LayerPtr make_concat(const LayerDeclaration& layer) {
    check_counts(layer, {1, INT_MAX});
    return moving_layer([axis = layer.params.get_int(0)](Builder& builder, Inputs inputs) {
        const int rank = inputs[0].rank();
        std::vector<Value> pieces;
        for (const Value& input : inputs) pieces.push_back(with_dims(builder, input, rank - 1));
        return Outputs{join(builder, pieces, rank == 2 ? 1 : blob_axis(axis, rank))};
    });
}

LayerPtr make_slice(const LayerDeclaration& layer) {
    check_counts(layer, 1, {1, INT_MAX});
    const int count = layer.output_count;
    const std::vector<int> sizes = layer.params.get_ints(0);
    const int given_axis = layer.params.get_int(1);
    const std::vector<int> cuts = layer.params.get_ints(2);
    require(cuts.empty() ? std::ssize(sizes) >= count : std::ssize(cuts) >= count - 1,
            "too few sizes or cut points for ", count, " outputs");
    return moving_layer([=](Builder& builder, Inputs inputs) {
        const Value& x = inputs[0];
        const int axis = x.rank() == 2 ? 1 : blob_axis(given_axis, x.rank());
        const int64_t extent = x.shape[axis];
        Outputs outputs;
        int64_t start = 0;
        for (int i = 0; i < count; i++) {
            int64_t size = extent - start;
            if (cuts.empty()) {
                size = sizes[i] == kUnset ? size / (count - i) : sizes[i];
            } else if (i < count - 1) {
                size = (cuts[i] < 0 ? extent + cuts[i] : cuts[i]) - start;
            }
            outputs.push_back(builder.slice(x, axis, start, size));
            start += size;
        }
        return outputs;
    });
}

LayerPtr make_crop(const LayerDeclaration& layer) {
    const Params& params = layer.params;
    if (params.has(19) && params.has(20)) {
        check_counts(layer, {1, INT_MAX});
        const auto expression = [&](int id) { return Expression(params.get_string(id), layer.input_count); };
        return moving_layer(
            [starts = expression(19), ends = expression(20), axes = expression(21)](Builder& builder, Inputs in) {
                return Outputs{crop_ranges(builder, in[0], starts.evaluate(in), ends.evaluate(in), axes.evaluate(in))};
            });
    }
    if (params.has(9) && params.has(10)) {
        return moving_layer(
            layer, [starts = params.get_ints(9), ends = params.get_ints(10), axes = params.get_ints(11)](
                       Builder& builder, const Value& x) { return crop_ranges(builder, x, starts, ends, axes); });
    }
    check_counts(layer, {1, 2});
    const Extents offsets = named_parameters(params, 0, 13);
    if (layer.input_count == 1) return crop_margins(layer, offsets);
    if (offsets.w == kUnset) return std::make_unique<CropToRegion>();
    return crop_to_reference(offsets);
}

LayerPtr make_copy_to(const LayerDeclaration& layer) {
    check_counts(layer, 2);
    const Extents named = named_parameters(layer.params, 0, 13);
    const std::vector<int> starts = layer.params.get_ints(9);
    const std::vector<int> axes = layer.params.get_ints(11);
    return moving_layer([=](Builder& builder, Inputs inputs) {
        const Value& self = inputs[0];
        const int rank = self.rank();
        const Value patch = with_dims(builder, inputs[1], rank - 1);
        if (std::equal(self.shape.begin() + 1, self.shape.end(), patch.shape.begin() + 1))
            return Outputs{with_batch(builder, patch, std::max(self.shape[0], patch.shape[0]))};
        Dims offsets = starts.empty() ? named.shape(rank - 1) : Dims::filled(rank, 0);
        for (int i = 0; !starts.empty() && i < entry_count(axes, starts.size(), rank); i++) {
            const int axis = listed_axis(axes, i, rank);
            offsets[axis] = resolve_start(starts[i], self.shape[axis]);
        }
        return Outputs{paste(builder, self, patch, offsets, 1)};
    });
}

/// In a matrix's row-major order, a diagonal's elements lie one more than the width apart.
LayerPtr make_diag(const LayerDeclaration& layer) {
    const int64_t diagonal = layer.params.get_int(0);
    const int64_t row = std::max<int64_t>(-diagonal, 0);
    const int64_t column = std::max<int64_t>(diagonal, 0);
    const auto constants = std::make_shared<ConstantCache>();
    return unary_layer(layer, [=](Builder& builder, const Value& x) {
        const Extents size(x.shape);
        if (x.rank() > 2) {
            const int64_t length = std::min(size.h - row, size.w - column);
            if (length <= 0) return Value{};
            return builder.slice(flatten(builder, with_dims(builder, x, 2)), 1, row * size.w + column, length,
                                 size.w + 1);
        }
        const Value line = insert_axis(builder, pad_axis(builder, x, 1, column, row), 1);
        const int64_t side = line.shape[2];
        check_shape({side, side});
        const Tensor indices = constants->counting(2 * side);
        const Value across = along(builder, indices.sliced(0, row, side), line, 2);
        const Value down = transpose(builder, along(builder, indices.sliced(0, column, side), line, 2));
        return builder.map(Op::select, {builder.map(Op::sub, {across, down}), 0.F, line});
    });
}

}  // namespace tessera::layers
