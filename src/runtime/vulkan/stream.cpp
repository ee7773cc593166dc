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

bool is_dense(const Tensor& tensor, bool halves) {
    const DeviceTensor* place = tensor.resident.get();
    return place && place->halves == halves && place->pack == 1 &&
           bytes_spanned(tensor.shape, *place) == tensor.size() * (halves ? 2 : 4);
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

Tensor Stream::allocate(const Dims& shape, bool halves) {
    DeviceTensor place{.halves = halves, .channel_step = pixels_of(shape), .batch_step = volume(shape) / shape[0]};
    place.buffer = device_->borrow_buffer(bytes_spanned(shape, place), Memory::Device);
    return resident_tensor(shape, std::move(place));
}

void Stream::convert(const Tensor& from, const Tensor& to, std::function<void()> on_overflow) {
    const Dims& shape = to.shape;
    if (!from.resident) {
        const Tensor dense = is_dense(to, false) ? to : allocate(shape);
        BufferRange target = use(dense);
        target.size = from.size() * sizeof(float);
        upload(target, [&](std::byte* staging) {
            store_as(NumberType::F32, from, staging, dense_strides(shape), copy_threads(from.size()));
        });
        if (dense.resident != to.resident) convert(dense, to, std::move(on_overflow));
        return;
    }

    const BufferRange flag = scratch(sizeof(uint32_t), Memory::Download);
    std::memset(flag.buffer->mapped(), 0, flag.size);
    afterwards_.emplace_back([flag, on_overflow = std::move(on_overflow)] {
        if (*reinterpret_cast<const uint32_t*>(flag.buffer->mapped()) == 0) return;
        require(on_overflow != nullptr,
                "a value is too large for a VkMat of fp16 numbers; turn off use_fp16_storage and use_fp16_packed");
        on_overflow();
    });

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

Tensor Stream::to_dense(const Tensor& tensor, bool halves, std::function<void()> on_overflow) {
    if (is_dense(tensor, halves)) return tensor;
    Tensor dense = allocate(tensor.shape, halves);
    convert(tensor, dense, std::move(on_overflow));
    return dense;
}

std::vector<Tensor> Stream::to_host(std::span<const Tensor> tensors) {
    std::vector<Tensor> results(tensors.begin(), tensors.end());
    for (Tensor& tensor : results) {
        if (!tensor.resident) continue;
        const BufferRange source = use(to_dense(tensor));
        tensor = Tensor::allocate(tensor.shape);
        download(source, [tensor](const std::byte* values) {
            std::memcpy(tensor.data.get(), values, tensor.size() * sizeof(float));
        });
    }
    finish();
    return results;
}

void Stream::finish() {
    if (failure_) std::rethrow_exception(failure_);
    try {
        if (commands_) {
            commands_->end();
            for (const std::shared_ptr<Buffer>& buffer : buffers_) buffer->flush();
            commands_->submit();
            commands_->wait();
            for (const std::shared_ptr<Buffer>& buffer : buffers_) buffer->invalidate();
        }
        for (const std::function<void()>& action : afterwards_) action();
    } catch (...) {
        give_up();
        throw;
    }
    commands_ = nullptr;
    afterwards_.clear();
    buffers_.clear();
}

}  // namespace tessera
