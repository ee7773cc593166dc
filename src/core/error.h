#pragma once

#include <stdexcept>
#include <string>

#include "core/text.h"

namespace tessera {

/// The one exception type. The API turns it into a return code and a logged message.
class Error : public std::runtime_error {
public:
    enum class Kind { Invalid, OutOfMemory, DeviceLost };

    explicit Error(const std::string& message, Kind kind = Kind::Invalid) : runtime_error(message), kind_(kind) {}

    Kind kind() const { return kind_; }
    /// The same error, with the place (a layer, or a file and line) in front.
    Error at(std::string_view place) const { return Error(text(place, ": ", what()), kind_); }

private:
    Kind kind_;
};

template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
    throw Error(text(pieces...));
}

/// Throws unless `condition` holds. The message is only put together on failure.
template <class... Pieces>
void require(bool condition, const Pieces&... pieces) {
    if (!condition) [[unlikely]]
        fail(pieces...);
}

}  // namespace tessera
