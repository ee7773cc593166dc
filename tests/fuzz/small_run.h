#pragma once

#include "api/net.h"
#include "format/random_weights.h"

namespace tessera::test {

/// Made-up weights, for models that ask for few enough to be quick.
class FewWeights final : public WeightReader {
public:
    Tensor tagged(const Dims& shape, Role role) override { return raw(shape, role); }
    Tensor raw(const Dims& shape, Role role) override;

private:
    RandomWeights random_;
    int64_t count_ = 0;
};

/// A Net that plans each graph for several kinds of GPU, and runs it on the CPU. It refuses to do much work.
class SmallRun {
public:
    SmallRun();
    ~SmallRun();
    SmallRun(const SmallRun&) = delete;
    SmallRun& operator=(const SmallRun&) = delete;

    /// Whether a call's `status` is success. Aborts if it is a failure that only the standard library noticed.
    static bool succeeded(int status);

    bool load_made_up_weights();
    /// Feeds each input with the shape that its layer declares, and returns whether every output could be extracted.
    bool run();

    ncnn::Net net;
};

}  // namespace tessera::test
