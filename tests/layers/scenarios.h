#pragma once

#include "layers/trial.h"

namespace tessera::test {

/// Layers that only make sense together, with sizes drawn at random: int8 chains, KV caches and a decoder block.
std::vector<Trial> scenarios(unsigned seed);

}  // namespace tessera::test
