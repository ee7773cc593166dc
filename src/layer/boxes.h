#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace tessera::layers {

struct Box {
    float left, top, right, bottom;

    static Box around(float x, float y, float width, float height) {
        return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    }
    float width() const { return right - left; }
    float height() const { return bottom - top; }
};

/// Whether the intersection is more than `threshold` of the union.
inline bool overlap(const Box& a, const Box& b, float threshold) {
    const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
    const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
    const float shared = std::max(width, 0.F) * std::max(height, 0.F);
    return shared > threshold * (a.width() * a.height() + b.width() * b.height() - shared);
}

struct Detection {
    float label, score;
    Box box;
};

/// Highest score first, and in their given order among equals.
void sort_by_score(std::vector<Detection>& detections);

/// Greedy non-maximum suppression of sorted detections, whatever their labels: keeps each one that overlaps none that
/// was kept before it, up to `limit` of them.
void suppress_overlaps(std::vector<Detection>& detections, float threshold, size_t limit);

}  // namespace tessera::layers
