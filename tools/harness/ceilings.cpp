#include "harness/ceilings.h"

#include "gpu/devices.h"

namespace tessera::harness {
namespace {

constexpr int kRepeats = 5;

/// The steps of a network that is a chain of layers, each given as its type and then its parameters.
std::vector<StepReport> profile_chain(const Target& target, const std::vector<std::array<std::string, 2>>& layers,
                                      const Dims& shape) {
    std::string param = text("7767517\n", layers.size() + 1, " ", layers.size() + 1, "\nInput input 0 1 0\n");
    for (size_t i = 0; i < layers.size(); i++)
        param += text(layers[i][0], " layer", i, " 1 1 ", i, " ", i + 1, " ", layers[i][1], "\n");
    const Workload workload{"ceiling", param, {}, {shape}};
    const std::shared_ptr<const Model> model = workload.load();
    Runner runner(model, workload.make_inputs(*model), target);
    return runner.report(runner.outputs(), kRepeats).at(0).program.steps;
}

double best_per_microsecond(const std::vector<StepReport>& steps, double StepReport::* work) {
    double best = 0;
    for (const StepReport& step : steps) best = std::max(best, step.*work / step.microseconds);
    return best;
}

}  // namespace

Ceilings measure_ceilings(const Target& target) {
    const DeviceKind kind = open_device(target.gpu)->info().identity.kind;
    const int scale = kind == DeviceKind::Discrete ? 64 : kind == DeviceKind::Software ? 8 : 16;

    // Enlarging first and shrinking last keeps the bus out of the step between.
    const auto on_the_device = [&](const char* type, const std::string& parameters, int channels, int side) {
        return profile_chain(
            target, {{"Interp", text("0=2 3=", side, " 4=", side)}, {type, parameters}, {"Interp", "0=2 3=2 4=2"}},
            {channels, 2, 2});
    };
    const int width = scale * scale;
    const auto product = on_the_device("Convolution", text("0=", width, " 1=1 6=", width * width), width, scale);
    const auto copy = on_the_device("Pooling", "1=1", 64, 16 * scale);
    const auto idle = profile_chain(target, {{"Pooling", "0=1 4=1"}}, {4, 1, 2});
    return {best_per_microsecond(product, &StepReport::flops) / 1e6,
            best_per_microsecond({copy.at(1)}, &StepReport::bytes) / 1e3, idle.at(0).microseconds};
}

}  // namespace tessera::harness
