#pragma once

#include "layers/draft.h"

/// The recipes, by family.
namespace tessera::test {

std::vector<Recipe> element_recipes();
std::vector<Recipe> shape_recipes();
std::vector<Recipe> window_recipes();
std::vector<Recipe> matrix_recipes();
std::vector<Recipe> detection_recipes();

/// Sets a fused activation, or none.
void draw_activation(Draft& draft, int id = 9);
/// Some of `dims` axes, at least one, in ascending order.
std::vector<int> draw_axes(Draft& draft, int dims);

inline constexpr int kUnset = -233;

}  // namespace tessera::test
