#pragma once

#include <string>
#include <vector>

#include "core/shape.h"

namespace tessera::harness {

/// One layer for bench_layers to time.
struct LayerCase {
    std::string type;
    std::string params;
    std::vector<Dims> inputs;  ///< without the batch
    int outputs = 1;
    /// If positive, the input holds int32 values below this.
    int integers = 0;
    /// If set, the last input's values, which are otherwise random.
    std::vector<float> last_values = {};
};

/// A typical use of every layer type, on about `channels * side * side` values. Both are multiples of 16.
std::vector<LayerCase> layer_cases(int64_t channels, int64_t side);

}  // namespace tessera::harness
