#include <algorithm>
#include <deque>

#include "graph/passes.h"
#include "plan/lowering.h"
#include "plan/memory.h"
#include "plan/placement.h"
#include "plan/plan.h"
#include "plan/rehearsals.h"

namespace tessera {
namespace {

/// For each node, the node that reads it if that is its only use, else -1.
std::vector<NodeId> find_sole_readers(const Graph& graph) {
    const std::vector<int> uses = count_uses(graph);
    std::vector<NodeId> readers(graph.nodes.size(), -1);
    for (NodeId id = 0; id < graph.size(); id++) {
        for_each_read(graph[id], [&](NodeId read) { readers[read] = uses[read] == 1 ? id : -1; });
    }
    return readers;
}

bool may_share_a_dispatch(const Node& first, const Node& second) {
    Features features = second.origin.features;
    features.winograd = first.origin.features.winograd;
    return features == first.origin.features;
}

/// For each node with several uses, the Maps that read only it, element for element, and constants.
std::vector<std::vector<NodeId>> find_offshoots(const Graph& graph) {
    const std::vector<int> uses = count_uses(graph);
    std::vector<std::vector<NodeId>> offshoots(graph.nodes.size());
    const auto is_computed = [&](NodeId id) { return !graph[id].is<op::Constant>(); };
    for (NodeId id = 0; id < graph.size(); id++) {
        const Node& map = graph[id];
        if (!map.is<op::Map>() || std::ranges::count_if(map.epilogue.sides, is_computed) != 1) continue;
        const NodeId source = *std::ranges::find_if(map.epilogue.sides, is_computed);
        if (uses[source] > 1 && graph[source].shape == map.shape && may_share_a_dispatch(graph[source], map))
            offshoots[source].push_back(id);
    }
    return offshoots;
}

class Planner {
public:
    Planner(const Graph& graph, const Capabilities& device, const Kernels& kernels, const PlanOptions& options)
        : graph_(graph),
          device_(device),
          kernels_(kernels),
          options_(options),
          sources_(graph.nodes.size()),
          is_planned_(graph.nodes.size()),
          sole_readers_(find_sole_readers(graph)),
          offshoots_(find_offshoots(graph)),
          context_{device, options, plan_, [this](const Lowering& producer) { return find_reader(producer); },
                   [this](const TensorRef& from, const TensorRef& to, NodeId id) {
                       return copy_unless_there({nullptr, from}, to, id);
                   }} {}

    Plan run() {
        plan_.steps.reserve(graph_.nodes.size());
        plan_.flag_layers.resize(graph_.nodes.size());
        plan_.flags_storage = 0;
        plan_.storages.push_back({Space::Flags, 0, NumberType::I32, int64_t{8} * graph_.size()});
        places_ = place_tensors(graph_, device_, kernels_, options_, plan_);
        for (NodeId id = 0; id < graph_.size(); id++) {
            try {
                if (!is_planned_[id]) plan_node(id);
                is_planned_[id] = true;
            } catch (const Error& error) {
                throw error.at(text("layer ", graph_[id].origin.name));
            }
        }
        for (size_t i = 0; i < graph_.outputs.size(); i++) {
            const NodeId id = graph_.outputs[i];
            copy_unless_there(sources_[id],
                              tensor_at({plan_.output_storages[i], plan_.outputs[i].layout}, graph_[id].shape), id);
        }

        if (!uses_addresses(device_)) separate_descriptor_hazards();
        order_steps();
        add_rehearsals(plan_, device_);
        assign_offsets(plan_, options_.guard_bytes);
        check_sizes();
        return std::move(plan_);
    }

private:
    TensorRef tensor_at(const Place& place, const Dims& shape) const {
        return {place.storage, plan_.storages[place.storage].type, shape, place.layout};
    }

    Source shape_only(NodeId id) const {
        const auto* constant = graph_[id].as<op::Constant>();
        return {constant ? &constant->value : nullptr, {-1, NumberType::F32, graph_[id].shape}};
    }

