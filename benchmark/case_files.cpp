#include "case_files.h"

#include "format/random_weights.h"
#include "harness/check.h"
#include "harness/npy.h"
#include "harness/report.h"

namespace tessera::harness {
namespace {

std::shared_ptr<const Model> load_and_write(const Workload& workload, const std::filesystem::path& bin) {
    if (!workload.weights.empty()) {
        std::filesystem::copy_file(workload.weights, bin);
        return workload.load();
    }
    const auto close = [](std::FILE* opened) { std::fclose(opened); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(bin.string().c_str(), "wb"), close);
    require(file != nullptr, "cannot write ", bin.string());
    std::shared_ptr<Model> model = workload.parse();
    workload.read_weights([&](WeightReader& weights) {
        WeightWriter writer(weights, file.get());
        model->load_weights(writer);
    });
    require(std::fflush(file.get()) == 0, "cannot write ", bin.string());
    return model;
}

}  // namespace

void write_case(const Workload& workload, const Target& cpu_target, const std::filesystem::path& folder) {
    require(std::filesystem::create_directories(folder), folder.string(), " exists already");
    write_file(folder / "model.param", workload.param_text);
    const std::shared_ptr<const Model> model = load_and_write(workload, folder / "model.bin");
    const std::vector<std::string>& names = model->file().blobs;
    const Blobs values = workload.make_inputs(*model);
    Runner cpu(model, values, cpu_target);

    Table inputs{"inputs"}, outputs{"outputs"}, references{"references"};
    for (const auto& [blob, value] : values) {
        write_npy(folder / text("input", inputs.rows.size(), ".npy"), value);
        inputs.rows.push_back({{"blob", names[blob]}});
    }
    for (const int blob : cpu.outputs()) outputs.rows.push_back({{"blob", names[blob]}});
    const Reference reference(cpu, telling_blobs(cpu));
    for (const auto& [blob, entry] : reference.entries) {
        write_npy(folder / text("reference", references.rows.size(), ".npy"), entry.value);
        references.rows.push_back({{"blob", names[blob]}, {"gain", entry.gain}});
    }
    write_file(
        folder / "case.json",
        Report{{{"model", workload.name}, {"input", shapes_text(values)}}, {inputs, outputs, references}}.to_json());
}

}  // namespace tessera::harness
