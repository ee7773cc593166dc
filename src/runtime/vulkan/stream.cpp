#include "runtime/vulkan/stream.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "kernel/dispatch.h"
#include "runtime/vulkan/host_copy.h"

namespace tessera {
namespace {

constexpr int kConvertThreads = 128;

int64_t pixels_of(const Dims& shape) { return volume(shape, 2, shape.size()); }

/// From the first number to the end of the last.
int64_t bytes_spanned(const Dims& shape, const DeviceTensor& place) {
    const int64_t numbers = (shape[0] - 1) * place.batch_step + (shape[1] / place.pack - 1) * place.channel_step +
                            pixels_of(shape) * place.pack;
    return numbers * (place.halves ? 2 : 4);
}

bool is_readable_on_host(const Tensor& tensor) {
    const DeviceTensor& place = *tensor.resident;
    return place.buffer->mapped() && !place.halves && place.pack == 1 &&
           bytes_spanned(tensor.shape, place) == tensor.size() * 4;
}

}  // namespace

Tensor resident_tensor(const Dims& shape, DeviceTensor place) {
    return {.shape = shape, .resident = std::make_shared<DeviceTensor>(std::move(place))};
}

CommandList& Stream::next() {
    if (failure_) std::rethrow_exception(failure_);
    if (!commands_) {
        std::shared_ptr<CommandList> list = device_->borrow_command_list();
        list->begin();
        commands_ = std::move(list);
    }
    commands_->barrier();
    return *commands_;
}

BufferRange Stream::use(std::shared_ptr<Buffer> buffer, size_t offset, size_t bytes) {
    require(device_->owns(*buffer), "a VkMat belongs to another GPU, or to one that has been lost or closed");
    require(offset <= buffer->size() && bytes <= buffer->size() - offset, "a VkMat's extents span ", bytes,
            " bytes from offset ", offset, ", but its memory has ", buffer->size());
    return {buffers_.emplace_back(std::move(buffer)).get(), offset, bytes};
}

BufferRange Stream::use(const Tensor& resident) {
    const DeviceTensor& place = *resident.resident;
    return use(place.buffer, place.offset, round_up(bytes_spanned(resident.shape, place), 32));
}

BufferRange Stream::scratch(size_t bytes, Memory memory) {
    return use(device_->borrow_buffer(bytes, memory), 0, bytes);
}

void Stream::upload(const BufferRange& to, const std::function<void(std::byte*)>& write) {
    const BufferRange staging = scratch(to.size, Memory::Upload);
    write(staging.buffer->mapped());
    next().copy(staging, to);
}

void Stream::download(const BufferRange& from, std::function<void(const std::byte*)> read) {
    const BufferRange staging = scratch(from.size, Memory::Download);
    next().copy(from, staging);
    afterwards_.emplace_back([staging, read = std::move(read)] { read(staging.buffer->mapped()); });
}

Tensor Stream::allocate(const Dims& shape, Memory memory) {
    DeviceTensor place{.channel_step = pixels_of(shape), .batch_step = volume(shape) / shape[0]};
    place.buffer = device_->borrow_buffer(bytes_spanned(shape, place), memory);
    return resident_tensor(shape, std::move(place));
}

/// The host converts what is not packed, so that only halves cross the bus.
bool Stream::try_upload(const Tensor& from, const Tensor& to) {
    const DeviceTensor& place = *to.resident;
    if (place.pack != 1) return false;
    Dims strides = dense_strides(from.shape);
    strides[0] = place.batch_step;
    strides[1] = place.channel_step;
    bool fits = false;
    upload(use(to), [&](std::byte* staging) {
        fits = store_as(place.halves ? NumberType::F16 : NumberType::F32, from, staging, strides,
                        copy_threads(from.size()));
    });
    return fits;
}

void Stream::convert(const Tensor& from, const Tensor& to) {
    if (!from.resident) {
        if (!try_upload(from, to)) convert(to_dense(from), to);
        return;
    }

    const BufferRange flag = scratch(sizeof(uint32_t), Memory::Download);
    std::memset(flag.buffer->mapped(), 0, flag.size);
    afterwards_.emplace_back([flag] {
        require(*reinterpret_cast<const uint32_t*>(flag.buffer->mapped()) == 0,
                "a value is too large for a VkMat of fp16 numbers; turn off use_fp16_storage and use_fp16_packed");
    });

    const Dims& shape = to.shape;
    const int64_t words = ceil_div(bytes_spanned(shape, *to.resident), 4);
    SmallVector<uint32_t, 12> arguments;
    const auto add = [&](auto... values) { (arguments.push_back(static_cast<uint32_t>(values)), ...); };
    for (const DeviceTensor* place : {from.resident.get(), to.resident.get()})
        add(place->halves, place->pack, place->channel_step, place->batch_step);
    add(shape[0], shape[1], pixels_of(shape), words);

    const ShaderVariant shader{"app/convert.comp", text("#define THREADS ", kConvertThreads, "\n"), 3};
    const int64_t workgroups = ceil_div(words, kConvertThreads);
    next().dispatch(*device_->pipelines({&shader, 1})[0], std::array{use(from), use(to), flag},
                    {arguments.begin(), arguments.end()},
                    {static_cast<uint32_t>(std::min(workgroups, Dispatch::kWorkgroupsPerRow)),
                     static_cast<uint32_t>(ceil_div(workgroups, Dispatch::kWorkgroupsPerRow)), 1});
}

Tensor Stream::to_dense(const Tensor& tensor, Memory memory) {
    Tensor dense = allocate(tensor.shape, memory);
    convert(tensor, dense);
    return dense;
}

Tensor Stream::to_input(const Tensor& tensor) {
    Tensor dense = tensor.resident ? Tensor{} : allocate(tensor.shape, Memory::Upload);
    if (dense.empty() || !dense.resident->buffer->is_device_local()) return to_dense(tensor);
    store_as(NumberType::F32, tensor, use(dense).buffer->mapped(), dense_strides(tensor.shape),
             copy_threads(tensor.size()));
    return dense;
}

std::vector<Tensor> Stream::to_host(std::span<const Tensor> tensors) {
    std::vector<Tensor> results(tensors.begin(), tensors.end());
    for (Tensor& tensor : results) {
        if (!tensor.resident) continue;
        if (!is_readable_on_host(tensor)) tensor = to_dense(tensor, Memory::Download);
        const BufferRange range = use(tensor);
        tensor = {{tensor.resident->buffer, reinterpret_cast<float*>(range.buffer->mapped() + range.offset)},
                  tensor.shape,
                  dense_strides(tensor.shape)};
    }
    finish();
    return results;
}

void Stream::run(CommandList* then) {
    for (const std::shared_ptr<Buffer>& buffer : buffers_) buffer->flush();
    if (!commands_) {
        then->submit();
    } else if (then) {
        commands_->submit_before(*then);
    } else {
        commands_->end();
        commands_->submit();
    }
    if (then) then->wait();
    if (commands_) commands_->wait();
    for (const std::shared_ptr<Buffer>& buffer : buffers_) buffer->invalidate();
}

void Stream::finish(CommandList* then) {
    if (failure_) std::rethrow_exception(failure_);
    try {
        if (commands_ || then) run(then);
        for (const std::function<void()>& action : afterwards_) action();
    } catch (...) {
        failure_ = std::current_exception();
        throw;
    }
    commands_ = nullptr;
    afterwards_.clear();
    buffers_.clear();
}

}  // namespace tessera
