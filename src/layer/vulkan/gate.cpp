#include "layer/vulkan/gate.h"

#include "layer/vulkan/window.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

constexpr int kSliceQuads = 8;
constexpr int64_t kMostHidden = 512;

/// A product of one vector for each batch item with constant weights.
struct Dense {
    Lowering* lowering = nullptr;
    Tensor weights;  ///< [outputs, inputs]
    int output_axis = 1;

    int64_t outputs() const { return weights.shape[0]; }

    void bind_steps(DispatchBuilder& kernel, std::string_view name) const {
        Dims rows = axis_range(0, lowering->node().shape.size());
        rows.erase(output_axis);
        lowering->bind_steps(kernel, name, rows, {output_axis});
    }
};

Tensor two_axes(const Tensor& tensor, int first, int second) {
    return {tensor.data, {tensor.shape[first], tensor.shape[second]}, {tensor.strides[first], tensor.strides[second]}};
}

std::optional<Dense> dense_after(const Lowering& producer, int64_t items, int64_t inputs) {
    Lowering* reader = producer.reader();
    if (!reader || reader->link() != 0 || reader->node().inputs.size() != 2 || !reader->source(1).constant)
        return std::nullopt;
    const Node& node = reader->node();
    const Tensor& weights = *reader->source(1).constant;
    const int last = node.shape.size() - 1;
    Dense dense;
    if (node.is<op::MatMul>()) {
        dense = {reader, two_axes(weights, last, last - 1), last};
    } else if (const auto* convolution = node.as<op::Convolution>();
               convolution && std::ranges::all_of(convolution->windows, [](auto& w) { return w.pad_before == 0; })) {
        dense = {reader, two_axes(weights, 0, 1), 1};
    } else {
        return std::nullopt;
    }
    const bool fits = weights.size() == dense.weights.size() && dense.weights.shape[1] == inputs &&
                      volume(node.shape) == items * dense.outputs();
    return fits ? std::optional(dense) : std::nullopt;
}

/// How the workgroups of one dispatch share an image.
struct Grid {
    int64_t items, channels, pixels, hidden;
    int threads;
    int64_t part_pixels;

    Grid(const Lowering& lowering, const Dims& shape, int64_t hidden_units, int64_t most_workgroups)
        : items(shape[0]),
          channels(shape[1]),
          pixels(volume(shape, 2, shape.size())),
          hidden(hidden_units),
          threads(lowering.device().software ? 128 : std::min(lowering.device().max_workgroup_size, 256)) {
        const int64_t burst = int64_t{4} * threads / kSliceQuads;
        part_pixels = round_up(ceil_div(pixels, std::max<int64_t>(most_workgroups / slices(), 1)), burst);
    }

    int64_t slices() const { return ceil_div(channels, 4 * kSliceQuads); }
    int64_t per_item() const { return slices() * ceil_div(pixels, part_pixels); }

    /// `weights` is [hidden, channels].
    DispatchBuilder begin(Lowering& lowering, Lowering& owner, const Tensor& weights, bool squeeze) const {
        DispatchBuilder kernel = lowering.begin("gate.comp", threads);
        if (lowering.may_shuffle()) kernel.use_shuffles();
        const TensorRef w =
            owner.constant(weights, weights.shape, padded_strides(weights.shape, {0, 1}), owner.operand_type());
        kernel.tensor("w", w, Access::ReadConstant, {{"row", {0}}, {"col", {1}}});
        kernel.constant("SQUEEZE", int{squeeze});
        kernel.constant("INNER", kSliceQuads);
        kernel.constant("LANES", threads / kSliceQuads);
        kernel.argument("CHANNELS", channels, true);
        kernel.argument("HIDDEN", hidden, true);
        kernel.argument("PIXELS", pixels);
        kernel.argument("PART_PIXELS", part_pixels);
        kernel.divisor("PARTS", ceil_div(pixels, part_pixels));
        return kernel;
    }
};

}  // namespace

bool try_gate(const op::Reduce& operation, Lowering& lowering) {
    const Dims& shape = lowering.source(0).tensor.shape;
    const Node& node = lowering.node();
    if (operation.kind != op::Reduce::Kind::Mean || shape.size() < 3 || operation.axes != (1U << shape.size()) - 4 ||
        !node.epilogue.steps.empty()) {
        return false;
    }
    const std::optional<Dense> first = dense_after(lowering, shape[0], shape[1]);
    if (!first || first->outputs() > kMostHidden) return false;
    const int64_t hidden = first->outputs();
    const std::optional<Dense> second = dense_after(*first->lowering, shape[0], hidden);
    Lowering* map = second ? second->lowering->reader() : nullptr;
    if (!map || !map->node().is<op::Map>() || map->node().shape != shape ||
        map->source(map->link()).tensor.shape != node.shape) {
        return false;
    }

    // Every workgroup of the second dispatch reads all that the first leaves, so the first has few.
    const int64_t units = lowering.device().compute_units;
    const Grid squeeze(lowering, shape, hidden, std::clamp<int64_t>(2 * units / shape[0], 1, 256));
    const int64_t share_count = shape[0] * squeeze.per_item();
    TensorRef flat = lowering.scratch({share_count * round_up(hidden, 4)}, {0}, NumberType::F32);
    DispatchBuilder kernel = squeeze.begin(lowering, *first->lowering, first->weights, true);
    kernel.tensor("x", lowering.read(0), Access::Read, {{"row", pixel_axes(shape.size())}, {"col", {1}}});
    lowering.bind_result(kernel, &flat, {0}, {});
    lowering.add(kernel, share_count, &flat);

    TensorRef shares = flat;
    shares.shape = {share_count, hidden};
    shares.layout = Layout::strided(shares.shape, {round_up(hidden, 4), 1});
    const Grid excite(lowering, shape, hidden, 4 * units / shape[0]);
    DispatchBuilder rest = excite.begin(*map, *second->lowering, second->weights.permuted({1, 0}), false);
    rest.tensor("x", shares, Access::Read, {{"row", {0}}, {"col", {1}}});
    rest.argument("SHARES", squeeze.per_item());
    first->bind_steps(rest, "hidden");
    second->bind_steps(rest, "gate");
    map->bind_result(rest, nullptr, pixel_axes(shape.size()), {1});
    map->add(rest, shape[0] * excite.per_item(), nullptr);
    return true;
}

}  // namespace tessera
