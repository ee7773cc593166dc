#include "api/errors.h"

#include "api/internal/guard.h"
#include "core/log.h"

namespace {

// An array needs no memory to be free, and is still there when statics are destroyed.
thread_local char last_error[4096];

int report(const char* message, ncnn::ErrorCode code) noexcept {
    snprintf(last_error, sizeof last_error, "%s", message);
    try {
        tessera::log_line(message);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the caller still has the code and the last error
    }
    return code;
}

}  // namespace

const char* ncnn::get_last_error() { return last_error; }

void ncnn::set_log_callback(void (*callback)(const char*, void*), void* user_data) {
    tessera::set_log_sink(callback, user_data);
}

int tessera::report_current_exception() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::OutOfMemory) return report(error.what(), ncnn::ERROR_NO_MEMORY);
        if (error.kind() == Error::Kind::DeviceLost) return report(error.what(), ncnn::ERROR_GPU_LOST);
        return report(error.what(), ncnn::ERROR_INVALID_INPUT);
    } catch (const std::bad_alloc&) {
        return report("out of host memory", ncnn::ERROR_NO_MEMORY);
    } catch (const std::exception& error) {
        return report(error.what(), ncnn::ERROR_INVALID_INPUT);
    } catch (...) {
        return report("the app's own code threw an exception", ncnn::ERROR_INVALID_INPUT);
    }
}

void tessera::check_status(int status, std::string_view function) {
    if (status == 0) return;
    throw Error(text(function, " returned ", status), status == ncnn::ERROR_NO_MEMORY  ? Error::Kind::OutOfMemory
                                                      : status == ncnn::ERROR_GPU_LOST ? Error::Kind::DeviceLost
                                                                                       : Error::Kind::Invalid);
}
