#pragma once

#include <string>

#include "core/text.h"

namespace tessera {

using LogSink = void (*)(const char* line, void* user_data);

/// Sends later lines to `sink`; null restores standard error.
void set_log_sink(LogSink sink, void* user_data);

void log_line(const std::string& line);

template <class... Pieces>
void log_message(const Pieces&... pieces) {
    log_line(text(pieces...));
}

}  // namespace tessera
