#include "core/log.h"

#include <cstdio>
#include <mutex>

namespace tessera {
namespace {

struct Listener {
    LogSink sink = nullptr;
    void* user_data = nullptr;
};

std::mutex listener_mutex;
constinit Listener listener;

}  // namespace

void set_log_sink(LogSink sink, void* user_data) {
    const std::scoped_lock lock(listener_mutex);
    listener = {sink, user_data};
}

void log_line(const std::string& line) {
    std::unique_lock lock(listener_mutex);
    const Listener current = listener;
    lock.unlock();
    if (current.sink) {
        current.sink(line.c_str(), current.user_data);
    } else {
        std::fprintf(stderr, "tessera: %s\n", line.c_str());
    }
}

}  // namespace tessera
