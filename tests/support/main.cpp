#include <gmock/gmock.h>

#include <cstdlib>

#include "support/device.h"

namespace {

class Vulkan : public testing::Environment {
public:
    void SetUp() override {
        const char* const validation = std::getenv("TESSERA_VALIDATION");
        if (!validation || std::string_view(validation) != "0") tessera::validate_vulkan();
    }
    /// Objects that were leaked are reported now, while that can still fail the run.
    void TearDown() override { tessera::close_devices(); }
};

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    testing::AddGlobalTestEnvironment(new Vulkan);
    return RUN_ALL_TESTS();
}
