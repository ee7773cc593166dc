#pragma once

#include "layers/trial.h"

namespace tessera::test {

/// As ncnn2int8 writes one: convolutions hand each other int8 blobs, and floats where other layers lie between.
Trial int8_network(unsigned seed, int64_t channels);

/// Layers that only make sense together, with sizes drawn at random: int8 chains, KV caches and a decoder block.
std::vector<Trial> scenarios(unsigned seed);

}  // namespace tessera::test
