#include <algorithm>

#include "layer/expression.h"
#include "layer/factories.h"

namespace tessera::layers {
namespace {

class MemoryData final : public Layer {
public:
    explicit MemoryData(const LayerDeclaration& layer) : storage_(layer.params.get_int(21, kFloats)) {
        require(storage_ == kTagged || storage_ == kFloats || storage_ == kBytes,
                "parameter 21: expected 0, 1 or 3, found ", storage_);
        check_counts(layer, 0);
        for (const int id : {2, 11, 1, 0}) {
            const int extent = int_in(layer.params, id, 0, {0, INT_MAX});
            if (extent > 0) shape_.push_back(extent);
        }
    }

    void load_weights(WeightReader& weights) override {
        if (shape_.size() == 1) return;
        data_ = storage_ == kFloats ? weights.raw(shape_)
                                    : weights.tagged(shape_, storage_ == kBytes ? Role::Packed : Role::Offset);
    }

    Outputs expand(Builder& builder, Inputs /*inputs*/) const override {
        Value data = builder.constant(data_);
        data.is_int8 = storage_ == kBytes;
        return {data};
    }

private:
    /// pnnx writes booleans as bytes.
    enum Storage : uint8_t { kTagged = 0, kFloats = 1, kBytes = 3 };

    int storage_;
    Dims shape_{1};
    Tensor data_ = tabulate({1, 1}, [](int64_t) { return 0.F; });
};

class Reshape {
public:
    explicit Reshape(const LayerDeclaration& layer)
        : expression_(layer.params.get_string(6), layer.input_count),
          input_batch_axis_(layer.params.get_int(12, kNoBatchAxis)),
          output_batch_axis_(layer.params.get_int(13, kNoBatchAxis)) {
        check_counts(layer, {1, expression_.empty() ? 1 : INT_MAX});
        for (const int id : {0, 1, 2, 11}) {
            const int extent = layer.params.get_int(id, kUnset);
            if (extent == kUnset) break;
            extents_.insert(id == 11 ? extents_.end() - 1 : extents_.end(), extent);
        }
        require(!extents_.empty() || !expression_.empty(), "expected a shape");
    }

    Outputs operator()(Builder& builder, Inputs inputs) const {
        const Value& x = inputs[0];
        Dims shape;
        for (const int extent : expression_.empty() ? extents_ : expression_.evaluate(inputs)) shape.insert(0, extent);
        if (input_batch_axis_ != kNoBatchAxis || output_batch_axis_ != kNoBatchAxis)
            return {across_items(builder, x, shape)};

        require(shape.size() <= 4, "expected at most 4 extents, found ", shape);
        const Dims same_names = Extents(x.shape).shape(shape.size());
        shape.insert(0, x.shape[0]);
        return {builder.reshape(x, resolve(shape, same_names, x.shape))};
    }

private:
    static constexpr int kNoBatchAxis = 233;

    /// Replaces each 0 by the extent in `copied`, and a -1 by what is left of `input`.
    static Dims resolve(Dims shape, const Dims& copied, const Dims& input) {
        int unknown = -1;
        for (int axis = 0; axis < shape.size(); axis++) {
            if (shape[axis] == 0 && axis < copied.size()) shape[axis] = copied[axis];
            if (shape[axis] == -1 && unknown < 0) shape[unknown = axis] = 1;
        }
        check_shape(shape);
        if (unknown >= 0) shape[unknown] = std::max<int64_t>(volume(input) / volume(shape), 1);
        return shape;
    }

    /// The order that moves axis 0 to `position`.
    static Dims batch_to(int position, int rank) {
        if (position < 0) position += rank;
        require(position >= 0 && position < rank, "the batch axis is out of range for ", rank, " axes");
        Dims order;
        for (int axis = 1; axis < rank; axis++) order.push_back(axis);
        order.insert(position, 0);
        return order;
    }