    TensorRef lower(Lowering& lowering) {
        kernels_.lower(lowering);
        settle_offshoots(lowering);
        for (const Lowering& reader : readers_) {
            if (reader.output().ready == 0) continue;
            sources_[reader.id()].tensor = reader.output();
            for (NodeId joined = lowering.id(); joined != reader.id();)
                is_planned_[joined = sole_readers_[joined]] = true;
            settle_offshoots(reader);
        }
        readers_.clear();
        return lowering.output();
    }

    void offer_offshoots(Lowering& lowering) {
        if (!options_.join_nodes) return;
        for (const NodeId id : offshoots_[lowering.id()]) {
            const Node& map = graph_[id];
            std::vector<Source> reads;
            for (const NodeId side : map.epilogue.sides) reads.push_back(shape_only(side));
            const auto link = std::ranges::find(map.epilogue.sides, lowering.id()) - map.epilogue.sides.begin();
            lowering.offer_offshoot(map, id, std::move(reads), tensor_at(places_[id], map.shape),
                                    static_cast<int>(link));
        }
    }

    void settle_offshoots(const Lowering& lowering) {
        for (const Lowering& offshoot : lowering.offshoots()) {
            sources_[offshoot.id()].tensor = offshoot.output();
            is_planned_[offshoot.id()] = true;
        }
    }

    Lowering* find_reader(const Lowering& producer) {
        if (!options_.join_nodes) return nullptr;
        NodeId linked = producer.id();
        while (sole_readers_[linked] >= 0 && graph_[sole_readers_[linked]].is<op::Reshape>())
            linked = sole_readers_[linked];
        const NodeId id = sole_readers_[linked];
        if (id < 0 || graph_[id].is_view() || graph_[id].is<op::Concat>()) return nullptr;

        const Node& node = graph_[id];
        std::vector<Source> reads;
        int link = -1;
        bool available = true;
        for_each_read(node, [&](NodeId read) {
            if (read == linked) link = static_cast<int>(reads.size());
            available &= is_planned_[read] || read == linked || graph_[read].is<op::Constant>();
            reads.push_back(is_planned_[read] ? sources_[read] : shape_only(read));
        });
        if (!available || !may_share_a_dispatch(producer.node(), node)) return nullptr;
        Lowering& reader = readers_.emplace_back(context_, node, id, std::move(reads),
                                                 tensor_at(places_[id], node.shape), &producer, link);
        offer_offshoots(reader);
        return reader.joined_reads() <= max_reads(device_) && reader.joined_sides() <= kMaxSides ? &reader : nullptr;
    }

    /// Returns `to`, ready when the values are there.
    TensorRef copy_unless_there(const Source& from, TensorRef to, NodeId id) {
        if (from.tensor.storage == to.storage && from.tensor.layout == to.layout) return from.tensor;
        const Epilogue::Step identity{ElementOp::identity, {{{Epilogue::Operand::Kind::Side, 0}}}};
        const Node copy{op::Map{}, {}, to.shape, {{id}, {identity}}, graph_[id].origin};
        Lowering lowering(context_, copy, id, {from}, to);
        return lower(lowering);
    }

    void plan_node(NodeId id) {
        const Node& node = graph_[id];
        Source& result = sources_[id];
        if (node.is<op::Constant>()) {
            result = shape_only(id);
        } else if (node.is<op::Input>()) {
            result.tensor = tensor_at(places_[id], node.shape);
        } else if (node.is_view()) {
            result.tensor = plan_view(id);
        } else if (node.is<op::Concat>()) {
            result.tensor = plan_concat(id);
        } else {
            std::vector<Source> reads;
            for_each_read(node, [&](NodeId read) { reads.push_back(sources_[read]); });
            Lowering lowering(context_, node, id, std::move(reads), tensor_at(places_[id], node.shape));
            offer_offshoots(lowering);
            result.tensor = lower(lowering);
        }
    }

