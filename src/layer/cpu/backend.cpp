#include "runtime/backend.h"

#include <algorithm>
#include <chrono>

#include "graph/passes.h"
#include "layer/cpu/context.h"
#include "layer/cpu/evaluate.h"

namespace tessera {
namespace {

/// What all of one backend's programs share.
struct Resources {
    int threads;
    std::shared_ptr<cpu::BufferPool> pool = std::make_shared<cpu::BufferPool>();
    cpu::WeightCache weights;
};

double products_per_element(const Graph& graph, const Node& node) {
    const auto input = [&](int i) -> const Dims& { return graph[node.inputs[i]].shape; };
    if (node.is<op::MatMul>()) return static_cast<double>(input(0).back());
    if (node.is<op::Attention>()) {
        return static_cast<double>(input(1)[2] * (input(1)[3] + input(2)[3])) / static_cast<double>(input(2)[3]);
    }
    const auto* convolution = node.as<op::Convolution>();
    if (!convolution) return 0;
    auto count = static_cast<double>(volume(input(1), 1, input(1).size()));
    for (const op::Window& window : convolution->windows) count /= convolution->transposed ? window.stride : 1;
    return count;
}

class CpuProgram final : public Program {
public:
    CpuProgram(Graph graph, Resources& resources)
        : graph_(std::move(graph)), resources_(resources), last_reader_(graph_.size(), kUnused) {
        for (const NodeId id : graph_.outputs) last_reader_[id] = graph_.size();
        for (NodeId id = graph_.size() - 1; id >= 0; id--) {
            if (last_reader_[id] == kUnused) continue;
            for_each_read(graph_[id], [&](NodeId read) { last_reader_[read] = std::max(last_reader_[read], id); });
        }
    }

    std::vector<Tensor> run(std::span<const Tensor> inputs, const OutputAllocator& allocate) override {
        const std::vector<Tensor> values = evaluate(inputs, {});
        const cpu::Context context{resources_.threads};
        std::vector<Tensor> outputs;
        for (const NodeId id : graph_.outputs) {
            outputs.push_back(allocate(static_cast<int>(outputs.size()), graph_[id].shape));
            context.copy(values[id], outputs.back());
        }
        return outputs;
    }

    ProgramReport describe() override { return report(std::vector<double>(graph_.size())); }

    ProgramReport profile(std::span<const Tensor> inputs, int repeats) override {
        evaluate(inputs, {});
        std::vector<double> microseconds(graph_.size());
        for (int i = 0; i < repeats; i++) evaluate(inputs, microseconds);
        for (double& total : microseconds) total /= std::max(repeats, 1);
        return report(microseconds);
    }

private:
    static constexpr NodeId kUnused = -1;

    /// Returns a tensor for each node, of which only the outputs' are still set. Adds each node's time to
    /// `microseconds`, unless that is empty.
    std::vector<Tensor> evaluate(std::span<const Tensor> inputs, std::span<double> microseconds) const {
        using Clock = std::chrono::steady_clock;
        std::vector<Tensor> values(graph_.size());
        std::vector<Tensor> reads;
        for (NodeId id = 0; id < graph_.size(); id++) {
            if (last_reader_[id] == kUnused) continue;
            const Node& node = graph_[id];
            if (const auto* input = node.as<op::Input>()) {
                values[id] = inputs[input->index];
                continue;
            }
            const auto start = microseconds.empty() ? Clock::time_point{} : Clock::now();
            for_each_read(node, [&](NodeId read) { reads.push_back(values[read]); });
            const bool has_weights = node.inputs.size() > 1 && graph_[node.inputs[1]].is<op::Constant>();
            const cpu::Context context{node.origin.features.threads ? resources_.threads : 1, resources_.pool.get(),
                                       has_weights ? &resources_.weights : nullptr};
            try {
                values[id] = evaluate_on_cpu(node, reads, context);
            } catch (const Error& error) {
                throw error.at(text("layer ", node.origin.name));
            }
            reads.clear();
            for_each_read(node, [&](NodeId read) {
                if (last_reader_[read] == id) values[read] = {};
            });
            if (!microseconds.empty())
                microseconds[id] += std::chrono::duration<double, std::micro>(Clock::now() - start).count();
        }
        return values;
    }

    ProgramReport report(std::span<const double> microseconds) const {
        ProgramReport report;
        size_t live_bytes = 0;
        const auto bytes_of = [&](NodeId id) { return volume(graph_[id].shape) * sizeof(float); };
        const auto is_step = [&](NodeId id) { return !graph_[id].is<op::Input>() && !graph_[id].is<op::Constant>(); };
        std::vector<size_t> freed_after(graph_.size() + 1);
        for (NodeId id = 0; id < graph_.size(); id++) {
            const Node& node = graph_[id];
            if (last_reader_[id] == kUnused) continue;
            if (node.is<op::Constant>()) report.weight_bytes += bytes_of(id);
            if (!is_step(id)) continue;

            StepReport step{std::string(node.origin.name), std::string(node.operation_name()), "cpu", node.shape};
            for (const Epilogue::Step& fused : node.epilogue.steps) step.operation += text("+", info(fused.op).name);
            step.level = static_cast<int>(report.steps.size());
            step.bytes = static_cast<double>(bytes_of(id));
            for_each_read(node, [&](NodeId read) { step.bytes += static_cast<double>(bytes_of(read)); });
            step.flops = 2 * static_cast<double>(volume(node.shape)) * products_per_element(graph_, node);
            step.microseconds = microseconds[id];
            report.steps.push_back(std::move(step));

            live_bytes += bytes_of(id);
            freed_after[last_reader_[id]] += bytes_of(id);
            report.arena_bytes = std::max(report.arena_bytes, live_bytes);
            live_bytes -= freed_after[id];
        }
        return report;
    }

    Graph graph_;
    Resources& resources_;
    std::vector<NodeId> last_reader_;
};

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(int threads) : resources_{std::max(threads, 1)} {}

    std::unique_ptr<Program> compile(Graph graph) override {
        expand_rotations(graph);
        return std::make_unique<CpuProgram>(std::move(graph), resources_);
    }

private:
    Resources resources_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) { return std::make_unique<CpuBackend>(threads); }

}  // namespace tessera
