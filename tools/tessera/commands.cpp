#include "tessera/commands.h"

#include <cstdio>
#include <utility>

namespace tessera::harness {

Workload Request::trained_model() const {
    Workload workload = find_workloads(selection).front();
    require(!workload.weights.empty(), "expected the weights in a .bin file beside ", selection.sources[0]);
    return workload;
}

void Request::print(const Report& report) const {
    std::fputs((json ? report.to_json() : report.to_text() + "\n").c_str(), stdout);
    std::fflush(stdout);
}

bool Request::for_each_model(const std::function<Reporter(const Workload&, size_t)>& prepare) const {
    const std::vector<Workload> workloads = find_workloads(selection);
    std::vector<Reporter> reporters(workloads.size());
    const std::vector<std::string> failures = prepare_in_parallel(
        workloads.size(), [&](size_t i) { reporters[i] = prepare(workloads[i], workloads.size()); });

    bool all_well = true;
    for (size_t i = 0; i < workloads.size(); i++) try {
            require(failures[i].empty(), failures[i]);
            print(std::exchange(reporters[i], nullptr)());
        } catch (const std::exception& error) {
            std::fprintf(stderr, "tessera: %s: %s\n", workloads[i].name.c_str(), error.what());
            all_well = false;
        }
    return all_well;
}

Record describe(const Workload& workload, const Blobs& inputs, const Target& target) {
    return {{"model", workload.name},
            {"input", shapes_text(inputs)},
            {"weights", workload.weights.empty() ? "made up" : workload.weights.string()},
            {"device", target.device_name()}};
}

}  // namespace tessera::harness
