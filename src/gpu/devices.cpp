#include "gpu/devices.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <map>

#include "core/error.h"
#include "core/log.h"
#include "gpu/command_list.h"
#include "gpu/mask.h"
#include "gpu/memory.h"
#include "gpu/spares.h"
#include "gpu/uploader.h"

namespace tessera {
namespace {

class OpenDevice final : public Device {
public:
    explicit OpenDevice(std::shared_ptr<const PhysicalDevice> physical)
        : device_(std::make_shared<LogicalDevice>(std::move(physical))),
          memory_(std::make_shared<MemoryPool>(device_)),
          pipelines_(std::make_shared<PipelineStore>(device_)) {}

    const DeviceInfo& info() const override { return device_->physical().info(); }
    const std::string& name() const override { return info().identity.name; }
    const Capabilities& capabilities() const override { return device_->capabilities(); }
    bool is_lost() const override { return device_->is_lost(); }
    uint64_t memory_budget() const override { return memory_->budget_bytes(); }

    DeviceCounters counters() const override {
        const LogicalDevice::Counters& now = device_->counters();
        return {now.pipelines_created, now.buffers_created, now.uploads, now.submits, now.bytes_in_use, now.peak_bytes};
    }

    std::shared_ptr<Buffer> create_buffer(size_t bytes, Memory memory) override {
        try {
            return memory_->create_buffer(bytes, memory);
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::OutOfMemory || !spares_->free_buffers()) throw;
            return memory_->create_buffer(bytes, memory);
        }
    }

    std::unique_ptr<CommandList> create_command_list() override { return make_command_list(pipelines_); }
    bool owns(const Buffer& buffer) const override {
        return &static_cast<const VulkanBuffer&>(buffer).device() == device_.get();
    }

    std::shared_ptr<Buffer> borrow_buffer(size_t bytes, Memory memory) override {
        return spares_->lend_buffer(*this, bytes, memory);
    }
    std::shared_ptr<CommandList> borrow_command_list() override { return spares_->lend_command_list(*this); }
    void free_spare_buffers() override { spares_->free_buffers(); }

    void upload(std::span<const Upload> uploads) override {
        uploader_.upload(uploads);
        device_->counters().uploads += std::ssize(uploads);
    }

    std::vector<const Pipeline*> pipelines(std::span<const ShaderVariant> variants) override {
        return pipelines_->get(variants);
    }

    std::optional<std::string> load_note(std::string_view key) override { return cache().load(note_key(key)); }
    void store_note(std::string_view key, std::string_view text) override { cache().store(note_key(key), text); }
    Cache& cache() override { return pipelines_->cache(); }

private:
    Digest note_key(std::string_view key) const {
        return digest_of({"note", device_->physical().signature(), as_chars(compiler_digest()), key});
    }

    std::shared_ptr<LogicalDevice> device_;
    std::shared_ptr<MemoryPool> memory_;
    std::shared_ptr<PipelineStore> pipelines_;
    std::shared_ptr<Spares> spares_ = std::make_shared<Spares>(info().details.heap_bytes / 4);
    Uploader uploader_{*this};
};

/// Vulkan, from its start until `close_devices`.
struct Session {
    std::shared_ptr<const Instance> instance;
    std::string mask;
    std::vector<std::shared_ptr<const PhysicalDevice>> gpus;
    std::map<std::pair<int, std::string>, std::shared_ptr<Device>> open;
};

struct Registry {
    std::recursive_mutex mutex;  // a log sink may ask about devices
    Validation validation;
    std::unique_ptr<Session> session;
    /// The last one is current. Apps keep references into earlier ones.
    std::list<std::vector<DeviceInfo>> listings;
    bool told_of_no_gpu = false;
};

/// Never destroyed, since statics may use it as the process exits.
Registry& registry() {
    static auto* const the_registry = new Registry;
    return *the_registry;
}

/// Exit handlers run last to first, so one that is added after a driver has started runs before the driver's own.
void close_before_drivers_exit() {
    const auto close = [] {
        close_devices();
        mark_drivers_gone();
    };
    require(std::atexit(close) == 0, "could not add an exit handler");
}

/// Throws unless there is a GPU that we can use.
void find_gpus(Session& session, const Validation& validation) {
    require(!drivers_are_gone(), "the process is exiting");
    Capabilities any;
    apply_mask(session.mask, any);
    session.instance = std::make_shared<Instance>(validation);
    const std::vector<VkPhysicalDevice> handles = session.instance->physical_devices();
    close_before_drivers_exit();
    std::string refusal = "Vulkan lists no device";
    for (VkPhysicalDevice handle : handles) {
        try {
            session.gpus.push_back(std::make_shared<PhysicalDevice>(session.instance, handle, session.mask));
        } catch (const Error& error) {
            refusal = error.what();
        }
    }
    require(!session.gpus.empty(), refusal);
    std::ranges::stable_sort(session.gpus, {}, [](const auto& gpu) { return gpu->info().identity.kind; });
}

Session& current_session(Registry& all) {
    if (all.session) return *all.session;
    std::vector<DeviceInfo>& listing = all.listings.emplace_back();
    all.session = std::make_unique<Session>();
    if (const char* mask = std::getenv("TESSERA_DEVICE_MASK")) all.session->mask = mask;
    try {
        find_gpus(*all.session, all.validation);
    } catch (const Error& error) {
        if (!std::exchange(all.told_of_no_gpu, true)) log_message("no GPU, so models run on the CPU: ", error.what());
    }
    for (const auto& gpu : all.session->gpus) listing.push_back(gpu->info());
    return *all.session;
}

}  // namespace

const std::vector<DeviceInfo>& list_devices() {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    current_session(all);
    return all.listings.back();
}

std::shared_ptr<Device> open_device(int index, std::string_view mask) {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    Session& session = current_session(all);
    require(index >= 0 && index < std::ssize(session.gpus), "there is no GPU ", index, "; Vulkan has ",
            session.gpus.size());
    std::shared_ptr<Device>& device = session.open[{index, std::string(mask)}];
    if (device && !device->is_lost()) return device;

    device.reset();
    std::shared_ptr<const PhysicalDevice> gpu = session.gpus[index];
    if (!mask.empty())
        gpu = std::make_shared<PhysicalDevice>(session.instance, gpu->handle(), text(session.mask, ",", mask));
    device = std::make_shared<OpenDevice>(std::move(gpu));
    close_before_drivers_exit();
    return device;
}

void close_devices() {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    all.session.reset();
}

void set_validation(const Validation& validation) {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    all.validation = validation;
}

}  // namespace tessera
