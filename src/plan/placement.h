#pragma once

#include <vector>

#include "plan/plan.h"

namespace tessera {

/// Where a node's tensor lies.
struct Place {
    int storage = -1;  ///< -1 for a constant, and for a view that only looks at its source
    Layout layout;
};

/// Chooses every tensor's layout, and adds the storages of all but constants to the plan.
///
/// A view has no place unless it needs a layout of its own. Where it can, the producer of a Concat's piece, of such a
/// view or of an output is placed straight into the memory of that result, so that no copy is needed.
std::vector<Place> place_tensors(const Graph& graph, const Capabilities& device, const Kernels& kernels,
                                 const PlanOptions& options, Plan& plan);

/// The layout that `view` gives to a source of that shape and layout, if there is one.
std::optional<Layout> view_layout(const Node& view, const Dims& source_shape, const Layout& source);

}  // namespace tessera
