// Times models through the public API, and checks them against the CPU.

#include "api/internal/mat_tensor.h"
#include "benchncnn_arguments.h"
#include "case_files.h"
#include "gpu/devices.h"
#include "harness/check.h"
#include "harness/net_loading.h"
#include "harness/report.h"

namespace tessera::harness {
namespace {

struct Job {
    Blobs inputs;
    std::set<int> outputs;
    Reference reference;  ///< empty on the CPU
    BlobError worst;
};

/// Everything that may share the machine with other models: the CPU's results, the check, and compiling shaders.
Job prepare(const Workload& workload, const Target& target, size_t count) {
    const std::shared_ptr<const Model> model = target.gpu == Target::kCpu ? workload.parse() : workload.load();
    Job job{workload.make_inputs(*model)};
    Runner cpu(model, job.inputs, reference_target(count));
    job.outputs = cpu.outputs();
    if (target.gpu == Target::kCpu) return job;

    Runner gpu(model, job.inputs, target);
    job.reference = Reference(cpu, telling_blobs(cpu));
    job.worst = compare(gpu, job.reference);
    std::erase_if(job.reference.entries, [&](const auto& entry) { return !job.outputs.contains(entry.first); });
    return job;
}

int64_t device_bytes(const Target& target) {
    return target.gpu == Target::kCpu ? 0 : open_device(target.gpu)->counters().bytes_in_use;
}

/// Prints the model's line, and adds its figures to `record`. Throws if its results are wrong.
void measure(const Workload& workload, const Job& job, const BenchncnnArguments& arguments, Record& record) {
    const int64_t bytes_before = device_bytes(arguments.target);
    ncnn::PoolAllocator pool;
    ncnn::Net net;
    net.opt.blob_allocator = &pool;
    load(net, workload, arguments.target);

    std::map<int, ncnn::Mat> inputs, outputs;
    for (const auto& [blob, value] : job.inputs) inputs[blob] = mat_of(value);
    arguments.pause();
    const Timing ms = time_calls(arguments.loops, [&] {
        outputs.clear();
        ncnn::Extractor extractor = net.create_extractor();
        for (const auto& [blob, value] : inputs) succeed(extractor.input(blob, value));
        for (const int blob : job.outputs) succeed(extractor.extract(blob, outputs[blob]));
    });
    std::fprintf(stderr, "%20s  min = %7.3f  max = %7.3f  avg = %7.3f  median = %7.3f", workload.name.c_str(), ms.min,
                 ms.max, ms.mean, ms.median);
    record.insert(record.end(), {{"input", shapes_text(job.inputs)},
                                 {"loops", arguments.loops},
                                 {"min_ms", ms.min},
                                 {"median_ms", ms.median},
                                 {"mean_ms", ms.mean},
                                 {"max_ms", ms.max}});
    if (arguments.target.gpu == Target::kCpu) return void(std::fputc('\n', stderr));

    Blobs last_results;
    for (const auto& [blob, value] : outputs) last_results[blob] = tensor_of(value);
    const BlobError worst =
        std::ranges::max(job.worst, worst_error(job.reference, last_results), {}, &BlobError::error);
    const double memory = mebibytes(device_bytes(arguments.target) - bytes_before);
    std::fprintf(stderr, "  error = %.1e  memory = %6.1f MiB\n", worst.error, memory);
    record.insert(record.end(), {{"error", worst.error}, {"device_mib", memory}});
    if (worst.error > arguments.tolerance)
        fail("blob ", in_quotes(net.blobs()[worst.blob].name),
             " differs from the CPU's; `tessera check` finds the layer");
}

void complain(const Workload& workload, const std::string& failure) {
    std::fprintf(stderr, "%20s  FAILED: %s\n", workload.name.c_str(), failure.c_str());
}

bool export_cases(const std::vector<Workload>& workloads, const std::filesystem::path& folder) {
    const std::vector<std::string> failures = prepare_in_parallel(workloads.size(), [&](size_t i) {
        write_case(workloads[i], reference_target(workloads.size()), folder / text(i));
    });
    for (size_t i = 0; i < workloads.size(); i++)
        if (!failures[i].empty()) complain(workloads[i], failures[i]);
    return std::ranges::all_of(failures, &std::string::empty);
}

bool benchmark(const std::vector<Workload>& workloads, const BenchncnnArguments& arguments) {
    const Target& target = arguments.target;
    const std::string device = target.device_name();
    std::ofstream json = arguments.begin_report();

    std::vector<Job> jobs(workloads.size());
    std::vector<std::string> failures =
        prepare_in_parallel(jobs.size(), [&](size_t i) { jobs[i] = prepare(workloads[i], target, jobs.size()); });
    for (size_t i = 0; i < jobs.size(); i++) {
        Record record{{"model", workloads[i].name}, {"device", device}};
        try {
            if (failures[i].empty()) measure(workloads[i], jobs[i], arguments, record);
        } catch (const std::exception& error) {
            failures[i] = error.what();
        }
        if (!failures[i].empty()) {
            complain(workloads[i], failures[i]);
            record.push_back({"failure", failures[i]});
        }
        if (json.is_open())
            require((json << Report{record}.to_json() << std::flush).good(), "cannot write ", arguments.json);
    }
    return std::ranges::all_of(failures, &std::string::empty);
}

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) try {
    using namespace tessera::harness;
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (std::ranges::count(words, "-h") + std::ranges::count(words, "--help") > 0) {
        std::fputs(kBenchncnnUsage, stdout);
        return 0;
    }
    const BenchncnnArguments arguments(words);
    const std::vector<Workload> workloads = find_workloads(arguments.selection);
    const bool all_well = arguments.export_folder.empty() ? benchmark(workloads, arguments)
                                                          : export_cases(workloads, arguments.export_folder);
    return all_well ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "benchncnn: %s\n", error.what());
    return 1;
}
