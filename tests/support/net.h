#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "api/net.h"

namespace tessera::test {

using Floats = std::vector<float>;

/// A text model of these lines, with a header that counts them.
std::string param_text(std::string_view layers);

ncnn::Mat mat(const Floats& values);
/// Values in [-1, 1), the same for a seed on every machine.
ncnn::Mat random_mat(int w, int h, int c, unsigned seed = 0, int n = 1);
Floats values(const ncnn::Mat& mat);
std::string bytes_of(const Floats& values);

/// A Net, on the CPU or the GPU in fp32, and what it logs.
class NetFixture : public testing::Test {
protected:
    explicit NetFixture(bool on_gpu = false);
    ~NetFixture() override;

    /// Loads layers, with made-up weights.
    void load(std::string_view layers);
    /// Feeds "x", and extracts `blob`.
    Floats run(const ncnn::Mat& x, const char* blob = "y");
    /// The same, for a run that must fail. Returns why.
    std::string refusal(const ncnn::Mat& x, const char* blob = "y");
    /// Writes a file that lasts as long as the test, and returns its path.
    std::string file(const std::string& name, std::string_view bytes);

    std::unique_ptr<ncnn::Net> net = std::make_unique<ncnn::Net>();
    std::vector<std::string> log;

private:
    std::filesystem::path folder_;
};

/// The parameter says whether to use the GPU.
class OnBothDevices : public NetFixture, public testing::WithParamInterface<bool> {
protected:
    OnBothDevices() : NetFixture(GetParam()) {}
};

#define INSTANTIATE_ON_BOTH_DEVICES(Suite) \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Bool(), [](const auto& info) { return info.param ? "gpu" : "cpu"; })

/// Matches a string that has all of the pieces.
template <class... Pieces>
auto Says(const Pieces&... pieces) {
    return testing::AllOf(testing::HasSubstr(pieces)..., testing::_);
}

}  // namespace tessera::test
