#pragma once

#include <cmath>

#include "graph/operations.h"

namespace tessera::cpu {

struct Tap {
    int64_t index = 0;
    float weight = 0;
};

/// The elements of one axis that an interpolation at `position` reads, which may lie outside the input. Nearest
/// rounds down.
inline SmallVector<Tap, 4> taps_around(op::Resize::Kind kind, float position) {
    // Keys' cubic convolution kernel, with a = -0.75.
    const auto cubic = [](float d) {
        constexpr float kA = -0.75F;
        return d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : kA * (((d - 5) * d + 8) * d - 4);
    };
    const int count = tap_count(kind);
    const float floor = std::floor(position);
    SmallVector<Tap, 4> taps;
    for (int tap = count == 4 ? -1 : 0; taps.size() < count; tap++) {
        const float distance = std::fabs(position - floor - static_cast<float>(tap));
        taps.push_back({static_cast<int64_t>(floor) + tap, count == 1   ? 1
                                                           : count == 2 ? 1 - distance
                                                                        : cubic(distance)});
    }
    return taps;
}

}  // namespace tessera::cpu
