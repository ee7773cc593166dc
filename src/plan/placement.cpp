#include "plan/placement.h"

#include <algorithm>

#include "graph/passes.h"

namespace tessera {
namespace {

/// Shorter runs of stores are slow across the bus.
constexpr int kShortestHostRun = 16;
/// So are unaligned ones, but a few cost less than a step that aligns them.
constexpr int kMostUnalignedElements = 2048;

class Placer {
public:
    Placer(const Graph& graph, const Capabilities& device, const Kernels& kernels, const PlanOptions& options,
           Plan& plan)
        : graph_(graph),
          device_(device),
          kernels_(kernels),
          options_(options),
          plan_(plan),
          uses_(count_uses(graph)),
          facts_(graph.nodes.size()),
          places_(graph.nodes.size()) {}

    std::vector<Place> run() {
        for (const Node& node : graph_.nodes) {
            // Attention reads whole rows, which are as good wherever they lie, repeated heads included.
            const bool gathers = !node.is<op::Reshape>() && !node.is<op::Permute>() && !node.is<op::Concat>() &&
                                 !node.is<op::Attention>() && !node.is<op::CachedAttention>();
            for (const NodeId id : node.inputs) facts_[id].read_by_kernel |= gathers;
            if (node.is<op::Convolution>() && node.origin.features.fp16_storage)
                facts_[node.inputs[0]].rounding_readers++;
        }
        add_inputs();
        for (NodeId id = 0; id < graph_.size(); id++) survey(id);
        keep_precise_before_quantisation();
        add_outputs();
        // From the end, so that a Concat has its own place before its pieces are given theirs.
        for (NodeId id = graph_.size() - 1; id >= 0; id--) settle(id);
        return std::move(places_);
    }

private:
    struct Facts {
        Layout natural;  ///< as it would lie if nothing were placed
        bool needs_place = false;
        bool read_by_kernel = false;
        int rounding_readers = 0;  ///< those that would take it as fp16 anyway
        bool is_result = false;    ///< only copied to an fp32 output, so rounding it would save next to nothing
        bool precise = false;      ///< better kept in fp32
    };

    static int64_t storage_bytes(NumberType type, const Layout& layout) {
        return round_up(layout.end(), 8) * bytes_of(type);
    }

    int add_storage(Space space, int index, NumberType type, const Layout& layout) {
        plan_.storages.push_back({space, index, type, storage_bytes(type, layout)});
        return static_cast<int>(plan_.storages.size()) - 1;
    }

    Edge edge(const std::vector<Edge>& fixed, int index, NodeId id) const {
        return fixed.empty() ? Edge{NumberType::F32, Layout::row_major(graph_[id].shape)} : fixed[index];
    }

    /// The bus is slower than the host's conversion.
    bool may_send_halves(NodeId input) const {
        constexpr int64_t kFewestElements = 4096;
        return can_store_halves(device_) && !options_.probe_range && !options_.wide.inputs &&
               facts_[input].rounding_readers == uses_[input] && volume(graph_[input].shape) >= kFewestElements;
    }

    void add_inputs() {
        for (int i = 0; i < std::ssize(graph_.inputs); i++) {
            const NodeId id = graph_.inputs[i];
            Edge& input = plan_.inputs.emplace_back(edge(options_.inputs, i, id));
            if (options_.inputs.empty() && may_send_halves(id)) input.type = NumberType::F16;
            places_[id] = {add_storage(Space::Input, i, input.type, input.layout), input.layout};
            plan_.input_storages.push_back(places_[id].storage);
            facts_[id].natural = input.layout;
            facts_[id].precise = input.type == NumberType::F32;
        }
    }

    void add_outputs() {
        for (int i = 0; i < std::ssize(graph_.outputs); i++) {
            const NodeId id = graph_.outputs[i];
            const Edge& output = plan_.outputs.emplace_back(edge(options_.outputs, i, id));
            facts_[id].is_result = uses_[id] == 1 && output.type == NumberType::F32;
            plan_.output_shapes.push_back(graph_[id].shape);
            if (output.extends >= 0) {
                places_[id] = {plan_.input_storages[output.extends], output.layout};
                plan_.storages[places_[id].storage].bytes = storage_bytes(output.type, output.layout);
                plan_.output_storages.push_back(places_[id].storage);
                continue;
            }
            plan_.output_storages.push_back(add_storage(Space::Output, i, output.type, output.layout));
            try_place(id, {plan_.output_storages.back(), output.layout});
        }
    }

