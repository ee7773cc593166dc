#include "process_memory.h"

#include <fstream>

#include "core/error.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tessera {
namespace {

double status_megabytes(std::string_view field) {
    std::ifstream status("/proc/self/status");
    double kilobytes = 0;
    for (std::string word; status >> word;) {
        if (word == field && status >> kilobytes) return kilobytes / 1024;
    }
    fail("memory cannot be measured on this system");
}

}  // namespace

double resident_megabytes() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return status_megabytes("VmRSS:");
}

double peak_megabytes() { return status_megabytes("VmHWM:"); }

}  // namespace tessera
