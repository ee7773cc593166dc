// Times every layer type on a GPU at a small and a large size, against the device's copy bandwidth.

#include <bit>
#include <cstdio>

#include "core/sample.h"
#include "gpu/devices.h"
#include "harness/ceilings.h"
#include "harness/report.h"
#include "layers_cases.h"

namespace tessera::harness {
namespace {

constexpr std::string_view kTimed = "timed";
constexpr int kRepeats = 7;

/// `x` as an earlier layer leaves it: in fp16, with channels last if it has any. A pool of one tap does that.
Value as_inner_tensor(Builder& builder, const Value& x, bool has_channels) {
    if (!has_channels) {
        const Value rows = builder.reshape(x, {1, volume(x.shape) / x.shape.back(), x.shape.back()});
        const Value columns = as_inner_tensor(builder, builder.permute(rows, {0, 2, 1}), true);
        return builder.reshape(builder.permute(columns, {0, 2, 1}), x.shape);
    }
    const Dims size(x.shape.begin() + 2, x.shape.end());
    return builder.pool(x, {op::Pool::Kind::Max, op::Windows::filled(size.size(), {})}, size);
}

/// A layer between others, so that its tensors lie in device memory and cannot be fused away. A layer that is only a
/// view costs nothing in a network; here its result is copied.
class TimedLayer {
public:
    TimedLayer(const LayerCase& layer, Backend& backend) : model_(load(layer)), layer_(*model_->layer(1)) {
        builder_.set_origin({"before"});
        std::vector<Value> inputs;
        for (const Dims& shape : layer.inputs) inputs.push_back(add_input(layer, shape));
        if (!layer.last_values.empty()) std::ranges::copy(layer.last_values, fed_.back().data.get());

        builder_.set_origin({kTimed});
        for (const Value& output : layer_.expand(builder_, inputs)) {
            bytes_ += static_cast<double>(volume(output.shape)) * kHalfBytes;
            if (layer_.finishes_on_host()) {
                host_arguments_.push_back(results_.size());
                results_.push_back(output);
            } else {
                keep(is_view_of(inputs, output.id) ? copy_of(output) : output);
            }
        }
        program_ = backend.compile(builder_.finish(results_));
    }

    struct Time {
        double device_microseconds = 0, host_microseconds = 0;
        double bytes = 0;  ///< of the inputs, the weights and the outputs, each once
        double flops = 0;
        int64_t steps = 0;
    };

    Time measure() {
        const ProgramReport report = program_->profile(fed_, kRepeats);
        Time time{.host_microseconds = time_on_host(), .bytes = bytes_ + static_cast<double>(report.weight_bytes)};
        for (const StepReport& step : report.steps) {
            if (step.layer != kTimed) continue;
            time.device_microseconds += step.microseconds;
            time.flops += step.flops;
            time.steps++;
        }
        return time;
    }

private:
    static constexpr int kHalfBytes = 2;

    static std::shared_ptr<const Model> load(const LayerCase& layer) {
        const int inputs = static_cast<int>(layer.inputs.size());
        const auto blobs = [](char letter, int count) {
            std::string names;
            for (int i = 0; i < count; i++) names += text(" ", std::string(1, letter), i);
            return names;
        };
        const int sources = std::max(inputs, 1);
        return Workload{layer.type, text("7767517\n2 ", sources + layer.outputs, "\nInput input 0 ", sources,
                                         blobs('x', sources), "\n", layer.type, " layer ", inputs, " ", layer.outputs,
                                         blobs('x', inputs), blobs('y', layer.outputs), " ", layer.params, "\n")}
            .load();
    }

    /// Only one index of the outermost axis crosses the bus.
    Value add_input(const LayerCase& layer, Dims shape) {
        shape.insert(0, 1);
        Dims sent = shape;
        if (shape.size() > 2 && !layer_.finishes_on_host()) sent[1] = 1;
        const Tensor& values = fed_.emplace_back(random_tensor(sent, fed_.size()));
        const bool has_integers = layer.integers > 0;
        for (float& value : std::span(values.data.get(), has_integers ? values.size() : 0))
            value = std::bit_cast<float>(static_cast<int32_t>(std::abs(value) * static_cast<float>(layer.integers)));
        bytes_ += static_cast<double>(volume(shape)) * (has_integers ? sizeof(int32_t) : kHalfBytes);

        const Value x = builder_.broadcast(builder_.input(sent), shape);
        const bool has_channels =
            layer.type.ends_with("1D") || (shape.size() > 3 && layer.type != "SDPA" && layer.type != "RotaryEmbed");
        const Value stored =
            has_integers ? builder_.map(ElementOp::identity, {x}) : as_inner_tensor(builder_, x, has_channels);
        keep(stored);
        return stored;
    }

    bool is_view_of(std::span<const Value> inputs, NodeId id) {
        if (std::ranges::count(inputs, id, &Value::id) > 0) return true;
        return builder_.node(id).is_view() && is_view_of(inputs, builder_.node(id).inputs[0]);
    }

