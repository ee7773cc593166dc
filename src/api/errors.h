#pragma once

#include "platform.h"

namespace ncnn {

/// What calls return in place of 0 when they fail.
enum ErrorCode {
    ERROR_INVALID_INPUT = -1,  ///< a bad file, shape, name or argument
    ERROR_NO_MEMORY = -100,    ///< on the host or the GPU
    ERROR_GPU_LOST = -101,     ///< the next call opens the GPU anew
};

/// Why the calling thread's last failed call failed; empty if none has. Valid until another of its calls fails.
NCNN_EXPORT const char* get_last_error();

/// Sends errors and notices to `callback`, one line at a time and from any thread. Null restores standard error.
NCNN_EXPORT void set_log_callback(void (*callback)(const char* line, void* user_data), void* user_data = nullptr);

}  // namespace ncnn