    Layout own_layout(const Node& node, const Dims& order) const {
        const int pack = options_.forced_elempack;
        if (pack == 0 || node.shape.size() < 3 || node.is<op::Concat>()) return Layout::padded(node.shape, order);
        const int fitting = node.shape[1] % pack == 0 ? pack : 1;
        const int64_t channel_step = round_up(volume(node.shape, 2, node.shape.size()) * fitting, 8);
        return Layout::packed(node.shape, fitting, channel_step, channel_step * (node.shape[1] / fitting));
    }

    /// The order of the largest tensor that the node reads, and of a computed one among equals.
    Dims inherited_order(const Node& node) const {
        NodeId model = -1;
        const auto weight = [&](NodeId id) {
            const Node& read = graph_[id];
            return std::tuple{!read.is<op::Constant>(), volume(read.shape), !read.is<op::Input>()};
        };
        for_each_read(node, [&](NodeId id) {
            if (graph_[id].shape.size() == node.shape.size() && (model < 0 || weight(id) > weight(model))) model = id;
        });
        return model < 0 ? axis_range(0, node.shape.size()) : facts_[model].natural.axis_order(node.shape.size());
    }

    void survey(NodeId id) {
        const Node& node = graph_[id];
        Facts& facts = facts_[id];
        if (node.is<op::Input>()) return;
        if (node.is<op::Constant>()) {
            facts.natural = Layout::row_major(node.shape);
            return;
        }
        if (node.is_view()) return survey_view(id);

        const Dims order = kernels_.preferred_order(node);
        facts.natural = own_layout(node, order.empty() ? inherited_order(node) : order);
        facts.needs_place = true;
        // Reductions are small, and what is only rearranged or mapped from fp32 may be an index or a coordinate.
        if (node.is<op::Map>() || node.is<op::Pad>() || node.is<op::Concat>()) {
            facts.precise = true;
            for_each_read(
                node, [&](NodeId read) { facts.precise &= facts_[read].precise || graph_[read].is<op::Constant>(); });
        }
        facts.precise |= node.is<op::Reduce>();
    }

    void survey_view(NodeId id) {
        const Node& node = graph_[id];
        Facts& facts = facts_[id];
        const NodeId source = node.inputs[0];
        const Dims& source_shape = graph_[source].shape;
        facts.precise = facts_[source].precise;
        const std::optional<Layout> seen = view_layout(node, source_shape, facts_[source].natural);
        facts.natural = seen ? *seen : *view_layout(node, source_shape, Layout::row_major(source_shape));
        // Kernels read an element more often than it is written, so the writer is the one that scatters.
        if (node.is<op::Reshape>() && !facts.natural.is_plain() && facts.read_by_kernel) {
            facts.natural = own_layout(node, facts.natural.axis_order(node.shape.size()));
            facts.needs_place = true;
        }
    }

    /// Rounding to fp16 on the way to int8 would move some values by a whole step, and later layers multiply those.
    /// So all that lies between a product and a quantisation stays in fp32.
    void keep_precise_before_quantisation() {
        const auto rounds = [](const Epilogue::Step& step) { return step.op == ElementOp::round_away; };
        std::vector<bool> is_quantised_later(graph_.nodes.size());
        for (NodeId id = graph_.size() - 1; id >= 0; id--) {
            const Node& node = graph_[id];
            const std::vector<Epilogue::Step>& steps = node.epilogue.steps;
            if (!is_quantised_later[id] && std::ranges::none_of(steps, rounds)) continue;
            facts_[id].precise |= is_quantised_later[id] && (steps.empty() || !rounds(steps.back()));
            for (const NodeId side : node.epilogue.sides) is_quantised_later[side] = true;
            if (node.is<op::Convolution>() || node.is<op::MatMul>() || node.is<op::Attention>()) continue;
            for (const NodeId input : node.inputs) is_quantised_later[input] = true;
        }
    }

    NumberType stored_type(NodeId id) const {
        const Origin& origin = graph_[id].origin;
        if (!can_store_halves(device_) || facts_[id].precise || facts_[id].is_result) return NumberType::F32;
        if (!origin.features.fp16_storage) return origin.features.bf16_storage ? NumberType::BF16 : NumberType::F32;
        return options_.probe_range || options_.wide.stores.contains(origin.name) ? NumberType::F32 : NumberType::F16;
    }

