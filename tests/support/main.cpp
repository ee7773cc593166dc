#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "support/device.h"

namespace {

class Vulkan : public testing::Environment {
public:
    void SetUp() override {
        // Drivers and the validation layer keep caches too.
        setenv("XDG_CACHE_HOME", TEST_CACHE_FOLDER, 1);
        setenv("TESSERA_CACHE_DIR", TEST_CACHE_FOLDER "/tessera", 0);
        tessera::set_validation(tessera::test_validation());
    }
    /// Objects that were leaked are reported now, while that can still fail the run.
    void TearDown() override { tessera::close_devices(); }
};

}  // namespace

int main(int argc, char** argv) {
    // Death tests start the program again, and do not search the PATH for it.
    std::string program =
        std::strchr(argv[0], '/') ? argv[0] : std::filesystem::read_symlink("/proc/self/exe").string();
    argv[0] = program.data();
    testing::InitGoogleMock(&argc, argv);
    testing::AddGlobalTestEnvironment(new Vulkan);
    return RUN_ALL_TESTS();
}
