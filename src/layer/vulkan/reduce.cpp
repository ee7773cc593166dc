#include "layer/vulkan/reduce.h"

#include <bit>

#include "layer/vulkan/gate.h"
#include "layer/vulkan/kernels.h"
#include "layer/vulkan/window.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

int64_t power_of_two_from(int64_t count) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))); }

/// A tensor as reduce.comp sees it, and how invocations share it.
struct Groups {
    Dims row_axes, step_axes, col_axes;
    int64_t rows = 1, steps = 1, cols = 1;
    bool cols_reduced = false;
    int threads = 0, lanes = 1, inner = 1;
    int64_t parts = 1;

    int64_t quads() const { return ceil_div(cols, 4); }
    /// Vectors in one group.
    int64_t elements() const { return cols_reduced ? steps * quads() : steps; }
    int64_t count() const { return rows * parts * (cols_reduced ? 1 : quads()); }
    int64_t kept_cols() const { return cols_reduced ? 1 : cols; }
    int64_t per_lane() const { return ceil_div(elements(), parts * lanes); }
};

Groups find_groups(const Lowering& lowering, const TensorRef& x, unsigned reduced, bool may_cut) {
    Groups groups;
    Dims order = x.layout.axis_order(x.shape.size());
    const auto is_reduced = [&](int64_t axis) { return (reduced >> axis & 1) != 0; };
    groups.cols_reduced = is_reduced(order.back());
    groups.col_axes = {order.back()};
    order.pop_back();
    for (const int64_t axis : order) (is_reduced(axis) ? groups.step_axes : groups.row_axes).push_back(axis);
    groups.rows = volume(permuted(x.shape, groups.row_axes));
    groups.steps = volume(permuted(x.shape, groups.step_axes));
    groups.cols = volume(permuted(x.shape, groups.col_axes));

    // Each lane takes few vectors while that fills the device, and more once there is work enough.
    const Capabilities& device = lowering.device();
    const int max_threads = device.software ? 64 : std::min(device.max_workgroup_size, 512);
    const int64_t busy_threads = int64_t{512} * device.compute_units;
    const int64_t per_lane = groups.count() * groups.elements() > 4 * busy_threads ? 8 : 2;
    const int64_t wanted_lanes = power_of_two_from(ceil_div(groups.elements(), per_lane));
    // Groups side by side make longer runs in memory, but leave each fewer lanes, which parts make up for.
    constexpr int64_t kLongestRun = 32;
    const bool is_long = may_cut && groups.elements() > kLongestRun * max_threads;
    const int64_t quads = power_of_two_from(groups.quads());
    int narrowest = groups.cols_reduced ? 1 : static_cast<int>(std::min<int64_t>(is_long ? 16 : 4, quads));
    if (groups.cols_reduced && is_long && !order.empty() && !is_reduced(order.back()))
        narrowest = static_cast<int>(std::min(ceil_div(int64_t{16}, quads), power_of_two_from(groups.rows)));
    groups.lanes = static_cast<int>(std::min<int64_t>(wanted_lanes, max_threads / narrowest));
    groups.threads = std::max({groups.lanes * narrowest, lowering.plain_threads(), device.subgroup_size});
    groups.inner = groups.cols_reduced ? narrowest : groups.threads / groups.lanes;

    if (may_cut && groups.per_lane() > kLongestRun) {
        groups.parts =
            std::clamp<int64_t>(2 * busy_threads / (groups.count() * groups.lanes), 1, groups.per_lane() / 8);
    }
    return groups;
}

void bind_groups(DispatchBuilder& kernel, std::string_view name, const TensorRef& tensor, const Groups& groups) {
    kernel.tensor(name, tensor, Access::Read,
                  {{"row", groups.row_axes}, {"step", groups.step_axes}, {"col", groups.col_axes}});
}

DispatchBuilder begin_reduction(Lowering& lowering, const TensorRef& x, const Groups& groups) {
    DispatchBuilder kernel = lowering.begin("reduce.comp", groups.threads);
    if (lowering.may_shuffle()) kernel.use_shuffles();
    bind_groups(kernel, "x", x, groups);
    kernel.constant("LANES", groups.lanes);
    kernel.constant("INNER", groups.inner);
    kernel.constant("COLS_REDUCED", int{groups.cols_reduced});
    // A large reduction whose columns are channels is worth a shader of its own, which knows their number.
    const bool cols_fixed = groups.parts > 1 && groups.col_axes[0] < x.shape.size() - 2;
    kernel.argument("COLS", groups.cols, cols_fixed);
    kernel.constant("WHOLE_QUADS", int{groups.parts > 1 && groups.cols % 4 == 0});
    kernel.divisor("QUADS", groups.quads(), cols_fixed);
    kernel.argument("PARTS", groups.parts, groups.parts == 1);
    if (groups.parts > 1) kernel.divisor("ROWS", groups.rows);
    kernel.argument("ELEMENTS", groups.elements());
    kernel.argument("GROUPS", groups.count());
    kernel.argument("PER_LANE", groups.per_lane());
    const bool is_software = lowering.device().software;
    const bool holds_all = groups.per_lane() <= (is_software ? 2 : 8);
    kernel.constant("HOLDS_ALL", int{holds_all});
    kernel.constant("HELD", is_software || groups.per_lane() <= 2 ? 2 : 8);
    return kernel;
}

