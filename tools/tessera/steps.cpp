// The `plan` and `profile` commands.

#include "harness/ceilings.h"
#include "tessera/commands.h"

namespace tessera::harness {
namespace {

/// The reports of all segments as one. Levels count on from one segment to the next.
struct Steps : ProgramReport {
    int levels = 0;
    std::string host_layers;

    explicit Steps(const std::vector<SegmentReport>& segments) {
        for (const SegmentReport& segment : segments) {
            const int first_level = levels;
            for (StepReport step : segment.program.steps) {
                step.level += first_level;
                levels = std::max(levels, step.level + 1);
                steps.push_back(step);
            }
            arena_bytes += segment.program.arena_bytes;
            weight_bytes += segment.program.weight_bytes;
            for (const std::string& layer : segment.host_layers)
                host_layers += text(host_layers.empty() ? "" : " ", layer);
        }
    }

    /// `figures` gives the columns that go in front of a step's description.
    Report report(Record summary, const std::function<Record(const StepReport&)>& figures, size_t limit) const {
        Table table{"steps"};
        double flops = 0;
        for (const StepReport& step : steps) {
            flops += step.flops;
            if (table.rows.size() == limit) continue;
            std::string shape;
            for (const int64_t extent : step.shape) shape += text(shape.empty() ? "" : "x", extent);
            Record& row = table.rows.emplace_back(figures(step));
            row.insert(row.end(), {{"level", step.level},
                                   {"layer", step.layer},
                                   {"shape", shape},
                                   {"operation", step.operation},
                                   {"kernel", step.kernel}});
        }
        summary.insert(summary.end(), {{"step_count", std::ssize(steps)},
                                       {"level_count", levels},
                                       {"gflop", flops / 1e9},
                                       {"arena_mib", mebibytes(arena_bytes)},
                                       {"weights_mib", mebibytes(weight_bytes)},
                                       {"on_the_host", host_layers.empty() ? "nothing" : host_layers}});
        return {summary, {table}};
    }
};

double work_floor(const StepReport& step, const Ceilings& ceilings) {
    return std::max(ceilings.arithmetic_microseconds(step), ceilings.memory_microseconds(step));
}

Record step_figures(const StepReport& step, const Ceilings& ceilings) {
    const double work = work_floor(step, ceilings);
    const char* bound = work < ceilings.step_microseconds           ? "latency"
                        : work > ceilings.memory_microseconds(step) ? "arithmetic"
                                                                    : "memory";
    return {{"us", step.microseconds},
            {"floor_us", std::max(work, ceilings.step_microseconds)},
            {"bound", bound},
            {"tflops", step.flops / step.microseconds / 1e6},
            {"gb_per_s", step.bytes / step.microseconds / 1e3}};
}

Record total_figures(const Steps& all, const Ceilings& ceilings) {
    // The steps of a level share one wait.
    std::vector<double> work(all.levels);
    double measured = 0, floor = 0;
    for (const StepReport& step : all.steps) {
        measured += step.microseconds;
        work[step.level] += work_floor(step, ceilings);
    }
    for (const double level : work) floor += std::max(level, ceilings.step_microseconds);
    return {{"steps_us", measured}, {"floor_us", floor}};
}

/// In Chrome's trace format, with the steps of each model end to end on a track of its own.
void add_to_trace(const std::string& model, const Steps& all, Table& events) {
    const int64_t track = std::ssize(events.rows) + 1;
    double now = 0;
    const auto add = [&](const std::string& name, const std::string& category, double microseconds) {
        events.rows.push_back({{"name", name},
                               {"cat", category},
                               {"ph", "X"},
                               {"pid", 1},
                               {"tid", track},
                               {"ts", now},
                               {"dur", microseconds}});
    };
    double total = 0;
    for (const StepReport& step : all.steps) total += step.microseconds;
    add(model, "model", total);
    for (const StepReport& step : all.steps) {
        add(text(step.layer, ": ", step.operation), step.kernel, step.microseconds);
        now += step.microseconds;
    }
}

}  // namespace

bool plan(const Request& request) {
    return request.for_each_model([&](const Workload& workload, size_t /*count*/) {
        const std::shared_ptr<const Model> model = workload.load();
        const Blobs inputs = workload.make_inputs(*model);
        Runner runner(model, inputs, request.target);
        const auto figures = [](const StepReport& step) {
            return Record{{"mflop", step.flops / 1e6}, {"kib", step.bytes / 1024}};
        };
        return [report = Steps(runner.report(runner.outputs(), 0))
                             .report(describe(workload, inputs, request.target), figures, SIZE_MAX)] { return report; };
    });
}

bool profile(const Request& request) {
    const std::vector<double>& given = request.ceilings;
    const Ceilings ceilings = given.empty() ? measure_ceilings(request.target) : Ceilings{given[0], given[1], given[2]};
    Table events{"traceEvents"};

    const bool all_well = request.for_each_model([&](const Workload& workload, size_t /*count*/) {
        const std::shared_ptr<const Model> model = workload.load();
        const Blobs inputs = workload.make_inputs(*model);
        const auto runner = std::make_shared<Runner>(model, inputs, request.target);
        const std::set<int> outputs = runner->outputs();
        runner->run(outputs);

        return [&, runner, outputs, heading = describe(workload, inputs, request.target)] {
            const Timing whole = time_calls(request.repeats, [&] { runner->run(outputs); });
            Steps all(runner->report(outputs, request.repeats));
            add_to_trace(workload.name, all, events);
            if (request.top) std::ranges::sort(all.steps, std::greater(), &StepReport::microseconds);

            Report report = all.report(
                heading, [&](const StepReport& step) { return step_figures(step, ceilings); },
                request.top ? request.top : SIZE_MAX);
            std::ranges::copy(total_figures(all, ceilings), std::back_inserter(report.summary));
            report.summary.insert(report.summary.end(), {{"host_to_host_us", whole.min * 1e3},
                                                         {"ceiling_tflops", ceilings.teraflops},
                                                         {"ceiling_gb_per_s", ceilings.gigabytes_per_second},
                                                         {"empty_step_us", ceilings.step_microseconds}});
            return report;
        };
    });
    if (!request.trace.empty()) write_file(request.trace, Report{{}, {events}}.to_json());
    return all_well;
}

}  // namespace tessera::harness
