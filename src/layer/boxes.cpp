#include "layer/boxes.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

namespace tessera::layers {
namespace {

/// Boxes binned by their centres. Two boxes can only overlap enough if their centres are close, so each is compared
/// with a few short runs of cells rather than with all others.
class Grid {
public:
    Grid(std::span<const Detection> detections, float threshold)
        : threshold_(threshold),
          reach_(threshold > 0 ? kSlack * std::max(1 - threshold, 0.F) / threshold : INFINITY),
          side_(std::clamp(static_cast<int>(std::sqrt(detections.size()) / 2), 1, 256)),
          starts_(side_ * side_ + 1),
          places_(detections.size()),
          boxes_(detections.size()),
          struck_(detections.size()) {
        for (const Detection& detection : detections) {
            x_.include(detection.box.left + detection.box.right);
            y_.include(detection.box.top + detection.box.bottom);
        }
        for (size_t i = 0; i < detections.size(); i++) {
            const Box& box = detections[i].box;
            places_[i] = y_.cell(box.top + box.bottom, side_) * side_ + x_.cell(box.left + box.right, side_);
            starts_[places_[i]]++;
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (size_t i = 0; i < detections.size(); i++) {
            places_[i] = --starts_[places_[i]];
            boxes_[places_[i]] = detections[i].box;
        }
    }

    bool is_struck(size_t detection) const { return struck_[places_[detection]] != 0; }

    void strike_overlaps(const Box box) {
        const auto [first_x, last_x] = x_.cells(box.left + box.right, reach_ * box.width(), side_);
        const auto [first_y, last_y] = y_.cells(box.top + box.bottom, reach_ * box.height(), side_);
        const float threshold = threshold_;
        const Box* const boxes = boxes_.data();
        int* const struck = struck_.data();
        for (int row = first_y * side_; row <= last_y * side_; row += side_) {
            const int begin = starts_[row + first_x], end = starts_[row + last_x + 1];
#pragma omp simd
            for (int i = begin; i < end; i++) struck[i] |= overlap(box, boxes[i], threshold) ? 1 : 0;
        }
    }

private:
    /// Covers rounding.
    static constexpr float kSlack = 1.01F;

    /// Positions are twice a centre.
    struct Axis {
        float low = INFINITY, high = -INFINITY;

        void include(float position) {
            if (!std::isfinite(position)) return;
            low = std::min(low, position);
            high = std::max(high, position);
        }
        int cell(float position, int side) const {
            const float at = (position - low) / (high - low) * static_cast<float>(side);
            return at > 0 ? static_cast<int>(std::min(at, static_cast<float>(side - 1))) : 0;
        }
        std::array<int, 2> cells(float position, float reach, int side) const {
            return {cell(position - reach, side), cell(position + reach, side)};
        }
    };

    float threshold_;
    float reach_;  ///< the furthest that an overlapping box's position can be, in a box's widths
    int side_;
    Axis x_, y_;
    std::vector<int> starts_, places_;
    std::vector<Box> boxes_;
    std::vector<int> struck_;
};

}  // namespace

void sort_by_score(std::vector<Detection>& detections) {
    // A radix sort, since comparisons of scores are branches that cannot be predicted.
    const auto key = [](const Detection& detection) {
        const auto bits = std::bit_cast<int32_t>(detection.score);
        return static_cast<uint32_t>(bits < 0 ? bits : bits ^ INT32_MAX);
    };
    std::vector<Detection> sorted(detections.size());
    for (int shift = 0; shift < 32; shift += 8) {
        std::array<uint32_t, 256> starts{};
        for (const Detection& detection : detections) starts[key(detection) >> shift & 255]++;
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
        for (const Detection& detection : detections) sorted[starts[key(detection) >> shift & 255]++] = detection;
        detections.swap(sorted);
    }
}

void suppress_overlaps(std::vector<Detection>& detections, float threshold, size_t limit) {
    Grid grid(detections, threshold);
    size_t kept = 0;
    for (size_t i = 0; i < detections.size() && kept < limit; i++) {
        if (grid.is_struck(i)) continue;
        grid.strike_overlaps(detections[i].box);
        detections[kept++] = detections[i];
    }
    detections.resize(kept);
}

}  // namespace tessera::layers
