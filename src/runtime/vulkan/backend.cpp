#include "runtime/vulkan/backend.h"

#include <algorithm>
#include <cstdlib>

#include "core/log.h"
#include "layer/vulkan/kernels.h"
#include "runtime/vulkan/decoder_program.h"
#include "runtime/vulkan/program.h"
#include "runtime/vulkan/stream.h"

namespace tessera {
namespace {

std::optional<Loop> loop_from_environment() {
    const char* name = std::getenv("TESSERA_MATMUL");
    if (name == nullptr || *name == '\0') return std::nullopt;
    for (const Loop loop : kForcibleLoops) {
        if (name_of(loop) == name) return loop;
    }
    fail("TESSERA_MATMUL is \"", name, "\"; expected coopmat2, khr, nv, subgroup or shared");
}

WideLayers layers_with_wide_weights(const Executable& executable) {
    WideLayers layers;
    for (size_t i = 0; i < executable.constants.size(); i++) {
        if (!executable.constants[i].fits) layers.operands.insert(executable.plan.constants[i].layer);
    }
    return layers;
}

}  // namespace

VulkanBackend::VulkanBackend(std::shared_ptr<Device> device, VulkanSettings settings)
    : device_(std::move(device)),
      settings_(std::move(settings)),
      tuned_(*device_),
      weights_(*device_),
      contexts_(*device_) {
    if (!settings_.loop) settings_.loop = loop_from_environment();
    tiles_ = std::make_shared<Tiles>(device_->capabilities(), settings_.loop);
}

Capabilities VulkanBackend::capabilities() {
    const std::scoped_lock lock(mutex_);
    return tiles_->chooser.device();
}

bool VulkanBackend::passes_self_check(const Plan& plan, const Tiles& tiles) {
    const PathSet unchecked = paths_of(plan) & ~passed_;
    if (unchecked == 0) return true;
    Capabilities capabilities = tiles.chooser.device();
    if (check_paths(*device_, unchecked, capabilities)) {
        passed_ |= unchecked;
        return true;
    }
    auto lesser = std::make_shared<Tiles>(capabilities, settings_.loop);
    const std::scoped_lock lock(mutex_);
    if (tiles_.get() == &tiles) tiles_ = std::move(lesser);
    return false;
}

std::unique_ptr<Program> VulkanBackend::compile(Graph graph) { return make_vulkan_program(*this, std::move(graph)); }

std::unique_ptr<Program> VulkanBackend::compile_decoder(const Graph& graph, const std::vector<bool>& has_fixed_shape,
                                                        const Stream& stream) {
    return stream.device() == device_ ? make_decoder_program(*this, graph, has_fixed_shape) : nullptr;
}

VulkanBackend::State VulkanBackend::state() {
    const std::scoped_lock lock(mutex_);
    State now{settings_.plan, tiles_, revision_};
    now.options.wide = wide_;
    now.options.tiles = &tiles_->chooser;
    return now;
}

std::shared_ptr<const Graph> VulkanBackend::prepare(Graph graph) {
    prepare_for_vulkan(graph, state().options);
    return std::make_shared<const Graph>(std::move(graph));
}

std::shared_ptr<const PlannedGraph> VulkanBackend::plan(std::shared_ptr<const Graph> graph,
                                                        const std::function<void(PlanOptions&)>& adjust) {
    // Each pass but the last drops a path or widens a layer.
    while (true) {
        State now = state();
        PlanOptions& options = now.options;
        const std::shared_ptr<Tiles>& tiles = now.tiles;
        const Capabilities& capabilities = tiles->chooser.device();
        if (!options.tile_override) {
            options.tile_override = [&](const MatmulProblem& problem) {
                const std::optional<Tile> tuned = settings_.loop ? std::nullopt : tuned_.find(problem);
                if (!tuned || !can_run(*tuned, capabilities)) return tiles->familiar.choose(problem, tiles->chooser);
                return Tiling{*tuned, {}, tiles->chooser.choose(problem).cycles};
            };
        }
        if (adjust) adjust(options);

        if (!is_still_prepared(*graph, options)) {
            Graph again = *graph;
            prepare_for_vulkan(again, options);
            graph = std::make_shared<const Graph>(std::move(again));
        }
        Plan plan = make_plan(*graph, capabilities, kVulkanKernels, options);
        if (!passes_self_check(plan, *tiles)) continue;
        tiles->familiar.end_first_plan();
        Executable executable(std::move(plan), *device_, weights_, !options.probe_range);
        const WideLayers wide = layers_with_wide_weights(executable);
        if (wide.empty())
            return std::make_shared<PlannedGraph>(PlannedGraph{graph, std::move(executable), now.revision});
        widen(wide);
    }
}

void VulkanBackend::widen(const WideLayers& layers) {
    std::vector<std::string_view> added;
    {
        const std::scoped_lock lock(mutex_);
        for (const std::string_view layer : layers.stores) {
            if (wide_.stores.insert(layer).second) added.push_back(layer);
        }
        for (const std::string_view layer : layers.operands) {
            if (wide_.operands.insert(layer).second && !layers.stores.contains(layer)) added.push_back(layer);
        }
        wide_.inputs |= layers.inputs;
        revision_++;
    }
    if (added.empty()) return;
    constexpr size_t kMostNames = 8;
    std::string names;
    for (size_t i = 0; i < std::min(added.size(), kMostNames); i++) names += text(i > 0 ? ", " : "", added[i]);
    if (added.size() > kMostNames) names += text(" and ", added.size() - kMostNames, " more");
    log_message("values do not fit fp16, so fp32 is used from now on in ", added.size() > 1 ? "layers " : "layer ",
                names);
}

WideLayers flagged_layers(const Plan& plan, std::span<const uint32_t> flags) {
    WideLayers layers;
    for (size_t i = 0; i < flags.size(); i++) {
        if (flags[i] != 0) (i % 2 == 0 ? layers.stores : layers.operands).insert(plan.flag_layers[i / 2][i % 2]);
    }
    return layers;
}

std::unique_ptr<Backend> make_vulkan_backend(std::shared_ptr<Device> device) {
    return std::make_unique<VulkanBackend>(std::move(device));
}

}  // namespace tessera