    /// Here the batch is one of the axes, at the given positions.
    Value across_items(Builder& builder, Value x, Dims shape) const {
        if (input_batch_axis_ == kNoBatchAxis) {
            require(x.shape[0] == 1, "expected one item, found a batch of ", x.shape[0]);
            x = builder.reshape(x, {x.shape.begin() + 1, x.shape.end()});
        } else {
            x = builder.permute(x, batch_to(input_batch_axis_, x.rank()));
        }
        x = builder.reshape(x, resolve(shape, x.shape, x.shape));
        if (output_batch_axis_ == kNoBatchAxis) return insert_axis(builder, x, 0);
        return builder.permute(x, inverse_permutation(batch_to(output_batch_axis_, x.rank())));
    }

    Expression expression_;
    int input_batch_axis_, output_batch_axis_;
    std::vector<int> extents_;  ///< innermost first
};

/// Permute's orders, each naming the input axes that become w, h, d and c. Blobs with fewer axes use the first few.
constexpr std::string_view kOrders[] = {"0123", "1023", "0213", "2013", "1203", "2103", "0132", "1032",
                                        "0312", "3012", "1302", "3102", "0231", "2031", "0321", "3021",
                                        "2301", "3201", "1230", "2130", "1320", "3120", "2310", "3210"};

Value repeat(Builder& builder, const Value& x, int axis, int64_t times) {
    Dims copies = x.shape;
    copies.insert(axis, times);
    Dims merged = x.shape;
    merged[axis] *= times;
    return times == 1 ? x : builder.reshape(builder.broadcast(insert_axis(builder, x, axis), copies), merged);
}

/// The order that takes the channels of PixelShuffle's input, split in three, to [n, c, h, rows, w, columns].
Dims shuffle_order(bool blocks_outermost) { return blocks_outermost ? Dims{0, 3, 4, 1, 5, 2} : Dims{0, 1, 4, 2, 5, 3}; }

}  // namespace

LayerPtr make_memory_data(const LayerDeclaration& layer) { return std::make_unique<MemoryData>(layer); }
LayerPtr make_reshape(const LayerDeclaration& layer) { return moving_layer(Reshape(layer)); }
LayerPtr make_flatten(const LayerDeclaration& layer) { return moving_layer(layer, flatten); }

LayerPtr make_split(const LayerDeclaration& layer) {
    struct Split final : Layer {
        explicit Split(int outputs) : count(outputs) {}
        Outputs expand(Builder& /*builder*/, Inputs inputs) const override { return Outputs(count, inputs[0]); }
        bool takes_any_length(int /*input*/) const override { return true; }

        int count;
    };
    check_counts(layer, 1, {1, INT_MAX});
    return std::make_unique<Split>(layer.output_count);
}

LayerPtr make_noop(const LayerDeclaration& layer) {
    check_counts(layer, {0, INT_MAX}, {0, layer.input_count});
    return layer_from([count = layer.output_count](Builder&, Inputs inputs) {
        return Outputs(inputs.begin(), inputs.begin() + count);
    });
}

LayerPtr make_squeeze(const LayerDeclaration& layer) {
    const Params& params = layer.params;
    const std::vector<int> given = params.get_ints(3);
    Extents named({0, 0});
    named.w = params.get_int(0);
    named.h = params.get_int(1);
    named.d = params.get_int(11);
    named.c = params.get_int(2);
    return moving_layer(layer, [=](Builder& builder, const Value& x) {
        const Dims flags = named.shape(x.rank() - 1);
        unsigned axes = 0;
        for (int axis = 1; axis < x.rank(); axis++) {
            const bool is_listed =
                std::ranges::any_of(given, [&](int listed) { return listed == axis - 1 || listed == axis - x.rank(); });
            if (x.shape[axis] == 1 && (given.empty() ? flags[axis] != 0 : is_listed)) axes |= 1U << axis;
        }
        return drop_axes(builder, x, axes);
    });
}

LayerPtr make_expand_dims(const LayerDeclaration& layer) {
    const std::vector<int> given = layer.params.get_ints(3);
    return moving_layer(layer, [=](Builder& builder, const Value& x) {
        const int rank = x.rank() + static_cast<int>(given.size());
        require(rank <= 5, "a blob has at most 4 axes, found ", rank - 1);
        unsigned axes = 0;
        for (const int axis : given) axes |= 1U << blob_axis(axis, rank);
        Dims shape = x.shape;
        for (int axis = 1; axis < rank; axis++) {
            if (axes >> axis & 1) shape.insert(axis, 1);
        }
        return builder.reshape(x, shape);
    });
}

LayerPtr make_permute(const LayerDeclaration& layer) {
    const std::string_view sources = kOrders[int_in(layer.params, 0, 0, {0, std::size(kOrders) - 1})];
    return moving_layer(layer, [=](Builder& builder, const Value& x) {
        const int dims = x.rank() - 1;
        if (dims == 1) return x;
        Dims order{0};
        for (int axis = dims - 1; axis >= 0; axis--) order.push_back(dims - (sources[axis] - '0'));
        return builder.permute(x, order);
    });
}

LayerPtr make_flip(const LayerDeclaration& layer) {
    return moving_layer(layer, [given = layer.params.get_ints(0)](Builder& builder, Value x) {
        unsigned axes = 0;
        for (const int axis : given) axes |= 1U << blob_axis(axis, x.rank());
        for (int axis = 1; axis < x.rank(); axis++) {
            if (axes >> axis & 1) x = builder.slice(x, axis, x.shape[axis] - 1, x.shape[axis], -1);
        }
        return x;
    });
}

LayerPtr make_tile(const LayerDeclaration& layer) {
    const int axis = layer.params.get_int(0);
    const int times = positive(layer.params, 1, 1);
    const std::vector<int> repeats = layer.params.get_ints(2);
    const int count = static_cast<int>(repeats.size());
    require(count <= 4, "parameter 2: expected at most 4 repeats, found ", count);
    return moving_layer(layer, [=](Builder& builder, Value x) {
        if (repeats.empty()) return repeat(builder, x, x.rank() == 2 ? 1 : blob_axis(axis, x.rank()), times);
        x = with_dims(builder, x, std::max(x.rank() - 1, count));
        for (int i = 0; i < count; i++) x = repeat(builder, x, x.rank() - count + i, repeats[i]);
        return x;
    });
}

LayerPtr make_shuffle_channel(const LayerDeclaration& layer) {
    const int groups = positive(layer.params, 0, 1);
    const bool reverse = flag(layer.params, 1);
    return moving_layer(layer, [=](Builder& builder, const Value& input) {
        const Value x = with_dims(builder, input, std::max(input.rank() - 1, 3));
        Dims split = x.shape;
        split[1] = exact_quotient(x.shape[1], groups, "the number of channels");
        split.insert(reverse ? 2 : 1, groups);
        return builder.reshape(swap_axes(builder, builder.reshape(x, split), 1, 2), input.shape);
    });
}

LayerPtr make_pixel_shuffle(const LayerDeclaration& layer) {
    const int64_t block = positive(layer.params, 0, 1);
    const Dims order = shuffle_order(flag(layer.params, 1));
    return moving_layer(layer, [=](Builder& builder, const Value& input) {
        const Extents x(with_dims(builder, input, 3).shape);
        const int64_t channels = exact_quotient(x.c, block * block, "the number of channels");
        const Dims split = permuted({x.n, channels, x.h, block, x.w, block}, inverse_permutation(order));
        return builder.reshape(builder.permute(builder.reshape(input, split), order),
                               {x.n, channels, x.h * block, x.w * block});
    });
}

LayerPtr make_reorg(const LayerDeclaration& layer) {
    const int64_t block = positive(layer.params, 0, 1);
    const Dims order = inverse_permutation(shuffle_order(flag(layer.params, 1)));
    return moving_layer(layer, [=](Builder& builder, const Value& input) {
        Value x = with_dims(builder, input, 3);
        for (const int axis : {2, 3}) x = builder.slice(x, axis, 0, x.shape[axis] / block * block);
        const Extents size(x.shape);
        x = builder.permute(builder.reshape(x, {size.n, size.c, size.h / block, block, size.w / block, block}), order);
        return builder.reshape(x, {size.n, size.c * block * block, size.h / block, size.w / block});
    });
}

}  // namespace tessera::layers
