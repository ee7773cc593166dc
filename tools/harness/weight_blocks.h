#pragma once

#include "harness/workload.h"

/// Rewrites models to hold their matrices as blocks of small integers, each block with a scale of its own.
namespace tessera::harness {

struct BlockFormat {
    int bits = 4;   ///< 4, 6 or 8
    int size = 32;  ///< weights in a block: 32, 64 or 128
};

/// The workload's `.param` text, with every float layer that has a block form changed to it.
std::string param_with_blocks(const Workload& workload, BlockFormat format);

struct QuantizedWeights {
    struct Matrix {
        std::string layer;
        Dims shape;
        double error;  ///< relative to the floats
    };
    std::string bytes;
    std::vector<Matrix> matrices;
};

/// The `.bin` file that goes with `param_with_blocks`. Other layers keep their bytes.
QuantizedWeights weights_with_blocks(const Workload& workload, BlockFormat format);

}  // namespace tessera::harness
