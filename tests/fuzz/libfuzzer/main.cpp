// libFuzzer's entry points. FUZZ_TARGET names the target, and a first run fills the corpus folder with its seeds:
//
//     mkdir corpus && FUZZ_TARGET=param fuzz corpus -max_total_time=1200

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/mutations.h"
#include "fuzz/targets.h"

using namespace tessera::test;

namespace {
const FuzzTarget* target;
}

extern "C" size_t LLVMFuzzerMutate(char* bytes, size_t size, size_t room);

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    const char* name = std::getenv("FUZZ_TARGET");
    const auto found = std::ranges::find(fuzz_targets(), name ? name : "", &FuzzTarget::name);
    if (found == fuzz_targets().end()) {
        std::cerr << "set FUZZ_TARGET to one of these:\n";
        for (const FuzzTarget& known : fuzz_targets()) std::cerr << known.name << "\n";
        std::exit(2);
    }
    target = &*found;
    if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
    int number = 0;
    for (const std::string& seed : target->seeds())
        std::ofstream(std::filesystem::path((*argv)[1]) / ("seed" + std::to_string(number++)), std::ios::binary)
            << seed;
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* bytes, size_t size, size_t room, unsigned seed) {
    std::minstd_rand random(seed);
    if (random() % 3 == 0) return LLVMFuzzerMutate(bytes, size, room);
    return with_an_awkward_number({bytes, size}, random).copy(bytes, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
    target->run({bytes, size});
    return 0;
}
