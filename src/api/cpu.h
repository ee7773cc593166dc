#pragma once

#include "platform.h"

namespace ncnn {

/// The number of logical processors. Tessera tells no kinds of core apart: every one counts as big and physical.
NCNN_EXPORT int get_cpu_count();
inline int get_big_cpu_count() { return get_cpu_count(); }
inline int get_little_cpu_count() { return 0; }
inline int get_physical_cpu_count() { return get_cpu_count(); }
inline int get_physical_big_cpu_count() { return get_cpu_count(); }
inline int get_physical_little_cpu_count() { return 0; }

/// Remembers a mode (0 all cores, 1 little, 2 big) and returns 0, or -1 for any other. Threads are left to the system.
NCNN_EXPORT int set_cpu_powersave(int mode);
NCNN_EXPORT int get_cpu_powersave();

/// Apps call these to tune ncnn's OpenMP runtime. `Option::num_threads` alone sets Tessera's threads.
inline void set_omp_num_threads(int /*threads*/) {}
inline void set_omp_dynamic(int /*dynamic*/) {}
inline void set_kmp_blocktime(int /*milliseconds*/) {}

/// Apps ask this to learn whether blobs on the host hold fp16. Tessera's never do.
inline int cpu_support_arm_asimdhp() { return 0; }

}  // namespace ncnn
