#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/capabilities.h"

namespace tessera {

enum class Memory {
    Device,    ///< fastest for shaders; not mapped
    Upload,    ///< mapped, for the host to write and never read; device-local where such memory can be mapped
    Download,  ///< mapped and cached, for the host to read
};

/// A storage buffer. It keeps its device alive.
class Buffer {
public:
    virtual ~Buffer() = default;

    virtual size_t size() const = 0;
    /// No other buffer of its device has had the same.
    virtual int64_t serial() const = 0;
    /// Null for `Memory::Device`.
    virtual std::byte* mapped() const = 0;
    /// Only with `Capabilities::buffer_addresses`. A multiple of 256.
    virtual uint64_t address() const = 0;
    /// False when shaders reach it across the bus, so that they should not read it twice.
    virtual bool is_device_local() const = 0;
    /// Call after writing mapped memory, and before reading it. They do nothing where memory is coherent.
    virtual void flush() const = 0;
    virtual void invalidate() const = 0;
};

struct BufferRange {
    const Buffer* buffer = nullptr;
    size_t offset = 0;
    size_t size = 0;
};

using Spirv = std::vector<uint32_t>;

/// One variant of a compute shader, which is an embedded one unless `source` or `spirv` is set.
struct ShaderVariant {
    std::string file;      ///< relative to the shader folder, as its `#include`s are
    std::string preamble;  ///< `#define` lines
    int bindings = 0;      ///< storage buffers 0 to `bindings - 1` of set 0
    /// Asks for full subgroups of `Capabilities::subgroup_size`.
    bool full_subgroups = false;
    /// GLSL to compile in place of an embedded file; `file` then only names it in messages.
    std::string source;
    /// A module that is compiled already.
    Spirv spirv;
    /// Pairs of a constant's id and its value.
    std::vector<std::array<uint32_t, 2>> specializations;

    friend bool operator==(const ShaderVariant&, const ShaderVariant&) = default;
};

/// No pipeline has more bindings, whatever the device allows.
constexpr int max_pipeline_bindings = 32;

class Cache;
class Pipeline;
struct DeviceInfo;

/// Commands that are recorded once and submitted any number of times, by one thread at a time. Recording them again
/// reuses the same pools and fence.
class CommandList {
public:
    virtual ~CommandList() = default;

    /// Drops what was recorded before.
    virtual void begin() = 0;
    virtual void dispatch(const Pipeline& pipeline, std::span<const BufferRange> bindings,
                          std::span<const uint32_t> push_constants, std::array<uint32_t, 3> workgroups) = 0;
    virtual void copy(const BufferRange& from, const BufferRange& to) = 0;
    virtual void fill(const BufferRange& range, uint32_t word) = 0;
    /// Orders every command before it ahead of every command after it.
    virtual void barrier() = 0;
    /// A barrier that also starts a new submission, so that no single one runs long enough to trip a watchdog.
    virtual void cut() = 0;
    /// Notes the time at which everything before it has finished.
    virtual void timestamp() = 0;
    /// Once `wait` has returned, all writes are visible to the host and to every later submission.
    virtual void end() = 0;

    /// Lists that are in flight together may run on different queues, in any order.
    virtual void submit() = 0;
    /// Ends and submits this list, and then submits `next` so that it runs afterwards. Wait for both.
    virtual void submit_before(CommandList& next) {
        end();
        submit();
        wait();
        next.submit();
    }
    /// Blocks for a bounded time, and polls briefly when the run should be about to end.
    virtual void wait() = 0;
    /// The last run's timestamps, in microseconds since the first.
    virtual std::vector<double> timestamps() const = 0;
};

/// What a device has done so far. Tests use it to show that a warm run creates nothing.
struct DeviceCounters {
    int64_t pipelines_created = 0;
    int64_t buffers_created = 0;
    int64_t uploads = 0;
    int64_t submits = 0;
    int64_t bytes_in_use = 0;
    int64_t peak_bytes = 0;
};

/// An opened GPU. All of its functions are thread-safe.
class Device {
public:
    virtual ~Device() = default;

    virtual const DeviceInfo& info() const = 0;
    virtual const std::string& name() const = 0;
    virtual const Capabilities& capabilities() const = 0;
    virtual DeviceCounters counters() const = 0;
    /// True once a call has failed with `Error::Kind::DeviceLost`. `open_device` then opens the GPU anew.
    virtual bool is_lost() const = 0;
    /// How many bytes of its own memory this process can expect to get.
    virtual uint64_t memory_budget() const = 0;

    virtual std::shared_ptr<Buffer> create_buffer(size_t bytes, Memory memory) = 0;
    virtual std::unique_ptr<CommandList> create_command_list() = 0;
    virtual bool owns(const Buffer& buffer) const = 0;

    /// For what is needed again and again for a short time: these come back to the device, which lends them anew. The
    /// buffer's size is a multiple of 4096, and may be larger still than was asked for.
    virtual std::shared_ptr<Buffer> borrow_buffer(size_t bytes, Memory memory) = 0;
    virtual std::shared_ptr<CommandList> borrow_command_list() = 0;
    /// Frees the buffers that have come back, as running out of memory also does.
    virtual void free_spare_buffers() = 0;

    struct Upload {
        BufferRange target;
        /// Writes all `target.size` bytes. Several may run at once, on other threads.
        std::function<void(std::byte*)> write;
    };
    /// Fills device memory through bounded staging, and returns when shaders can read it.
    virtual void upload(std::span<const Upload> uploads) = 0;

    /// The pipeline of each variant, valid as long as the device. New ones are compiled in parallel.
    virtual std::vector<const Pipeline*> pipelines(std::span<const ShaderVariant> variants) = 0;

    /// Short texts that outlast the process where there is a cache folder. A note is only seen on the same GPU, driver
    /// and mask, and with the same embedded shaders.
    virtual std::optional<std::string> load_note(std::string_view key) = 0;
    virtual void store_note(std::string_view key, std::string_view text) = 0;
    /// Holds its SPIR-V, the driver's pipelines and the notes.
    virtual Cache& cache() = 0;
};

}  // namespace tessera
