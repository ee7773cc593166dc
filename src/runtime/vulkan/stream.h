#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "core/tensor.h"
#include "gpu/device.h"

namespace tessera {

/// Where the values of a `Tensor` lie on a device, in one of ncnn's layouts: `pack` indices of axis 1 lie together, and
/// the later axes are dense. Steps count numbers.
struct DeviceTensor {
    std::shared_ptr<Buffer> buffer;
    size_t offset = 0;  ///< in bytes
    bool halves = false;
    int pack = 1;
    int64_t channel_step = 0;  ///< from one pack to the next
    int64_t batch_step = 0;

    friend bool operator==(const DeviceTensor&, const DeviceTensor&) = default;
};

Tensor resident_tensor(const Dims& shape, DeviceTensor place);

/// Commands from an app and from programs, which run in the order given. It keeps their memory alive until then.
class Stream {
public:
    explicit Stream(std::shared_ptr<Device> device) : device_(std::move(device)) {}

    const std::shared_ptr<Device>& device() const { return device_; }

    /// The list, ready for a command that waits for all earlier ones.
    CommandList& next();
    /// Throws unless the range lies within a buffer of this device.
    BufferRange use(std::shared_ptr<Buffer> buffer, size_t offset, size_t bytes);
    /// Memory that lasts until `finish`.
    BufferRange scratch(size_t bytes, Memory memory = Memory::Device);

    /// Calls `write` at once, and copies what it wrote.
    void upload(const BufferRange& to, const std::function<void(std::byte*)>& write);
    /// Has `finish` call `read` with what `from` holds at this point.
    void download(const BufferRange& from, std::function<void(const std::byte*)> read);

    /// A dense row-major fp32 tensor with no values yet.
    Tensor allocate(const Dims& shape, Memory memory = Memory::Device);
    /// Uses the memory of a resident tensor, rounded up to whole vectors.
    BufferRange use(const Tensor& resident);
    /// Copies any tensor into a resident one of its shape. A value that does not fit fp16 makes `finish` throw.
    void convert(const Tensor& from, const Tensor& to);
    /// A copy, laid out as by `allocate`.
    Tensor to_dense(const Tensor& tensor, Memory memory = Memory::Device);
    /// The same for shaders to read. Where it can, the host writes it without a command.
    Tensor to_input(const Tensor& tensor);
    /// The same values in host memory. This finishes the stream.
    Tensor to_host(const Tensor& tensor) { return to_host({&tensor, 1})[0]; }
    std::vector<Tensor> to_host(std::span<const Tensor> tensors);

    /// Runs what has been recorded, and then any list that is given, and waits. More can be recorded afterwards. Since
    /// that may depend on commands that did not run, a failure is thrown again by every later `next` and `finish`.
    void finish(CommandList* then = nullptr);

private:
    bool try_upload(const Tensor& from, const Tensor& to);
    void run(CommandList* then);

    std::shared_ptr<Device> device_;
    std::shared_ptr<CommandList> commands_;  ///< null while nothing is recorded
    std::vector<std::shared_ptr<Buffer>> buffers_;
    std::vector<std::function<void()>> afterwards_;
    std::exception_ptr failure_;
};

}  // namespace tessera
