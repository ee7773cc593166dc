#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tessera {

/// One layer's `id=value` pairs. Getters convert between integers and floats by value where the file says which
/// it holds, and throw where a value cannot be what is asked for. A scalar and an array of one are interchangeable.
class Params {
public:
    static constexpr int kIdCount = 32;

    /// 32 bits, and what the file says they are. Binary files and `ncnn::Mat` arrays do not say.
    struct Number {
        enum class Type : uint8_t { Untyped, Int, Float };
        uint32_t bits = 0;
        Type type = Type::Untyped;
    };
    struct Entry {
        enum class Form : uint8_t { Scalar, Array, String };
        int id = 0;
        Form form = Form::Scalar;
        std::vector<Number> numbers;
        std::string string;
    };

    /// From pairs as a `.param` file spells them, such as `0=16 1=3 -23310=2,0,6`.
    static Params parse(std::string_view pairs);

    bool has(int id) const { return find(id) != nullptr; }
    int get_int(int id, int fallback = 0) const;
    float get_float(int id, float fallback = 0) const;
    /// Empty when unset.
    std::vector<int> get_ints(int id) const;
    std::vector<float> get_floats(int id) const;
    std::string get_string(int id) const;
    /// Like `get_floats`, but a large integer stands for the float with its bits, as in Yolov3's masks.
    std::vector<float> get_floats_from_bits(int id) const;

    /// The value as it was written, or null.
    const Entry* find(int id) const;

    /// Setters replace an earlier value. An empty array unsets the id.
    void set(int id, int value);
    void set(int id, float value);
    void set(int id, const std::vector<int>& values);
    void set(int id, const std::vector<float>& values);
    void set(int id, std::string value);
    void set(Entry entry);
    /// From one `id=value` token.
    void set_pair(std::string_view pair);

private:
    std::vector<Entry> entries_;
};

/// Removes the first word from `line` and returns it; empty when none is left. A quoted value may hold spaces.
std::string_view take_token(std::string_view& line);

/// The number that all of `word` spells, whatever the locale.
template <class T>
std::optional<T> parse_whole(std::string_view word) {
    T value{};
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{} || end != word.data() + word.size()) return std::nullopt;
    return value;
}

/// `word` in quotes, shortened and with control characters escaped, for a message.
std::string in_quotes(std::string_view word);

}  // namespace tessera
