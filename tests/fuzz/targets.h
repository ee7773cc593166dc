#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tessera::test {

/// Takes any bytes as far into the library as they go: through a reader, planning for several GPUs, and a small run on
/// the CPU. Refusing them is fine. Crashing, leaking and failing without a proper message are not.
struct FuzzTarget {
    std::string_view name;
    /// Returns whether the bytes were accepted all the way.
    bool (*run)(std::string_view bytes);
    /// Inputs that it accepts, made from the files in corpus/.
    std::vector<std::string> (*seeds)();
};

std::span<const FuzzTarget> fuzz_targets();

}  // namespace tessera::test