void add_reduction(Lowering& lowering, DispatchBuilder& kernel, const Groups& groups, TensorRef* scratch) {
    lowering.add(kernel, ceil_div(groups.count(), groups.threads / groups.lanes), scratch);
}

/// The GLSL for how a reduction's terms combine, and for the term that an element gives.
struct Recipe {
    std::string_view combine;
    std::string_view term;
};

Recipe recipe_of(op::Reduce::Kind kind) {
    using Kind = op::Reduce::Kind;
    switch (kind) {
        case Kind::Max: return {"kMax", "op_identity"};
        case Kind::Min: return {"kMin", "op_identity"};
        case Kind::Product: return {"kProduct", "op_identity"};
        case Kind::AbsoluteSum: return {"kSum", "op_abs"};
        case Kind::SquareSum: return {"kSum", "op_square"};
        case Kind::ExpSum: return {"kSum", "op_exp"};
        default: return {"kSum", "op_identity"};
    }
}

void bind_recipe(DispatchBuilder& kernel, const Recipe& recipe, float scale) {
    kernel.constant("COMBINE", recipe.combine);
    kernel.constant("TERM", recipe.term);
    kernel.argument("SCALE", scale);
}

/// Where an element comes among the reduced axes, as the graph orders them.
void bind_positions(DispatchBuilder& kernel, const Dims& shape, unsigned reduced, const Groups& groups) {
    Dims extents = shape;
    for (int axis = 0; axis < shape.size(); axis++) {
        if ((reduced >> axis & 1) == 0) extents[axis] = 1;
    }
    const Layout positions = Layout::row_major(extents);
    kernel.index("order_step", positions.factors_of(groups.step_axes));
    kernel.index("order_col", positions.factors_of(groups.col_axes));
    kernel.constant("ARG_MAX", 1);
}

/// Returns each part's count, mean and sum of squares.
TensorRef add_part_moments(Lowering& lowering, const TensorRef& x, const Groups& groups, bool is_centred) {
    TensorRef moments =
        lowering.scratch({groups.rows, 3 * groups.parts, groups.kept_cols()}, {0, 1, 2}, NumberType::F32);
    DispatchBuilder kernel = begin_reduction(lowering, x, groups);
    kernel.constant("PART_MOMENTS", 1);
    kernel.constant("CENTRED", int{is_centred});
    lowering.bind_result(kernel, &moments, {0, 1}, {2});
    add_reduction(lowering, kernel, groups, &moments);
    return moments;
}

/// Begins a dispatch that knows each group's mean and variance.
DispatchBuilder begin_with_moments(Lowering& lowering, const TensorRef& x, const Groups& groups, bool is_centred) {
    DispatchBuilder kernel = begin_reduction(lowering, x, groups);
    if (groups.parts > 1) {
        kernel.tensor("moments", add_part_moments(lowering, x, groups, is_centred), Access::Read,
                      {{"row", {0, 1}}, {"col", {2}}});
    }
    kernel.constant("CENTRED", int{is_centred});
    kernel.argument("SCALE", 1 / static_cast<float>(groups.steps * (groups.cols_reduced ? groups.cols : 1)));
    return kernel;
}

void add_moments(Lowering& lowering, const TensorRef& x, unsigned axes) {
    Groups groups = find_groups(lowering, x, axes, lowering.spare_buffers() > 0);
    DispatchBuilder kernel = begin_with_moments(lowering, x, groups, true);
    kernel.constant("MOMENTS", 1);
    Dims rows = groups.row_axes;
    rows.push_back(std::countr_zero(axes));
    lowering.bind_result(kernel, nullptr, rows, groups.cols_reduced ? Dims{} : groups.col_axes);
    // The first part of each group speaks for all.
    groups.parts = 1;
    add_reduction(lowering, kernel, groups, nullptr);
}

/// For a result of the input's shape.
void add_rewriting(Lowering& lowering, DispatchBuilder& kernel, const Groups& groups) {
    bool same_sides = groups.steps > 1 && (!groups.cols_reduced || groups.lanes % groups.quads() == 0);
    for (int side = 1; side <= std::ssize(lowering.node().epilogue.sides); side++)
        same_sides &= volume(permuted(lowering.source(side).tensor.shape, groups.step_axes)) == 1;
    kernel.constant("SAME_SIDES", int{same_sides});
    kernel.argument("STEP_EXTENT", groups.steps, groups.steps == 1);
    Dims rows = groups.row_axes;
    for (const int64_t axis : groups.step_axes) rows.push_back(axis);
    lowering.bind_result(kernel, nullptr, rows, groups.col_axes);
    add_reduction(lowering, kernel, groups, nullptr);
}

}  // namespace