    void settle(NodeId id) {
        const Node& node = graph_[id];
        if (facts_[id].is_result && (node.is_view() || node.is<op::Concat>())) {
            for (const NodeId source : node.inputs) facts_[source].is_result = uses_[source] == 1;
        }
        if (!facts_[id].needs_place) return;
        Place& place = places_[id];
        if (place.storage < 0) {
            place = {add_storage(Space::Arena, 0, stored_type(id), facts_[id].natural), facts_[id].natural};
        }
        if (Storage& storage = plan_.storages[place.storage];
            storage.space == Space::Arena && storage.type != NumberType::F32 && storage.type != stored_type(id)) {
            storage.type = NumberType::F32;
            storage.bytes *= 2;
        }

        if (node.is<op::Concat>()) {
            const std::vector<Layout> pieces = piece_layouts(node, place.layout);
            for (size_t i = 0; i < pieces.size(); i++) try_place(node.inputs[i], {place.storage, pieces[i]});
        } else if (node.is_view()) {
            try_place_source(node, place);
        }
    }

    /// Empty if some piece has no layout within `whole`.
    std::vector<Layout> piece_layouts(const Node& concat, const Layout& whole) const {
        const int axis = concat.as<op::Concat>()->axis;
        std::vector<Layout> pieces;
        int64_t start = 0;
        for (const NodeId piece : concat.inputs) {
            const std::optional<Layout> layout = whole.sliced(axis, start, graph_[piece].shape[axis]);
            if (!layout) return {};
            pieces.push_back(*layout);
            start += graph_[piece].shape[axis];
        }
        return pieces;
    }

    void try_place_source(const Node& view, const Place& target) {
        const NodeId source = view.inputs[0];
        if (const auto* permute = view.as<op::Permute>()) {
            try_place(source, {target.storage, target.layout.permuted(inverse_permutation(permute->order))});
        } else if (view.is<op::Reshape>()) {
            if (const auto layout = target.layout.reshaped(graph_[source].shape))
                try_place(source, {target.storage, *layout});
        }
    }

    void try_place(NodeId id, const Place& target) {
        const Node& node = graph_[id];
        if (!facts_[id].needs_place) {
            // Bounded, since only a graph made to be long has many views in a row.
            constexpr int kMaxViews = 16;
            if (node.is_view() && uses_[id] == 1 && view_depth_++ < kMaxViews) try_place_source(node, target);
            view_depth_ = 0;
        } else if (places_[id].storage < 0 && suits(id, target)) {
            places_[id] = target;
        }
    }

    bool suits(NodeId id, const Place& target) const {
        const Node& node = graph_[id];
        if (node.is<op::Concat>() && piece_layouts(node, target.layout).empty()) return false;
        const Storage& storage = plan_.storages[target.storage];
        const bool only_copies = node.is<op::Concat>() || node.is_view() || node.is<op::Map>();
        const Dims order = facts_[id].natural.axis_order(node.shape.size());
        const Layout::Factors run = target.layout.factors_of({order.back()});
        const bool keeps_vectors = run.empty() || (run.size() == 1 && run[0].stride == 1);

        if (storage.space == Space::Output && options_.outputs_on_host) {
            const int64_t length = node.shape[static_cast<int>(order.back())];
            const bool long_runs =
                keeps_vectors &&
                (volume(node.shape) < kShortestHostRun ||
                 (length >= kShortestHostRun && (length % 4 == 0 || volume(node.shape) < kMostUnalignedElements)));
            const Dims preferred = kernels_.preferred_order(node);
            const bool along_kernel = preferred.empty() || preferred.back() == order.back();
            return uses_[id] == 1 && (only_copies || (long_runs && along_kernel));
        }
        if (storage.space == Space::Output) return uses_[id] == 1;
        return uses_[id] == 1 || (keeps_vectors && target.layout.is_plain() && target.layout.offset() % 4 == 0);
    }

    const Graph& graph_;
    const Capabilities& device_;
    const Kernels& kernels_;
    const PlanOptions& options_;
    Plan& plan_;
    std::vector<int> uses_;
    std::vector<Facts> facts_;
    std::vector<Place> places_;
    int view_depth_ = 0;
};

}  // namespace

std::optional<Layout> view_layout(const Node& view, const Dims& source_shape, const Layout& source) {
    if (const auto* permute = view.as<op::Permute>()) return source.permuted(permute->order);
    if (const auto* slice = view.as<op::Slice>()) {
        return source.sliced(slice->axis, slice->start, view.shape[slice->axis], slice->step);
    }
    return view.is<op::Broadcast>() ? source.broadcast(source_shape, view.shape) : source.reshaped(view.shape);
}

std::vector<Place> place_tensors(const Graph& graph, const Capabilities& device, const Kernels& kernels,
                                 const PlanOptions& options, Plan& plan) {
    return Placer(graph, device, kernels, options, plan).run();
}

}  // namespace tessera
