#pragma once

#include <cstdlib>
#include <cstring>

#include "core/shape.h"

namespace tessera {

/// The elements of one shape under two sets of strides, as runs that are as long as both allow. They come in the order
/// of the target's memory.
class StridedRuns {
public:
    struct Axis {
        int64_t extent = 1, from = 1, to = 1;
    };

    StridedRuns(const Dims& shape, const Dims& from_strides, const Dims& to_strides) : size_(volume(shape)) {
        SmallVector<Axis, kMaxRank> sorted;
        for (int i = 0; i < shape.size(); i++) {
            int at = sorted.size();
            while (at > 0 && std::abs(sorted[at - 1].to) < std::abs(to_strides[i])) at--;
            if (shape[i] > 1) sorted.insert(at, {shape[i], from_strides[i], to_strides[i]});
        }
        for (const Axis& axis : sorted) {
            if (!axes_.empty() && axes_.back().from == axis.extent * axis.from &&
                axes_.back().to == axis.extent * axis.to) {
                axes_.back() = {axes_.back().extent * axis.extent, axis.from, axis.to};
            } else {
                axes_.push_back(axis);
            }
        }
        if (axes_.empty()) axes_.push_back({});
    }

    int64_t size() const { return size_; }
    /// The axis along which runs go.
    const Axis& innermost() const { return axes_.back(); }

    /// Calls `visit(from_offset, to_offset, count)` for the runs that make up elements [first, last).
    template <class Visitor>
    void visit(int64_t first, int64_t last, Visitor&& visit) const {
        const int inner = axes_.size() - 1;
        Dims index = Dims::filled(axes_.size(), 0);
        int64_t from = 0, to = 0;
        const auto advance = [&](int axis, int64_t count) {
            index[axis] += count;
            from += count * axes_[axis].from;
            to += count * axes_[axis].to;
        };
        int64_t rest = first;
        for (int axis = inner; axis >= 0; rest /= axes_[axis--].extent) advance(axis, rest % axes_[axis].extent);
        while (first < last) {
            const int64_t count = std::min(last - first, axes_[inner].extent - index[inner]);
            visit(from, to, count);
            first += count;
            advance(inner, count);
            for (int axis = inner; axis > 0 && index[axis] == axes_[axis].extent; axis--) {
                advance(axis, -axes_[axis].extent);
                advance(axis - 1, 1);
            }
        }
    }

private:
    SmallVector<Axis, kMaxRank> axes_;
    int64_t size_;
};

inline void copy_run(const StridedRuns::Axis& steps, const float* from, float* to, int64_t count) {
    if (steps.from == 1 && steps.to == 1) {
        std::memcpy(to, from, count * sizeof(float));
    } else {
        for (int64_t i = 0; i < count; i++) to[i * steps.to] = from[i * steps.from];
    }
}

}  // namespace tessera
