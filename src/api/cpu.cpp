#include "api/cpu.h"

#include <atomic>
#include <thread>

namespace ncnn {
namespace {

std::atomic<int> powersave_mode;

}  // namespace

int get_cpu_count() {
    // Every Option asks, and the standard library reads a file to answer.
    static const int count = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
    return count;
}

int set_cpu_powersave(int mode) {
    if (mode < 0 || mode > 2) return -1;
    powersave_mode = mode;
    return 0;
}

int get_cpu_powersave() { return powersave_mode; }

}  // namespace ncnn
