#include "core/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace tessera {

void run_in_parallel(size_t count, const std::function<void(size_t)>& job) {
    std::atomic<size_t> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr failure;
    const auto work = [&] {
        try {
            for (size_t i = next++; i < count && !failed; i = next++) job(i);
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
    };

    static const size_t cores = std::thread::hardware_concurrency();
    const size_t threads = std::min(count, cores);
    std::vector<std::thread> helpers;
    helpers.reserve(threads);
    try {
        while (helpers.size() + 1 < threads) helpers.emplace_back(work);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads that did start do all the jobs
    }
    work();
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tessera
