#include "api/platform.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "api/benchmark.h"

namespace ncnn {

struct Mutex::State : std::mutex {};

Mutex::Mutex() : state_(std::make_unique<State>()) {}
Mutex::~Mutex() = default;
void Mutex::lock() { state_->lock(); }
void Mutex::unlock() { state_->unlock(); }

struct ConditionVariable::State : std::condition_variable_any {};

ConditionVariable::ConditionVariable() : state_(std::make_unique<State>()) {}
ConditionVariable::~ConditionVariable() = default;
void ConditionVariable::wait(Mutex& mutex) { state_->wait(mutex); }
void ConditionVariable::signal() { state_->notify_one(); }
void ConditionVariable::broadcast() { state_->notify_all(); }

struct Thread::State {
    std::thread thread;
};

Thread::Thread(void* (*start)(void*), void* argument) : state_(std::make_unique<State>()) {
    state_->thread = std::thread(start, argument);
}

Thread::Thread(Thread&& other) noexcept = default;

Thread::~Thread() {
    if (state_ && state_->thread.joinable()) state_->thread.detach();
}

void Thread::join() {
    if (state_ && state_->thread.joinable()) state_->thread.join();
}

namespace {

// Keys are never reused, so a new storage cannot see the values of one that was destroyed.
std::atomic<uint64_t> next_storage_key;
thread_local std::unordered_map<uint64_t, void*> stored_values;

}  // namespace

ThreadLocalStorage::ThreadLocalStorage() : key_(next_storage_key++) {}
void ThreadLocalStorage::set(void* value) { stored_values[key_] = value; }

void* ThreadLocalStorage::get() {
    const auto found = stored_values.find(key_);
    return found == stored_values.end() ? nullptr : found->second;
}

double get_current_time() {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void sleep(unsigned long long milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

}  // namespace ncnn
