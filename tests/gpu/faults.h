#pragma once

#include <cstdint>

namespace tessera::test {

/// While one exists, Vulkan's calls pass through it, and it can make them fail. Devices are closed at both ends.
class Faults {
public:
    enum class Kind {
        NoMemory,    ///< a call that creates, allocates, records or submits
        NoPipeline,  ///< those of them that build a pipeline
        Loss,        ///< a submission or a wait
        Silence,     ///< a wait times out
    };

    Faults();
    ~Faults();
    Faults(const Faults&) = delete;
    Faults& operator=(const Faults&) = delete;

    /// Of the calls that `kind` concerns, lets `first` succeed, and then makes `count` fail.
    void arm(Kind kind, int first, int count = INT32_MAX / 2);
    /// Returns whether any call was made to fail.
    bool disarm();
};

}  // namespace tessera::test
