#include "runtime/vulkan/host_copy.h"

#include <Eigen/Core>
#include <cmath>
#include <cstring>
#include <thread>

#include "core/strided_runs.h"
#include "kernel/dispatch.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define TESSERA_F16C
#endif

namespace tessera {
namespace {

bool narrow_plainly(const float* from, int64_t from_step, Eigen::half* to, int64_t to_step, int64_t count) {
    bool fits = true;
    for (int64_t i = 0; i < count; i++) {
        const float value = from[i * from_step];
        fits &= !(std::abs(value) > kLargestHalf && std::isfinite(value));
        to[i * to_step] = Eigen::half(value);
    }
    return fits;
}

#ifdef TESSERA_F16C
/// An input's conversion is a fifth of a small model's time, so it has to keep up with the bus.
__attribute__((target("avx2,f16c"))) bool narrow_with_f16c(const float* from, int64_t from_step, Eigen::half* to,
                                                           int64_t count) {
    __m256 largest = _mm256_setzero_ps();
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        const float* p = from + i * from_step;
        const int64_t s = from_step;
        const __m256 values =
            s == 1 ? _mm256_loadu_ps(p)
                   : _mm256_setr_ps(p[0], p[s], p[2 * s], p[3 * s], p[4 * s], p[5 * s], p[6 * s], p[7 * s]);
        largest = _mm256_max_ps(_mm256_andnot_ps(_mm256_set1_ps(-0.0F), values), largest);
        _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    }
    // Infinities are allowed, so large values need the exact test.
    if (_mm256_movemask_ps(_mm256_cmp_ps(largest, _mm256_set1_ps(kLargestHalf), _CMP_GT_OQ)) != 0) i = 0;
    return narrow_plainly(from + i * from_step, from_step, to + i, 1, count - i);
}
#endif

bool narrow(const float* from, int64_t from_step, Eigen::half* to, int64_t to_step, int64_t count) {
#ifdef TESSERA_F16C
    static const bool has_f16c = __builtin_cpu_supports("avx2");
    if (has_f16c && to_step == 1) return narrow_with_f16c(from, from_step, to, count);
#endif
    return narrow_plainly(from, from_step, to, to_step, count);
}

bool store_range(NumberType type, const StridedRuns& runs, int64_t first, int64_t last, const float* from,
                 std::byte* to) {
    const StridedRuns::Axis run = runs.innermost();
    bool fits = true;
    runs.visit(first, last, [&](int64_t from_offset, int64_t to_offset, int64_t count) {
        if (type == NumberType::F16) {
            fits &= narrow(from + from_offset, run.from, reinterpret_cast<Eigen::half*>(to) + to_offset, run.to, count);
        } else if (type == NumberType::I8) {
            for (int64_t i = 0; i < count; i++)
                reinterpret_cast<int8_t*>(to)[to_offset + i * run.to] =
                    static_cast<int8_t>(from[from_offset + i * run.from]);
        } else {
            copy_run(run, from + from_offset, reinterpret_cast<float*>(to) + to_offset, count);
        }
    });
    return fits;
}

}  // namespace

bool store_as(NumberType type, const Tensor& from, std::byte* to, const Dims& strides, int threads) {
    const StridedRuns runs(from.shape, from.strides, strides);
    if (threads == 1) return store_range(type, runs, 0, runs.size(), from.data.get(), to);
    const int64_t share = round_up(ceil_div(runs.size(), threads), 64);
    bool fits = true;
#pragma omp parallel for num_threads(threads) reduction(&& : fits)
    for (int i = 0; i < threads; i++) {
        fits = store_range(type, runs, i * share, std::min(runs.size(), (i + 1) * share), from.data.get(), to) && fits;
    }
    return fits;
}

int copy_threads(int64_t elements) {
    // Always the same number, since OpenMP starts and ends threads whenever it changes.
    static const int many = std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 1, 4);
    constexpr int64_t kFewestForThreads = 1 << 18;
    return elements >= kFewestForThreads ? many : 1;
}

}  // namespace tessera
