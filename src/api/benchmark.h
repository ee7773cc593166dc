#pragma once

#include "platform.h"

namespace ncnn {

/// Milliseconds on a clock that never goes back. Only differences mean anything.
NCNN_EXPORT double get_current_time();

NCNN_EXPORT void sleep(unsigned long long milliseconds = 1000);

}  // namespace ncnn
