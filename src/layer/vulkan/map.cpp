#include "layer/vulkan/kernels.h"

namespace tessera {
namespace {

/// This many neighbours in memory are worth touching together.
constexpr int kRun = 16;

/// As the axes lie in memory, except that one which holds a run comes last even if it also makes long jumps, as the
/// channels do on their way into a pixel shuffle.
Dims visiting_order(const Layout& layout, int rank) {
    Dims order = layout.axis_order(rank);
    for (const Layout::Factor& factor : layout.factors()) {
        if (factor.stride != 1 || factor.extent < kRun) continue;
        order.erase(static_cast<int>(std::ranges::find(order, factor.axis) - order.begin()));
        order.push_back(factor.axis);
    }
    return order;
}

/// Whether one index can run over `axes` of every tensor with a single stride.
bool runs_together(const Lowering& lowering, const Dims& axes) {
    if (lowering.output().layout.factors_of(axes).size() > 1) return false;
    const Node& node = lowering.node();
    for (int i = 0; i < std::ssize(node.epilogue.sides); i++) {
        const Source& side = lowering.source(i);
        // A constant will be laid out to suit, so only its repeats matter.
        const Layout layout =
            side.constant ? Layout::strided(side.tensor.shape, side.constant->strides) : side.tensor.layout;
        if (layout.broadcast(side.tensor.shape, node.shape).factors_of(axes).size() > 1) return false;
    }
    return true;
}

/// If the first side's neighbours lie far apart in the result, has the shader visit them together.
void bind_transposition(DispatchBuilder& kernel, const Lowering& lowering, const Dims& order) {
    const Dims& shape = lowering.node().shape;
    const Source& side = lowering.source(0);
    if (side.constant || side.tensor.shape != shape) return;
    const Layout::Factors factors = side.tensor.layout.factors_of(order);
    int64_t distance = 1;
    for (int i = factors.size() - 1; i >= 0; distance *= factors[i--].extent) {
        if (factors[i].stride != 1 || distance % kRun != 0) continue;
        kernel.divisor("ACROSS", factors[i].extent);
        kernel.divisor("ALONG", distance / kRun);
        return;
    }
}

}  // namespace

void lower(const op::Map& /*operation*/, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    const Dims order = visiting_order(lowering.output().layout, shape.size());
    Dims rows = order;
    // In a dense output, rows of odd length start off a vector's alignment, and such stores are very slow across a bus.
    const bool flat =
        shape[static_cast<int>(rows.back())] % 4 != 0 && lowering.output().layout.factors_of(rows).size() == 1;
    Dims cols;
    while (!rows.empty()) {
        Dims longer = cols;
        longer.insert(0, rows.back());
        if (!cols.empty() && !flat && !runs_together(lowering, longer)) break;
        cols = longer;
        rows.pop_back();
    }

    DispatchBuilder kernel = lowering.begin("map.comp", lowering.plain_threads());
    lowering.bind_result(kernel, nullptr, rows, cols);
    const int64_t width = volume(permuted(shape, cols));
    const int64_t items = volume(shape) / width * ceil_div(width, 4);
    // With one load in flight for each invocation, a device's memory is far from busy.
    const bool is_large = items >= int64_t{16384} * lowering.device().compute_units;
    const int items_each = !is_large ? 1 : lowering.node().epilogue.sides.size() <= 3 ? 4 : 2;
    // A result in fp32 may lie across the bus, where writes must stay in order.
    if (is_large && width % 4 == 0 && lowering.output().type == NumberType::F16)
        bind_transposition(kernel, lowering, order);
    kernel.constant("ITEMS_EACH", items_each);
    kernel.argument("COLS", width);
    kernel.divisor("QUADS", ceil_div(width, 4));
    kernel.argument("ITEMS", items);
    lowering.add(kernel, ceil_div(items, items_each * lowering.plain_threads()), nullptr);
}

}  // namespace tessera
