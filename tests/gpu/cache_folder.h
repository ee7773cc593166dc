#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "core/text.h"
#include "support/device.h"

namespace tessera {

/// Makes a new folder the cache folder of devices that are opened during the test.
class CacheFolder : public testing::Test {
protected:
    void SetUp() override { use(folder.string()); }
    void TearDown() override {
        use(usual_);
        std::filesystem::remove_all(folder);
    }

    static void use(const std::string& setting) {
        close_devices();
        setenv("TESSERA_CACHE_DIR", setting.c_str(), 1);
    }
    std::vector<std::filesystem::path> files() const { return {std::filesystem::directory_iterator(folder), {}}; }

    const std::filesystem::path folder =
        std::filesystem::path(testing::TempDir()) / text("tessera-", std::random_device()());

private:
    const std::string usual_ = std::getenv("TESSERA_CACHE_DIR");
};

}  // namespace tessera
