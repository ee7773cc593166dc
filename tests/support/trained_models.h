#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

namespace tessera::test {

/// The path of a trained model without its extension, or nothing if it is absent. TESSERA_SHARED moves the folder.
inline std::string trained_model(const std::string& name) {
    const char* const moved = std::getenv("TESSERA_SHARED");
    const std::string stem = std::string(moved ? moved : SHARED_FOLDER) + "/models/real/" + name + "/model";
    return std::filesystem::exists(stem + ".bin") ? stem : "";
}

}  // namespace tessera::test
