#include "runtime/vulkan/self_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/log.h"
#include "core/parallel.h"
#include "core/sample.h"
#include "gpu/quirks.h"
#include "graph/builder.h"
#include "layer/vulkan/kernels.h"
#include "runtime/vulkan/context.h"

namespace tessera {
namespace {

/// Some faults only show now and then.
constexpr int kRuns = 12;

struct Path {
    std::string_view name;
    FastPath kind;
    Loop loop;  ///< the one that checks it
    bool (*is_used)(const Step&);
    void (*step_down)(Capabilities&);
    std::string_view fallback;
    bool integers = false;
};

template <Loop L>
bool runs_loop(const Step& step) {
    return step.tile.loop == L;
}

template <Loop L>
bool runs_int8_loop(const Step& step) {
    return step.tile.loop == L && step.tile.integers;
}

void drop_int8_matrices(Capabilities& capabilities) {
    std::erase_if(capabilities.khr_shapes, [](const MatrixShape& shape) { return shape.operand == NumberType::I8; });
}

constexpr Path kPaths[] = {
    {"fragments", FastPath::Matrices, Loop::Fragments, runs_loop<Loop::Fragments>,
     [](Capabilities& c) { c.fragments = Fragments::Opaque; }, "the next loop"},
    {"coopmat2", FastPath::Matrices, Loop::Coopmat2, runs_loop<Loop::Coopmat2>,
     [](Capabilities& c) { c.coopmat2_shapes.clear(); }, "the next loop"},
    {"khr", FastPath::Matrices, Loop::Khr, runs_loop<Loop::Khr>, [](Capabilities& c) { c.khr_shapes.clear(); },
     "the next loop"},
    {"nv", FastPath::Matrices, Loop::Nv, runs_loop<Loop::Nv>, [](Capabilities& c) { c.nv_shapes.clear(); },
     "the next loop"},
    {"subgroup", FastPath::Shuffles, Loop::Subgroup, [](const Step& step) { return step.dispatch.shuffles; },
     [](Capabilities& c) { c.subgroup_shuffle = !std::exchange(c.shuffle_needs_barriers, true); },
     "barriers, then shared memory"},
    {"fp16", FastPath::Fp16, Loop::Shared, [](const Step& step) { return step.dispatch.halves; },
     [](Capabilities& c) { c.fp16_storage = false; }, "fp32"},
    {"int8 fragments", FastPath::Matrices, Loop::Fragments, runs_int8_loop<Loop::Fragments>, drop_int8_matrices,
     "fp16 matrices", true},
    {"int8 khr", FastPath::Matrices, Loop::Khr, runs_int8_loop<Loop::Khr>, drop_int8_matrices, "fp16 matrices", true},
    {"int8 dot products", FastPath::DotProducts, Loop::Shared,
     [](const Step& step) { return step.tile.integers && !uses_matrix_units(step.tile.loop); },
     [](Capabilities& c) { c.int8_dot_product = false; }, "floats", true},
};

bool uses_halves(const Path& path) { return path.kind == FastPath::Matrices || path.kind == FastPath::Fp16; }

bool offers(const Capabilities& capabilities, const Path& path) {
    return can_run(Tile{.loop = path.loop, .integers = path.integers}, capabilities) &&
           (!uses_halves(path) || can_store_halves(capabilities));
}

std::string variant_name(const Path& path, const Capabilities& capabilities) {
    return text(path.name,
                path.kind == FastPath::Shuffles && capabilities.shuffle_needs_barriers ? " with barriers" : "");
}

/// Whole numbers, with which every right answer is exact in fp16 and in any order of adding.
Tensor small_integers(const Dims& shape, unsigned seed) {
    const Tensor tensor = random_tensor(shape, seed, -2.5F, 2.5F);
    std::for_each_n(tensor.data.get(), tensor.size(), [](float& value) { value = std::round(value); });
    return tensor;
}

/// A convolution whose sizes fill no tile, and sums of its result along each axis that kernels treat differently.
Graph awkward_graph(const Path& path, const Dims& input) {
    Builder builder;
    builder.set_origin(
        {"self-check",
         {.fp16_storage = uses_halves(path), .subgroup_ops = path.kind == FastPath::Shuffles, .winograd = false},
         path.integers});
    const Value weights = builder.constant(small_integers({45, input[1], 3, 3}, 0));
    std::vector outputs{
        builder.convolution(builder.input(input), weights, {{{3, 1, 1, 1}, {3, 1, 1, 1}}}, {input[2], input[3]})};
    if (path.kind == FastPath::Shuffles) {
        for (const unsigned axes : {0b0010U, 0b1100U})
            outputs.push_back(builder.reduce(outputs[0], {op::Reduce::Kind::Sum, axes}));
    }
    return builder.finish(outputs);
}

bool reproduces_known_answers(Device& device, const Capabilities& capabilities, const Path& path) {
    const Dims shape{1, 21, 19, 11};
    const Graph graph = awkward_graph(path, shape);
    const TileChooser tiles(capabilities, path.loop);
    WeightStore weights(device);
    const Executable executable(make_plan(graph, capabilities, kVulkanKernels, {&tiles}), device, weights, false);
    const std::unique_ptr<Backend> cpu = make_cpu_backend(1);
    const std::unique_ptr<Program> reference = cpu->compile(graph);

    Context context(device);
    for (unsigned run = 1; run <= kRuns; run++) {
        const std::array input{small_integers(shape, run)};
        const std::vector<Tensor> expected = reference->run(input, allocate_dense);
        context.run(executable, input);
        const auto is_exact = [](const Tensor& a, const Tensor& b) { return relative_error(a, b) == 0; };
        if (!std::ranges::equal(context.take_outputs(executable.plan, allocate_dense), expected, is_exact))
            return false;
    }
    return true;
}

bool passes(Device& device, const Capabilities& capabilities, const Path& path) {
    const std::string name = variant_name(path, capabilities);
    const std::string key = text("self-check of ", name);
    if (const auto verdict = device.load_note(key)) return verdict == "passed";

    std::string fault;
    try {
        if (!reproduces_known_answers(device, capabilities, path)) fault = "wrong results";
    } catch (const Error& error) {
        // Running out of memory or losing the device says nothing about the path.
        if (error.kind() != Error::Kind::Invalid) throw;
        fault = std::string_view(error.what()).substr(0, std::string_view(error.what()).find('\n'));
    }
    if (!fault.empty())
        log_message(device.name(), " failed the self-check of \"", name, "\" (", fault, "); stepping down to ",
                    path.fallback);
    device.store_note(key, fault.empty() ? "passed" : "failed");
    return fault.empty();
}

}  // namespace

PathSet paths_of(const Plan& plan) {
    PathSet paths = 0;
    for (size_t i = 0; i < std::size(kPaths); i++)
        paths |= PathSet{std::ranges::any_of(plan.steps, kPaths[i].is_used)} << i;
    return paths;
}

bool check_paths(Device& device, PathSet paths, Capabilities& capabilities) {
    std::vector<const Path*> used;
    for (size_t i = 0; i < std::size(kPaths); i++) {
        if (paths >> i & 1) used.push_back(&kPaths[i]);
    }
    std::vector<char> passed(used.size());
    run_in_parallel(used.size(),
                    [&](size_t i) { passed[i] = static_cast<char>(passes(device, capabilities, *used[i])); });
    for (size_t i = 0; i < used.size(); i++) {
        if (!passed[i]) used[i]->step_down(capabilities);
    }
    return std::ranges::count(passed, false) == 0;
}

std::vector<PathStatus> path_statuses(Device& device) {
    std::vector<PathStatus> statuses;
    for (const Path& path : kPaths) {
        Capabilities capabilities = device.capabilities();
        if (const Quirk* quirk = quirk_against(device.info(), path.kind); quirk && !offers(capabilities, path)) {
            statuses.push_back({std::string(path.name), "listed as faulty", std::string(quirk->symptom)});
        } else if (!offers(capabilities, path)) {
            statuses.push_back({std::string(path.name), "unsupported"});
        }
        for (bool passed = false; !passed && offers(capabilities, path); path.step_down(capabilities)) {
            passed = passes(device, capabilities, path);
            statuses.push_back({variant_name(path, capabilities), passed ? "used" : "failed"});
        }
    }
    return statuses;
}

}  // namespace tessera
