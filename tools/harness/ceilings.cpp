#include "harness/ceilings.h"

#include "gpu/devices.h"

namespace tessera::harness {
namespace {

constexpr int kRepeats = 5;

/// The steps of a network that is one layer.
std::vector<StepReport> profile_layer(const Target& target, const std::string& layer, const Dims& shape) {
    const Workload workload{"ceiling", text("7767517\n2 2\nInput input 0 1 x\n", layer, "\n"), {}, {shape}};
    const std::shared_ptr<const Model> model = workload.load();
    Runner runner(model, workload.make_inputs(*model), target);
    return runner.report(runner.outputs(), kRepeats).at(0).program.steps;
}

double copy_gigabytes_per_second(Device& device, size_t bytes) {
    const std::shared_ptr<Buffer> buffer = device.create_buffer(2 * bytes, Memory::Device);
    const std::unique_ptr<CommandList> commands = device.create_command_list();
    commands->begin();
    commands->fill({buffer.get(), 0, 2 * bytes}, 1);
    commands->barrier();
    commands->timestamp();
    for (int i = 0; i < kRepeats; i++) {
        commands->copy({buffer.get(), 0, bytes}, {buffer.get(), bytes, bytes});
        commands->barrier();
    }
    commands->timestamp();
    commands->end();
    commands->submit();
    commands->wait();
    return 2.0 * kRepeats * static_cast<double>(bytes) / commands->timestamps().back() / 1e3;
}

}  // namespace

Ceilings measure_ceilings(const Target& target) {
    const std::shared_ptr<Device> device = open_device(target.gpu);
    const DeviceKind kind = device->info().identity.kind;
    const int side = kind == DeviceKind::Discrete ? 4096 : kind == DeviceKind::Software ? 128 : 1024;

    const StepReport product = std::ranges::max(
        profile_layer(target, text("Gemm product 1 1 x y 3=1 5=1 6=1 8=", side, " 9=", side, " 10=-1"), {side, side}),
        {}, &StepReport::flops);
    const StepReport idle = std::ranges::min(profile_layer(target, "Pooling idle 1 1 x y 0=1 4=1", {4, 1, 2}), {},
                                             &StepReport::microseconds);
    return {product.flops / product.microseconds / 1e6, copy_gigabytes_per_second(*device, size_t{16} * side * side),
            idle.microseconds};
}

}  // namespace tessera::harness
