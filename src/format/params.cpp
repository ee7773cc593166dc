#include "format/params.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/error.h"

namespace tessera {
namespace {

using Number = Params::Number;
using Entry = Params::Entry;

constexpr int kCountedArrayKey = -23300;

Number number(int value) { return {std::bit_cast<uint32_t>(value), Number::Type::Int}; }
Number number(float value) { return {std::bit_cast<uint32_t>(value), Number::Type::Float}; }

template <class T>
Entry array_entry(int id, const std::vector<T>& values) {
    Entry entry{id, Entry::Form::Array};
    for (const T value : values) entry.numbers.push_back(number(value));
    return entry;
}

/// As floats, the bits of small integers are NaNs or under 1e-40, which no model means.
float float_from_bits(const Number& value) {
    const auto integer = std::bit_cast<int32_t>(value.bits);
    const bool is_small_integer = value.type != Number::Type::Float && integer >= -65536 && integer <= 65536;
    return is_small_integer ? static_cast<float>(integer) : std::bit_cast<float>(value.bits);
}

float to_float(const Number& value) {
    return value.type == Number::Type::Int ? static_cast<float>(std::bit_cast<int32_t>(value.bits))
                                           : float_from_bits(value);
}

int to_int(int id, const Number& value) {
    if (value.type != Number::Type::Float) return std::bit_cast<int32_t>(value.bits);
    const auto real = std::bit_cast<float>(value.bits);
    require(real == std::trunc(real) && real >= -0x1p31F && real < 0x1p31F, "parameter ", id,
            ": expected a 32-bit integer, found ", real);
    return static_cast<int>(real);
}

const std::vector<Number>& numbers_of(const Entry* entry) {
    static constinit const std::vector<Number> kNone;
    if (!entry) return kNone;
    if (entry->numbers.empty()) fail("parameter ", entry->id, ": expected a number, found ", in_quotes(entry->string));
    return entry->numbers;
}

const Number& only_number(const Entry& entry) {
    const std::vector<Number>& numbers = numbers_of(&entry);
    require(numbers.size() == 1, "parameter ", entry.id, ": expected one number, found a list of ", numbers.size());
    return numbers[0];
}

std::optional<Number> parse_number(std::string_view word) {
    if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
    if (const auto integer = parse_whole<int>(word)) return number(*integer);
    if (const auto real = parse_whole<float>(word)) return number(*real);
    const auto wide = parse_whole<double>(word);
    if (!wide) return std::nullopt;
    const float magnitude = std::abs(*wide) > 1 ? std::numeric_limits<float>::infinity() : 0;
    return number(*wide < 0 ? -magnitude : magnitude);
}

/// Numbers between commas, with an optional comma at the end. Empty if one of them is malformed.
std::vector<Number> parse_numbers(std::string_view list) {
    std::vector<Number> numbers;
    while (!list.empty()) {
        const size_t comma = std::min(list.find(','), list.size());
        const auto value = parse_number(list.substr(0, comma));
        if (!value) return {};
        numbers.push_back(*value);
        list.remove_prefix(std::min(comma + 1, list.size()));
    }
    return numbers;
}

Entry parse_counted_array(int id, std::string_view value) {
    std::vector<Number> numbers = parse_numbers(value);
    if (numbers.empty()) fail("parameter ", id, ": expected a length and numbers, found ", in_quotes(value));
    const int length = to_int(id, numbers[0]);
    numbers.erase(numbers.begin());
    require(static_cast<size_t>(length) == numbers.size(), "parameter ", id, ": expected ", length, " values, found ",
            numbers.size());
    return {id, Entry::Form::Array, std::move(numbers)};
}

Entry parse_value(int id, std::string_view value) {
    if (value.starts_with('"')) {
        if (value.size() < 2 || !value.ends_with('"'))
            fail("parameter ", id, ": no closing quote in ", in_quotes(value));
        return {id, Entry::Form::String, {}, std::string(value.substr(1, value.size() - 2))};
    }
    Entry entry{id, value.find(',') == value.npos ? Entry::Form::Scalar : Entry::Form::Array, parse_numbers(value)};
    // Words such as "inf" are both a number and a string.
    if (!value.empty() && (value[0] | 0x20) >= 'a' && (value[0] | 0x20) <= 'z') entry.string = value;
    if (entry.numbers.empty()) {
        if (entry.string.empty())
            fail("parameter ", id, ": expected a number, list or string, found ", in_quotes(value));
        entry.form = Entry::Form::String;
    }
    return entry;
}

}  // namespace

std::string_view take_token(std::string_view& line) {
    constexpr std::string_view kSpace = " \t\r\n\v\f";
    line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
    size_t end = line.find_first_of(kSpace);
    if (const size_t quote = line.substr(0, end).find("=\""); quote != line.npos)
        end = line.find_first_of(kSpace, line.find('"', quote + 2));
    const std::string_view token = line.substr(0, end);
    line.remove_prefix(token.size());
    return token;
}

std::string in_quotes(std::string_view word) {
    constexpr size_t kLongest = 120;
    constexpr std::string_view kHex = "0123456789abcdef";
    size_t length = std::min(word.size(), kLongest);
    while (length > 0 && length < word.size() && (word[length] & 0xC0) == 0x80) length--;  // keeps UTF-8 whole
    std::string out = "'";
    for (const unsigned char c : word.substr(0, length)) {
        if (c < ' ' || c == 0x7F) {
            out += {'\\', 'x', kHex[c >> 4], kHex[c & 15]};
        } else {
            out += static_cast<char>(c);
        }
    }
    return out + (length < word.size() ? "...'" : "'");
}

Params Params::parse(std::string_view pairs) {
    Params params;
    for (auto pair = take_token(pairs); !pair.empty(); pair = take_token(pairs)) params.set_pair(pair);
    return params;
}

const Entry* Params::find(int id) const {
    const auto found = std::ranges::find(entries_, id, &Entry::id);
    return found == entries_.end() ? nullptr : &*found;
}

int Params::get_int(int id, int fallback) const {
    const Entry* entry = find(id);
    return entry ? to_int(id, only_number(*entry)) : fallback;
}

float Params::get_float(int id, float fallback) const {
    const Entry* entry = find(id);
    return entry ? to_float(only_number(*entry)) : fallback;
}

std::vector<int> Params::get_ints(int id) const {
    std::vector<int> values;
    for (const Number& value : numbers_of(find(id))) values.push_back(to_int(id, value));
    return values;
}

std::vector<float> Params::get_floats(int id) const {
    std::vector<float> values;
    for (const Number& value : numbers_of(find(id))) values.push_back(to_float(value));
    return values;
}

std::vector<float> Params::get_floats_from_bits(int id) const {
    std::vector<float> values;
    for (const Number& value : numbers_of(find(id))) values.push_back(float_from_bits(value));
    return values;
}

std::string Params::get_string(int id) const {
    const Entry* entry = find(id);
    if (!entry) return {};
    require(entry->form == Entry::Form::String || !entry->string.empty(), "parameter ", id,
            ": expected a string, found a number");
    return entry->string;
}

void Params::set(int id, int value) { set({id, Entry::Form::Scalar, {number(value)}}); }
void Params::set(int id, float value) { set({id, Entry::Form::Scalar, {number(value)}}); }
void Params::set(int id, const std::vector<int>& values) { set(array_entry(id, values)); }
void Params::set(int id, const std::vector<float>& values) { set(array_entry(id, values)); }
void Params::set(int id, std::string value) { set({id, Entry::Form::String, {}, std::move(value)}); }

void Params::set(Entry entry) {
    require(entry.id >= 0 && entry.id < kIdCount, "expected a parameter id from 0 to ", kIdCount - 1, ", found ",
            entry.id);
    std::erase_if(entries_, [&](const Entry& old) { return old.id == entry.id; });
    if (entry.form == Entry::Form::String || !entry.numbers.empty()) entries_.push_back(std::move(entry));
}

void Params::set_pair(std::string_view pair) {
    const size_t equals = pair.find('=');
    const auto key = parse_whole<int>(pair.substr(0, equals));
    if (!key || equals == pair.npos) fail("expected id=value, found ", in_quotes(pair));
    const std::string_view value = pair.substr(equals + 1);
    set(*key <= kCountedArrayKey ? parse_counted_array(kCountedArrayKey - *key, value) : parse_value(*key, value));
}

}  // namespace tessera
