#include "kernel/layout.h"

#include <cstdlib>

namespace tessera {
namespace {

bool continues(const Layout::Factor& outer, const Layout::Factor& inner) {
    return outer.stride == int64_t{inner.extent} * inner.stride;
}

void append_merged(Layout::Factors& factors, const Layout::Factor& factor) {
    if (!factors.empty() && factors.back().axis == factor.axis && continues(factors.back(), factor)) {
        factors.back().extent *= factor.extent;
        factors.back().stride = factor.stride;
    } else {
        factors.push_back(factor);
    }
}

}  // namespace

Dims axis_range(int first, int last) {
    Dims axes;
    for (int axis = first; axis < last; axis++) axes.push_back(axis);
    return axes;
}

Dims channels_last(int rank) {
    Dims order = axis_range(2, rank);
    order.insert(0, 0);
    order.push_back(1);
    return order;
}

Dims padded_strides(const Dims& shape, const Dims& order) {
    Dims extents = permuted(shape, order);
    if (!extents.empty() && extents.back() > 2) extents.back() = round_up(extents.back(), extents.back() > 4 ? 8 : 4);
    return permuted(dense_strides(extents), inverse_permutation(order));
}

void Layout::add_factor(int64_t axis, int64_t extent, int64_t stride) {
    if (extent == 1) return;
    require(std::abs(stride) * (extent - 1) <= kMaxElements, "a tensor is past the limit of ", kMaxElements,
            " elements, padding included");
    append_merged(factors_, {static_cast<int32_t>(axis), static_cast<int32_t>(extent), static_cast<int32_t>(stride)});
}

Layout Layout::strided(const Dims& shape, const Dims& strides) {
    Layout layout;
    for (int axis = 0; axis < shape.size(); axis++) layout.add_factor(axis, shape[axis], strides[axis]);
    return layout;
}

Layout Layout::padded(const Dims& shape, const Dims& order) { return strided(shape, padded_strides(shape, order)); }

Layout Layout::packed(const Dims& shape, int pack, int64_t channel_step, int64_t batch_step) {
    require(shape.size() >= 2 && shape[1] % pack == 0, "shape ", shape, " cannot have elempack ", pack);
    Layout layout;
    layout.add_factor(0, shape[0], batch_step);
    layout.add_factor(1, shape[1] / pack, channel_step);
    layout.add_factor(1, pack, 1);
    const Dims strides = dense_strides(shape);
    for (int axis = 2; axis < shape.size(); axis++) layout.add_factor(axis, shape[axis], strides[axis] * pack);
    return layout;
}

Layout::Factors Layout::factors_of(const Dims& axes) const {
    Factors result;
    for (const int64_t axis : axes) {
        for (const Factor& factor : factors_) {
            if (factor.axis == axis) append_merged(result, {0, factor.extent, factor.stride});
        }
    }
    return result;
}

int64_t Layout::begin() const {
    int64_t position = offset_;
    for (const Factor& factor : factors_) position += int64_t{factor.extent - 1} * std::min(factor.stride, 0);
    return position;
}

int64_t Layout::end() const {
    int64_t position = offset_ + 1;
    for (const Factor& factor : factors_) position += int64_t{factor.extent - 1} * std::max(factor.stride, 0);
    return position;
}

bool Layout::is_plain() const {
    return std::adjacent_find(factors_.begin(), factors_.end(),
                              [](const Factor& a, const Factor& b) { return a.axis == b.axis; }) == factors_.end();
}

Dims Layout::axis_order(int rank) const {
    Dims reach = Dims::filled(rank, 0);
    for (const Factor& factor : factors_)
        reach[factor.axis] = std::max<int64_t>(reach[factor.axis], std::abs(factor.stride));
    const auto weight = [&](int64_t axis) {
        const int64_t stride = reach[static_cast<int>(axis)];
        return std::pair{stride == 0 ? kMaxElements : stride, -axis};
    };
    Dims order;
    for (int axis = 0; axis < rank; axis++) {
        const auto* after =
            std::find_if(order.begin(), order.end(), [&](int64_t other) { return weight(other) < weight(axis); });
        order.insert(static_cast<int>(after - order.begin()), axis);
    }
    return order;
}

std::optional<Layout> Layout::reshaped(const Dims& shape) const {
    Factors left = factors_of(axis_range(0, kMaxRank));
    Layout result;
    result.offset_ = offset_;
    int next = 0;
    for (int axis = 0; axis < shape.size(); axis++) {
        for (int64_t wanted = shape[axis]; wanted > 1;) {
            Factor& factor = left[next];
            const int64_t taken = std::min<int64_t>(wanted, factor.extent);
            if (wanted % taken != 0 || factor.extent % taken != 0) return std::nullopt;
            factor.extent /= static_cast<int32_t>(taken);
            result.add_factor(axis, taken, int64_t{factor.stride} * factor.extent);
            wanted /= taken;
            if (factor.extent == 1) next++;
        }
    }
    return result;
}

std::optional<Layout> Layout::sliced(int axis, int64_t start, int64_t count, int64_t step) const {
    int64_t inner = 1;
    for (const Factor& factor : factors_) inner *= factor.axis == axis ? factor.extent : 1;

    Layout result;
    result.offset_ = offset_;
    for (const Factor& factor : factors_) {
        if (factor.axis != axis) {
            result.add_factor(factor.axis, factor.extent, factor.stride);
            continue;
        }
        inner /= factor.extent;
        const int64_t first = start / inner;
        result.offset_ += first * factor.stride;
        if (inner == 1) {
            result.add_factor(axis, count, factor.stride * step);
        } else if (first == (start + (count - 1) * step) / inner) {
            start %= inner;
        } else if (step == 1 && start % inner == 0 && count % inner == 0) {
            result.add_factor(axis, count / inner, factor.stride);
            start = 0;
            count = inner;
        } else {
            return std::nullopt;
        }
    }
    return result;
}

Layout Layout::permuted(const Dims& order) const {
    Layout result;
    result.offset_ = offset_;
    for (int axis = 0; axis < order.size(); axis++) {
        for (const Factor& factor : factors_) {
            if (factor.axis == order[axis]) result.add_factor(axis, factor.extent, factor.stride);
        }
    }
    return result;
}

Layout Layout::broadcast(const Dims& from, const Dims& to) const {
    if (from == to) return *this;
    Layout result;
    result.offset_ = offset_;
    for (int axis = 0; axis < to.size(); axis++) {
        if (from[axis] != to[axis]) result.add_factor(axis, to[axis], 0);
        for (const Factor& factor : factors_) {
            if (factor.axis == axis) result.add_factor(axis, factor.extent, factor.stride);
        }
    }
    return result;
}

}  // namespace tessera
