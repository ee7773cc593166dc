#include <gmock/gmock.h>

#include <cstdlib>

#include "support/device.h"

namespace {

class Vulkan : public testing::Environment {
public:
    void SetUp() override {
        // Drivers and the validation layer keep caches too.
        setenv("XDG_CACHE_HOME", TEST_CACHE_FOLDER, 1);
        setenv("TESSERA_CACHE_DIR", TEST_CACHE_FOLDER "/tessera", 0);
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