void add_reduce(Lowering& lowering, TensorRef x, const op::Reduce& operation) {
    if (operation.kind == op::Reduce::Kind::Moments) return add_moments(lowering, x, operation.axes);
    const bool arg_max = operation.kind == op::Reduce::Kind::ArgMax;
    const int64_t group_size = volume(x.shape) / volume(lowering.node().shape);
    Groups groups = find_groups(lowering, x, operation.axes, !arg_max || lowering.spare_buffers() > 0);
    const Dims result_rows = groups.row_axes;
    const Dims result_cols = groups.cols_reduced ? Dims{} : groups.col_axes;
    Recipe recipe = recipe_of(operation.kind);
    std::optional<TensorRef> positions;

    if (groups.parts > 1) {
        // A part's largest value is followed by its position.
        const int64_t each = arg_max ? 2 : 1;
        TensorRef parts =
            lowering.scratch({groups.rows, each * groups.parts, groups.kept_cols()}, {0, 1, 2}, NumberType::F32);
        DispatchBuilder kernel = begin_reduction(lowering, x, groups);
        if (arg_max) bind_positions(kernel, x.shape, operation.axes, groups);
        bind_recipe(kernel, recipe, 1);
        lowering.bind_result(kernel, &parts, {0, 1}, {2});
        add_reduction(lowering, kernel, groups, &parts);

        x = parts;
        x.shape[1] = groups.parts;
        x.layout = parts.layout.sliced(1, 0, groups.parts, each).value();
        if (arg_max) positions.emplace(x).layout = parts.layout.sliced(1, 1, groups.parts, each).value();
        recipe.term = "op_identity";
        groups = find_groups(lowering, x, 1U << 1, false);
    }

    DispatchBuilder kernel = begin_reduction(lowering, x, groups);
    if (positions) {
        bind_groups(kernel, "places", *positions, groups);
        kernel.constant("ARG_MAX", 1);
    } else if (arg_max) {
        bind_positions(kernel, x.shape, operation.axes, groups);
    } else {
        bind_recipe(kernel, recipe, operation.kind == op::Reduce::Kind::Mean ? 1 / static_cast<float>(group_size) : 1);
    }
    lowering.bind_result(kernel, nullptr, result_rows, result_cols);
    add_reduction(lowering, kernel, groups, nullptr);
}

void lower(const op::Reduce& operation, Lowering& lowering) {
    if (!try_gate(operation, lowering)) add_reduce(lowering, lowering.read(0), operation);
}

void lower(const op::Normalize& operation, Lowering& lowering) {
    using Kind = op::Normalize::Kind;
    const TensorRef x = lowering.read(0);
    const bool is_softmax = operation.kind == Kind::Softmax;
    const Groups groups = find_groups(lowering, x, operation.axes, !is_softmax && lowering.spare_buffers() > 0);
    DispatchBuilder kernel = is_softmax
                                 ? begin_reduction(lowering, x, groups)
                                 : begin_with_moments(lowering, x, groups, operation.kind != Kind::RootMeanSquare);
    kernel.constant(is_softmax ? "SOFTMAX" : "NORMALIZE", 1);
    if (!is_softmax) {
        kernel.argument("EPSILON", operation.epsilon);
        kernel.constant("EPSILON_OUTSIDE", int{operation.kind == Kind::Deviation});
    }
    add_rewriting(lowering, kernel, groups);
}

void lower(const op::Scan& operation, Lowering& lowering) {
    const TensorRef x = lowering.read(0);
    const Groups groups = find_groups(lowering, x, 1U << operation.axis, false);
    DispatchBuilder kernel = begin_reduction(lowering, x, groups);
    kernel.constant("SCAN", 1);
    add_rewriting(lowering, kernel, groups);
}

void lower(const op::ChannelEnergy& operation, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    DispatchBuilder kernel = lowering.begin("channel_energy.comp", lowering.plain_threads());
    kernel.tensor("x", lowering.read(0), Access::Read, {{"row", pixel_axes(shape.size())}, {"col", {1}}});
    lowering.bind_result(kernel, nullptr, pixel_axes(shape.size()), {1});
    kernel.constant("BEFORE", operation.before);
    kernel.constant("AFTER", operation.after);
    kernel.constant("UNROLLED", int{operation.before <= 8});
    lowering.add_items(kernel, volume(shape) / shape[1], shape[1], true);
}

}  // namespace tessera
