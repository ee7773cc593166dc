#include "harness/check.h"

#include <atomic>

#include "gpu/devices.h"
#include "tessera/commands.h"

namespace tessera::harness {
namespace {

std::string features_off(const Features& features) {
    const std::string off =
        text(features.fp16_storage ? "" : " --fp32", features.cooperative_matrix ? "" : " --no-matrices",
             features.subgroup_ops ? "" : " --no-subgroup-ops", features.winograd ? "" : " --no-winograd");
    return off.empty() ? "default" : off.substr(1);
}

/// Names the layer, and the last steps that led to its result.
void blame(Runner& gpu, BlobError culprit, Report& report) {
    const Model& model = gpu.model();
    report.summary.insert(report.summary.end(), {{"first_wrong", model.place(model.producer(culprit.blob))},
                                                 {"its_blob", model.file().blobs[culprit.blob]},
                                                 {"its_error", culprit.error}});
    constexpr size_t kStepsShown = 4;
    const std::vector<StepReport> steps = gpu.report({culprit.blob}, 0).back().program.steps;
    Table& table = report.tables.emplace_back(Table{"last_steps"});
    for (const StepReport& step : std::span(steps).last(std::min(steps.size(), kStepsShown)))
        table.rows.push_back({{"layer", step.layer},
                              {"shape", text(step.shape)},
                              {"operation", step.operation},
                              {"kernel", step.kernel}});
}

}  // namespace

bool check(const Request& request) {
    const double tolerance = request.tolerance > 0 ? request.tolerance : request.target.tolerance();
    const DeviceIdentity identity = open_device(request.target.gpu)->info().identity;
    std::atomic<bool> all_agree = true;

    const bool all_ran = request.for_each_model([&](const Workload& workload, size_t count) {
        const std::shared_ptr<const Model> model = workload.load();
        const Blobs inputs = workload.make_inputs(*model);
        Runner cpu(model, inputs, reference_target(count)), gpu(model, inputs, request.target);
        const Reference reference(cpu, telling_blobs(cpu));
        const BlobError worst = compare(gpu, reference);

        Report report{describe(workload, inputs, request.target)};
        report.summary.insert(report.summary.end(), {{"driver", text(identity.driver_name, " ", identity.driver_info)},
                                                     {"options", features_off(request.target.features)},
                                                     {"blobs_compared", std::ssize(reference.entries)},
                                                     {"largest_error", worst.error},
                                                     {"tolerance", tolerance},
                                                     {"agrees", worst.error <= tolerance}});
        if (worst.error > tolerance) {
            all_agree = false;
            blame(gpu, first_divergence(cpu, gpu, worst, tolerance), report);
        }
        return [report] { return report; };
    });
    return all_ran && all_agree;
}

}  // namespace tessera::harness
