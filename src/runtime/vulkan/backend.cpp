#include "runtime/vulkan/backend.h"

#include <algorithm>
#include <cstdlib>

#include "core/log.h"
#include "layer/vulkan/kernels.h"
#include "runtime/vulkan/program.h"

namespace tessera {
namespace {

std::optional<Loop> loop_from_environment() {
    const char* name = std::getenv("TESSERA_MATMUL");
    if (name == nullptr || *name == '\0') return std::nullopt;
    for (const Loop loop : {Loop::Coopmat2, Loop::Khr, Loop::Nv, Loop::Subgroup, Loop::Shared}) {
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
      tiles_(device_->capabilities(), settings_.loop ? settings_.loop : loop_from_environment()),
      weights_(*device_),
      contexts_(*device_) {}

std::unique_ptr<Program> VulkanBackend::compile(Graph graph) { return make_vulkan_program(*this, std::move(graph)); }

std::shared_ptr<const PlannedGraph> VulkanBackend::plan(const Graph& graph,
                                                        const std::function<void(PlanOptions&)>& adjust) {
    // Each pass but the last widens at least one more layer.
    while (true) {
        PlanOptions options = settings_.plan;
        options.tiles = &tiles_;
        std::unique_lock lock(mutex_);
        options.wide = wide_;
        const int revision = revision_;
        lock.unlock();
        if (adjust) adjust(options);

        Graph prepared = graph;
        const Capabilities& capabilities = device_->capabilities();
        prepare_for_vulkan(prepared, capabilities, settings_.fuse);
        Executable executable(make_plan(prepared, capabilities, kVulkanKernels, options), *device_, weights_,
                              !options.probe_range);
        const WideLayers wide = layers_with_wide_weights(executable);
        if (wide.empty())
            return std::make_shared<PlannedGraph>(PlannedGraph{std::move(prepared), std::move(executable), revision});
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
