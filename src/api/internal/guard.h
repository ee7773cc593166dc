#pragma once

#include "core/error.h"

namespace tessera {

/// Logs the exception being handled, makes it the thread's last error, and returns its `ncnn::ErrorCode`.
int report_current_exception() noexcept;

/// Runs `action` for an app, which sees no exceptions. Returns 0 or an `ncnn::ErrorCode`.
template <class Action>
int guarded(const Action& action) noexcept {
    try {
        action();
        return 0;
    } catch (...) {
        return report_current_exception();
    }
}

/// The other way: throws if an app's `function` did not return 0.
void check_status(int status, std::string_view function);

}  // namespace tessera
