#include "layer/geometry.h"

#include <algorithm>
#include <utility>

namespace tessera::layers {
namespace {

constexpr int kSameExtraAfter = -233;
constexpr int kSameExtraBefore = -234;

/// The ids for w. Those for h and d are 10 and 20 higher, and for `after` 1 and 2 higher.
struct Ids {
    int stride, dilation, before, after;
};
constexpr int kSizeId = 1;
constexpr int kNoId = -1;

Geometry read(const Params& params, int axes, Ids ids, bool has_kernel) {
    const Range steps{1, kMaxWindowParameter};
    const Range pads{kSameExtraBefore, kMaxWindowParameter};
    const Dims ones = Dims::filled(axes, 1);
    const Dims sizes = has_kernel ? per_axis(params, axes, kSizeId, 10, 0, steps) : ones;
    const Dims strides = per_axis(params, axes, ids.stride, 10, 1, steps);
    const Dims dilations = ids.dilation == kNoId ? ones : per_axis(params, axes, ids.dilation, 10, 1, steps);
    const Dims befores = per_axis(params, axes, ids.before, 10, 0, pads);

    Geometry geometry;
    bool has_pads = false;
    for (int i = 0; i < axes; i++) {
        const auto before = static_cast<int>(befores[i]);
        const int after = int_in(params, ids.after + axes - 1 - i, before, pads);
        for (const int pad : {before, after}) {
            require(pad >= 0 || pad <= kSameExtraAfter, "padding cannot be negative, found ", pad);
            if (pad < 0)
                geometry.same = pad == kSameExtraAfter ? Geometry::Same::ExtraAfter : Geometry::Same::ExtraBefore;
            has_pads |= pad > 0;
        }
        geometry.axes.push_back({static_cast<int>(sizes[i]), static_cast<int>(strides[i]),
                                 static_cast<int>(dilations[i]), std::max(before, 0), std::max(after, 0)});
        require(geometry.axes[i].span() <= kMaxWindowParameter, "the window is past the limit of ", kMaxWindowParameter,
                " elements");
    }
    require(!has_pads || geometry.same == Geometry::Same::No, "automatic and explicit padding cannot be mixed");
    check_shape(sizes);
    return geometry;
}

}  // namespace

Dims per_axis(const Params& params, int axes, int first, int id_step, int fallback, Range range) {
    const int width = int_in(params, first, fallback, range);
    Dims values{width};
    for (int i = 1; i < axes; i++) values.insert(0, int_in(params, first + i * id_step, width, range));
    return values;
}

Filters::Description describe_filters(const Params& params, const Geometry& geometry) {
    const int outputs = positive(params, 0);
    const int64_t channels = exact_quotient(positive(params, 6), outputs * geometry.taps(), "the number of weights");
    return {outputs, channels * geometry.taps(), flag(params, 5)};
}

void Geometry::Axis::share(int64_t total, Same same) {
    before = static_cast<int>(same == Same::ExtraAfter ? total / 2 : total - total / 2);
    after = static_cast<int>(total - before);
}

Geometry Geometry::of_convolution(const Params& params, int axes, bool has_kernel) {
    return read(params, axes, {.stride = 3, .dilation = 2, .before = 4, .after = 15}, has_kernel);
}

Geometry Geometry::of_pooling(const Params& params, int axes) {
    return read(params, axes, {.stride = 2, .dilation = kNoId, .before = 3, .after = 14}, true);
}

int64_t Geometry::taps() const {
    int64_t count = 1;
    for (const Axis& axis : axes) count *= axis.size;
    return count;
}

Geometry Geometry::fitted(const Dims& input) const {
    Geometry result{axes};
    for (int i = 0; i < axes.size() && same != Same::No; i++) {
        Axis& axis = result.axes[i];
        const int64_t extent = input[2 + i];
        axis.share(std::max<int64_t>(axis.span() + (extent - 1) / axis.stride * axis.stride - extent, 0), same);
    }
    return result;
}

op::Windows Geometry::windows() const {
    op::Windows result;
    for (const Axis& axis : axes) result.push_back({axis.size, axis.stride, axis.dilation, axis.before});
    return result;
}

Dims Geometry::outputs(const Dims& input) const {
    Dims result;
    for (int i = 0; i < axes.size(); i++) {
        result.push_back(axes[i].outputs(input[2 + i]));
        require(result[i] > 0, "the input ", input, " is smaller than the window");
    }
    return result;
}

Value Geometry::take_padding(Builder& builder, const Value& x, float value) {
    op::Pad pad{op::Pad::Kind::Constant, {0, 0}, value};
    Dims after{0, 0};
    for (Axis& axis : axes) {
        pad.before.push_back(std::exchange(axis.before, 0));
        after.push_back(std::exchange(axis.after, 0));
    }
    return builder.pad(x, pad, after);
}

/// Cut into blocks of one stride, a window is a few blocks long, and each of those is the input moved by one more.
Value overlap_add(Builder& builder, Value x, const Geometry::Axis& axis, int64_t length) {
    const Dims in = x.shape;
    if (axis.dilation > 1 && axis.size > 1) {
        const Value taps = builder.reshape(x, {in[0], in[1], 1, volume(in, 2, 5)});
        x = builder.reshape(pad_axis(builder, taps, 2, 0, axis.dilation - 1),
                            {in[0], in[1] * axis.dilation, in[2], in[3], in[4]});
        x = builder.slice(x, 1, 0, axis.span());
    }
    const int64_t stride = in[3] > 1 ? axis.stride : axis.span();
    const int64_t depth = ceil_div(axis.span(), stride);
    const int64_t blocks = ceil_div(axis.before + length, stride);
    x = builder.pad(x, {op::Pad::Kind::Constant, {0, 0, 0, depth - 1, 0}},
                    {0, depth * stride - axis.span(), 0, std::max<int64_t>(blocks - in[3], 0), 0});
    Value sum;
    for (int64_t i = 0; i < depth; i++) {
        const Value share = builder.slice(builder.slice(x, 1, i * stride, stride), 3, depth - 1 - i, blocks);
        sum = i == 0 ? share : builder.map(Op::add, {sum, share});
    }
    sum = builder.reshape(builder.permute(sum, {0, 2, 3, 1, 4}), {in[0], in[2], blocks * stride, in[4]});
    return builder.slice(sum, 2, axis.before, length);
}

}  // namespace tessera::layers
