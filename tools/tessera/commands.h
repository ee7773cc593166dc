#pragma once

#include "harness/report.h"
#include "harness/runner.h"
#include "harness/weight_blocks.h"

namespace tessera::harness {

/// What the command line says. Each command reads the parts that it has options for.
struct Request {
    Selection selection;
    Target target{.gpu = 0};
    bool json = false;

    int repeats = 20;
    int top = 0;
    std::vector<double> ceilings;
    std::string trace;

    double tolerance = 0;

    int candidates = 24;
    bool survey = false;

    std::vector<std::string> inputs, outputs;
    std::string folder;
    bool batched = false;

    BlockFormat blocks;
    std::string destination;

    /// The one selected model. Throws if it has no weights.
    Workload trained_model() const;
    void print(const Report& report) const;
    /// Prepares the selected models on all cores, and then reports on one at a time. `prepare` gets how many there are.
    /// A model that fails does not stop the others. Returns whether none did.
    using Reporter = std::function<Report()>;
    bool for_each_model(const std::function<Reporter(const Workload&, size_t count)>& prepare) const;
};

// Each returns whether all went well.
bool info(const Request& request);
bool plan(const Request& request);
bool profile(const Request& request);
bool check(const Request& request);
bool tune(const Request& request);
bool run(const Request& request);
bool quantize(const Request& request);

/// The model, its inputs and the device.
Record describe(const Workload& workload, const Blobs& inputs, const Target& target);

}  // namespace tessera::harness
