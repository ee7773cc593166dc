#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "runtime/vulkan/backend.h"

namespace tessera::test {

/// One way of running a graph on the GPU.
struct Way {
    std::string name;
    Features features;
    std::string mask;
    VulkanSettings settings;
};
std::ostream& operator<<(std::ostream& out, const Way& way);

inline constexpr Features kFp32{.fp16_storage = false, .fp16_arithmetic = false};

Way default_way();
Way fp32_way();
Way packed_way(int elempack);
Way masked_way(const std::string& mask);
Way loop_way(Loop loop);

/// Builds many cases into one graph, so that their shaders compile together, and makes up their data.
class Cases : public Builder {
public:
    explicit Cases(const Way& way);

    Value fed(const Tensor& values);
    Value fed(const Dims& shape, float low = -1, float high = 1);
    /// An inner tensor: channels-last or packed, and in fp16 where the way allows.
    Value stored(const Dims& shape);
    Value weights(const Dims& shape);
    /// With "same" padding, a bias and a leaky ReLU.
    Value convolve(const Value& x, int64_t outputs, int size, int stride = 1, int groups = 1, int dilation = 1);

    void expect(const std::string& name, const Value& result);
    /// Sends the result through an inner tensor first.
    void expect_stored(const std::string& name, const Value& result);

    /// Compares every case with the CPU's, twice: in poisoned memory with guard bytes, and as users run it.
    /// Returns the plan of the second. Only the GPU's graph goes through `pass`.
    ProgramReport check(const std::function<void(Graph&)>& pass = {});

private:
    Way way_;
    unsigned seed_ = 0;
    std::vector<Tensor> inputs_;
    std::vector<Value> results_;
    std::vector<std::string> names_;
};

std::vector<Tensor> run_program(Program& program, std::span<const Tensor> inputs);

}  // namespace tessera::test
