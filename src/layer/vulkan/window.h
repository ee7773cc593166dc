#pragma once

#include "plan/lowering.h"

namespace tessera {

/// A GLSL `ivec3` of one number for each spatial axis, innermost first, and `absent` for the axes that are not there.
template <class List, class Projection>
std::string spatial_vector(const List& list, int absent, Projection&& project) {
    std::string result = "ivec3(";
    for (int i = 0; i < 3; i++) {
        const int axis = list.size() - 1 - i;
        result += text(axis >= 0 ? static_cast<int64_t>(project(axis)) : absent, i < 2 ? ", " : ")");
    }
    return result;
}

/// The extents of [n, c, spatial...] from the third on.
Dims spatial_extents(const Dims& shape);
/// Every axis of [n, c, spatial...] but the channels.
Dims pixel_axes(int rank);

/// Sets the macros of shader/lib/window.glsl. The kernel's indices run over `grid`. `output` may be empty for a kernel
/// that does not use it.
void bind_window(DispatchBuilder& kernel, const op::Windows& windows, const Dims& input, const Dims& grid,
                 const Dims& output);

/// Binds [n, c, spatial...] as the `x` that the window slides over.
void bind_image(DispatchBuilder& kernel, const TensorRef& image, int64_t col_granule = 8);

}  // namespace tessera
