#include "layer/cpu/vector_kernels_body.h"

namespace tessera::cpu {

const VectorKernels& vector_kernels() {
#ifdef TESSERA_AVX2_KERNELS
    static const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2) return kAvx2Kernels;
#endif
    return kKernels;
}

}  // namespace tessera::cpu
