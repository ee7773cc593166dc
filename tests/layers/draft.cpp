#include "layers/draft.h"

#include <array>

#include "layers/recipes.h"

namespace tessera::test {
namespace {

/// ncnn reads at most 15 characters, and needs a point or an exponent in a float.
std::string spell_real(float value) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific, 6).ptr};
}

constexpr int kListKey = -23300;

}  // namespace

Dims Draft::blob(int least_dims, int most_dims, float low, float high) {
    if (!given_.empty()) {
        if (given_.size() < least_dims || given_.size() > most_dims || low > 0) throw Unfit{};
        inputs.push_back({given_});
        return given_;
    }
    Dims shape;
    for (int dims = between(least_dims, most_dims); shape.size() < dims;) shape.push_back(extent());
    return input(shape, low, high);
}

Dims Draft::input(const Dims& shape, float low, float high, bool is_int32) {
    if (inputs.empty() && !given_.empty()) throw Unfit{};
    inputs.push_back({shape, low, high, is_int32});
    return shape;
}

int Draft::divisor_of(int64_t number) {
    int divisor = between(1, number);
    while (number % divisor != 0) divisor--;
    return divisor;
}

int Draft::set(int id, int64_t value) {
    params += text(" ", id, "=", value);
    return static_cast<int>(value);
}

float Draft::set_real(int id, float value) {
    params += text(" ", id, "=", spell_real(value));
    return value;
}

void Draft::set_list(int id, const std::vector<int>& values) {
    params += text(" ", kListKey - id, "=", values.size());
    for (const int value : values) params += text(",", value);
}

void Draft::set_reals(int id, const std::vector<float>& values) {
    params += text(" ", kListKey - id, "=", values.size());
    for (const float value : values) params += text(",", spell_real(value));
}

void Draft::set_text(int id, const std::string& value) { params += text(" ", id, "=\"", value, "\""); }

const std::vector<Recipe>& recipes() {
    static const std::vector<Recipe> kAll = [] {
        std::vector<Recipe> all;
        for (const auto family : {element_recipes, shape_recipes, window_recipes, matrix_recipes, detection_recipes}) {
            for (const Recipe& recipe : family()) all.push_back(recipe);
        }
        return all;
    }();
    return kAll;
}

}  // namespace tessera::test
