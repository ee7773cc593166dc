#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

namespace tessera {

inline void append(std::string& out, std::string_view piece) { out += piece; }

template <class Number>
    requires std::is_arithmetic_v<Number>
void append(std::string& out, Number number) {
    char digits[32];
    out.append(digits, std::to_chars(digits, digits + sizeof digits, +number).ptr);
}

/// Joins strings, numbers (whatever the locale) and any type that has an `append` overload.
template <class... Pieces>
std::string text(const Pieces&... pieces) {
    std::string out;
    (append(out, pieces), ...);
    return out;
}

}  // namespace tessera
