// CMake compiles this file with AVX2 and FMA where the target is x86-64.
#ifdef TESSERA_AVX2_KERNELS

#include "layer/cpu/vector_kernels_body.h"

const tessera::cpu::VectorKernels tessera::cpu::kAvx2Kernels = kKernels;

#endif
