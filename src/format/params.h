#pragma once

#include <string>
#include <vector>

namespace tessera {

/// One layer's `id=value` pairs. Getters convert between integers and floats by value where the file says which
/// it holds, and throw where a value cannot be what is asked for.
class Params {
public:
    bool has(int id) const;
    int get_int(int id, int fallback = 0) const;
    float get_float(int id, float fallback = 0) const;
    /// Empty when unset.
    std::vector<int> get_ints(int id) const;
    std::vector<float> get_floats(int id) const;
    std::string get_string(int id) const;
};

}  // namespace tessera