    TensorRef plan_view(NodeId id) {
        const Node& node = graph_[id];
        const Source& source = sources_[node.inputs[0]];
        TensorRef seen = source.tensor;
        std::optional<Layout> layout = source.constant ? std::nullopt : view_layout(node, seen.shape, seen.layout);
        if (!layout) {
            // Every view of a dense row-major tensor has a layout.
            plan_.storages.push_back(
                {Space::Arena, 0, seen.type, round_up(volume(seen.shape), 8) * bytes_of(seen.type)});
            const Place dense{static_cast<int>(plan_.storages.size()) - 1, Layout::row_major(seen.shape)};
            seen = copy_unless_there(source, tensor_at(dense, seen.shape), id);
            layout = view_layout(node, seen.shape, seen.layout);
        }
        seen.shape = node.shape;
        seen.layout = layout.value();
        return places_[id].storage < 0 ? seen
                                       : copy_unless_there({nullptr, seen}, tensor_at(places_[id], node.shape), id);
    }

    TensorRef plan_concat(NodeId id) {
        const Node& node = graph_[id];
        const int axis = node.as<op::Concat>()->axis;
        TensorRef whole = tensor_at(places_[id], node.shape);
        int64_t start = 0;
        for (const NodeId piece : node.inputs) {
            const Dims& shape = graph_[piece].shape;
            const Place place{whole.storage, whole.layout.sliced(axis, start, shape[axis]).value()};
            whole.ready = std::max(whole.ready, copy_unless_there(sources_[piece], tensor_at(place, shape), id).ready);
            start += shape[axis];
        }
        return whole;
    }

    /// A descriptor covers a whole storage. Drivers and validation layers cannot tell that two dispatches touch
    /// different elements of it, so with descriptors a write gets a level apart from every other use.
    void separate_descriptor_hazards() {
        struct Use {
            int after_writes = 0;
            int after_all = 0;
        };
        std::vector<Use> uses(plan_.storages.size());
        for (Step& step : plan_.steps) {
            Dispatch& dispatch = step.dispatch;
            for (const Dispatch::Operand& operand : dispatch.operands) {
                const Use& use = uses[operand.storage];
                dispatch.level = std::max(dispatch.level, operand.written ? use.after_all : use.after_writes);
            }
            for (const Dispatch::Operand& operand : dispatch.operands) {
                if (operand.storage == plan_.flags_storage) continue;
                Use& use = uses[operand.storage];
                use.after_all = std::max(use.after_all, dispatch.level + 1);
                if (operand.written) use.after_writes = dispatch.level + 1;
            }
        }
    }

    void order_steps() {
        std::vector<std::pair<int, size_t>> order;
        for (size_t i = 0; i < plan_.steps.size(); i++) order.emplace_back(plan_.steps[i].dispatch.level, i);
        if (std::ranges::is_sorted(order)) return;
        std::ranges::sort(order);
        std::vector<Step> steps;
        steps.reserve(order.size());
        for (const auto& [level, index] : order) steps.push_back(std::move(plan_.steps[index]));
        plan_.steps = std::move(steps);
    }

    void check_sizes() const {
        const int64_t limit = max_tensor_bytes(device_);
        for (const Step& step : plan_.steps) {
            for (const Dispatch::Operand& operand : step.dispatch.operands) {
                const int64_t bytes = plan_.storages[operand.storage].bytes;
                require(bytes <= limit, "layer ", graph_[step.node].origin.name, ": a tensor of ", bytes,
                        " bytes is past this device's limit of ", limit);
            }
        }
    }

    const Graph& graph_;
    const Capabilities& device_;
    const Kernels& kernels_;
    const PlanOptions& options_;
    Plan plan_;
    std::vector<Place> places_;
    std::vector<Source> sources_;
    std::vector<bool> is_planned_;
    std::vector<NodeId> sole_readers_;
    std::vector<std::vector<NodeId>> offshoots_;
    PlanContext context_;
    /// The readers that the node being lowered has looked at.
    std::deque<Lowering> readers_;
};

}  // namespace

Plan make_plan(const Graph& graph, const Capabilities& device, const Kernels& kernels, const PlanOptions& options) {
    return Planner(graph, device, kernels, options).run();
}

}  // namespace tessera
