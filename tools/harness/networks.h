#pragma once

#include <string>
#include <vector>

namespace tessera::harness {

struct Network {
    std::string name;
    int side;  ///< of its square input, which has three channels
    std::string param_text;
};

/// Standard networks, as their papers describe them.
std::vector<Network> built_in_networks();

}  // namespace tessera::harness
