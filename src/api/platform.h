#pragma once

// Tessera has one configuration. These tell apps, which test them with #if, what it contains.
#define NCNN_VULKAN 1
#define NCNN_THREADS 1
#define NCNN_STDIO 1
#define NCNN_STRING 1
#define NCNN_BATCH 1
#define NCNN_C_API 1
#define NCNN_INT8 1
#define NCNN_BF16 1
#define NCNN_PIXEL 1
#define NCNN_PIXEL_AFFINE 1
#define NCNN_PIXEL_DRAWING 1
#define NCNN_PIXEL_ROTATE 1
#define NCNN_BENCHMARK 0
#define NCNN_PLATFORM_API 0
#define NCNN_SIMPLEOCV 0
#define NCNN_SIMPLESTL 0
#define NCNN_SIMPLEVK 0

// The release of ncnn whose API this is.
#define NCNN_VERSION_STRING "1.0.20260722"
#define NCNN_VERSION_NUMBER 20260722

#if !defined(_WIN32)
#define NCNN_EXPORT __attribute__((visibility("default")))
#elif defined(TESSERA_BUILDING_DLL)
#define NCNN_EXPORT __declspec(dllexport)
#elif defined(TESSERA_USING_DLL)
#define NCNN_EXPORT __declspec(dllimport)
#else
#define NCNN_EXPORT
#endif

#define NCNN_FORCEINLINE inline

// NOLINTBEGIN(modernize-deprecated-headers): C includes this file too, and apps use the global names.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTEND(modernize-deprecated-headers)

/// Prints one line to standard error; the arguments are those of `printf`.
#define NCNN_LOGE(...) ((void)fprintf(stderr, __VA_ARGS__), (void)fputc('\n', stderr))

#ifdef __cplusplus

// Apps count on these coming with any of ncnn's headers.
#include <algorithm>
#include <list>
#include <memory>
#include <stack>
#include <string>
#include <vector>

namespace ncnn {

// The thread helpers hide their standard-library members, since <thread> and <mutex> are slow to compile and
// everything includes this file.

class NCNN_EXPORT Mutex {
public:
    Mutex();
    ~Mutex();

    void lock();
    void unlock();

private:
    struct State;
    std::unique_ptr<State> state_;
};

class MutexLockGuard {
public:
    MutexLockGuard(Mutex& mutex) : held_(mutex) { held_.lock(); }
    MutexLockGuard(const MutexLockGuard&) = delete;
    MutexLockGuard& operator=(const MutexLockGuard&) = delete;
    ~MutexLockGuard() { held_.unlock(); }

private:
    Mutex& held_;
};

class NCNN_EXPORT ConditionVariable {
public:
    ConditionVariable();
    ~ConditionVariable();

    /// The caller holds `mutex`. It may return without a signal, so call it in a loop.
    void wait(Mutex& mutex);
    void signal();
    void broadcast();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Runs `start(argument)`. A thread that is destroyed without `join` runs on.
class NCNN_EXPORT Thread {
public:
    Thread(void* (*start)(void*), void* argument = nullptr);
    Thread(Thread&& other) noexcept;
    ~Thread();

    void join();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// One pointer for each thread, null until that thread sets it.
class NCNN_EXPORT ThreadLocalStorage {
public:
    ThreadLocalStorage();

    void set(void* value);
    void* get();

private:
    uint64_t key_;
};

}  // namespace ncnn

#endif
