#include "layer/vulkan/kernels.h"

namespace tessera {
namespace {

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

}  // namespace

void lower(const op::Map& /*operation*/, Lowering& lowering) {
    const Dims& shape = lowering.node().shape;
    Dims rows = lowering.output().layout.axis_order(shape.size());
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
    lowering.add_items(kernel, volume(permuted(shape, rows)), volume(permuted(shape, cols)), false);
}

}  // namespace tessera
