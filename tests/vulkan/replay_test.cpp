#include <gtest/gtest.h>

#include "support/device.h"
#include "support/net.h"

namespace tessera::test {
namespace {

/// A small recogniser of text lines.
class Replay : public NetFixture {
protected:
    Replay() : NetFixture(true) {
        load(R"(Input input 0 1 x
            Convolution stem 1 1 x a 0=16 1=3 3=2 4=1 5=1 6=432 9=1
            ConvolutionDepthWise depthwise 1 1 a b 0=16 1=3 4=1 6=144 7=16
            Convolution head 1 1 b c 0=40 1=1 6=640
            Softmax softmax 1 1 c y 0=0 1=1
)");
    }

    /// Expects runs at these widths to cost one submission each, and nothing else on the device.
    void expect_only_submits(std::initializer_list<int> widths) {
        const DeviceCounters before = test_device()->counters();
        for (const int width : widths) EXPECT_EQ(std::ssize(run(random_mat(width, 16, 3))), 40 * 8 * ((width + 1) / 2));
        const DeviceCounters after = test_device()->counters();
        EXPECT_EQ(after.submits - before.submits, std::ssize(widths));
        EXPECT_EQ(after.pipelines_created, before.pipelines_created);
        EXPECT_EQ(after.buffers_created, before.buffers_created);
        EXPECT_EQ(after.uploads, before.uploads);
    }
};

TEST_F(Replay, ARepeatedShapeCreatesNothing) {
    run(random_mat(64, 16, 3));
    expect_only_submits({64, 64});
}

TEST_F(Replay, OnceWarmANewWidthCreatesNothing) {
    for (const int width : {200, 106, 103, 100}) run(random_mat(width, 16, 3));
    expect_only_submits({104, 111, 138, 160, 177, 190});
}

}  // namespace
}  // namespace tessera::test