    /// The second operand keeps the planner from moving the copy in front of the view.
    Value copy_of(const Value& x) {
        builder_.set_origin({"before"});
        const Dims single = Dims::filled(x.rank(), 1);
        fed_.push_back(random_tensor(single, 0));
        const Value operand = builder_.map(ElementOp::identity, {builder_.input(single)});
        builder_.set_origin({kTimed});
        return builder_.map(ElementOp::max, {x, operand});
    }

    /// Gives `x` a reader that it cannot be fused with.
    void keep(const Value& x) {
        builder_.set_origin({"around"});
        results_.push_back(builder_.reduce(x, {op::Reduce::Kind::Max, (1U << x.rank()) - 1}));
    }

    double time_on_host() {
        if (!layer_.finishes_on_host()) return 0;
        const std::vector<Tensor> results = program_->run(fed_, allocate_dense);
        std::vector<Tensor> arguments;
        for (const size_t index : host_arguments_) arguments.push_back(results[index]);
        return 1e3 * time_calls(kRepeats, [&] { layer_.finish_on_host(arguments); }).median;
    }

    std::shared_ptr<const Model> model_;
    const Layer& layer_;
    Builder builder_;
    std::vector<Tensor> fed_;
    std::vector<Value> results_;
    std::vector<size_t> host_arguments_;
    double bytes_ = 0;
    std::unique_ptr<Program> program_;
};

/// A large copy, and then a small and a large case, for each named type or else for all.
std::vector<LayerCase> choose_cases(DeviceKind device, std::span<char*> names) {
    const auto small = layer_cases(16, 16);
    // The large size is past the caches of a GPU of that kind.
    const auto large = device == DeviceKind::Software ? layer_cases(32, 32)
                                                      : layer_cases(256, device == DeviceKind::Discrete ? 512 : 192);
    for (const LayerType& type : layer_types())
        require(!type.create || std::ranges::count(small, type.name, &LayerCase::type) == 1, type.name, " has no case");
    for (const char* name : names)
        require(std::ranges::count(small, name, &LayerCase::type) == 1, "there is no layer type ", in_quotes(name));

    const auto copy = std::ranges::find(large, "DeepCopy", &LayerCase::type);
    std::vector<LayerCase> cases{*copy};
    for (size_t i = 0; i < small.size(); i++) {
        if (names.empty() || std::count(names.begin(), names.end(), small[i].type) > 0)
            cases.insert(cases.end(), {small[i], large[i]});
    }
    return cases;
}

Report time_layers(const Target& target, std::span<char*> names) {
    const std::vector<LayerCase> cases = choose_cases(open_device(target.gpu)->info().identity.kind, names);
    const std::shared_ptr<Backend> backend = target.make_backend();
    std::vector<std::unique_ptr<TimedLayer>> layers(cases.size());
    const std::vector<std::string> failures = prepare_in_parallel(
        cases.size(), [&](size_t i) { layers[i] = std::make_unique<TimedLayer>(cases[i], *backend); });
    for (size_t i = 0; i < cases.size(); i++) require(failures[i].empty(), cases[i].type, ": ", failures[i]);

    // On some devices a shader copies several times as fast as the copy command does.
    Ceilings ceilings = measure_ceilings(target);
    const TimedLayer::Time copy = layers[0]->measure();
    ceilings.gigabytes_per_second =
        std::max(ceilings.gigabytes_per_second, copy.bytes / copy.device_microseconds / 1e3);
    Table table{"layers"};
    for (size_t i = 1; i < cases.size(); i += 2) {
        const TimedLayer::Time small = layers[i]->measure();
        const TimedLayer::Time large = layers[i + 1]->measure();
        const auto per_microsecond = [&](double amount) {
            return large.steps == 0 ? 0 : amount / large.device_microseconds;
        };
        const double bandwidth = per_microsecond(large.bytes) / 1e3;
        table.rows.push_back({{"type", cases[i].type},
                              {"small_us", small.device_microseconds + small.host_microseconds},
                              {"large_us", large.device_microseconds + large.host_microseconds},
                              {"of_which_host_us", large.host_microseconds},
                              {"steps", large.steps},
                              {"gb_per_s", bandwidth},
                              {"percent_of_copy", 100 * bandwidth / ceilings.gigabytes_per_second},
                              {"tflops", per_microsecond(large.flops) / 1e6}});
    }
    return {{{"device", target.device_name()},
             {"copy_gb_per_s", ceilings.gigabytes_per_second},
             {"empty_step_us", ceilings.step_microseconds}},
            {table}};
}

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) try {
    using namespace tessera;
    const std::optional<int> gpu = argc > 1 ? parse_whole<int>(argv[1]) : 0;
    require(gpu && *gpu >= 0, "usage: bench_layers [GPU [TYPE...]]");
    const std::span names(argv + std::min(argc, 2), argv + argc);
    std::fputs(harness::time_layers({.gpu = *gpu}, names).to_text().c_str(), stdout);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_layers: %s\n", error.what());
    return 1;
}
