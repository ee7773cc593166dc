#include "api/command.h"

#include "api/internal/command_state.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/pipeline_state.h"
#include "api/internal/vkmat_tensor.h"

namespace ncnn {
namespace {

using tessera::require;
using tessera::Stream;
using tessera::Tensor;

MatLayout fresh_layout(const MatLayout& m) {
    return MatLayout::aligned(m.dims, m.w, m.h, m.d, m.c, m.elemsize, m.elempack, m.n);
}

tessera::BufferRange use(Stream& stream, const VkMat& mat) {
    require(!mat.empty(), "the VkMat to copy is empty");
    const size_t elements = (mat.n - 1) * mat.nstep + mat.total();
    return stream.use(mat.data, mat.offset, alignSize(elements * mat.elemsize, 16));
}

/// Leaves out the gaps, which the caller's own memory may not have after its last channel.
void copy_channels(const MatLayout& from_layout, const void* from, const MatLayout& to_layout, void* to) {
    const auto start = [](const MatLayout& m, int b, int q) { return (b * m.nstep + q * m.cstep) * m.elemsize; };
    for (int b = 0; b < from_layout.n; b++) {
        for (int q = 0; q < from_layout.c; q++) {
            memcpy(static_cast<char*>(to) + start(to_layout, b, q),
                   static_cast<const char*>(from) + start(from_layout, b, q),
                   from_layout.plane_size() * from_layout.elemsize);
        }
    }
}

void copy(Stream& stream, const Mat& from, VkMat& to, const Option& opt) {
    reserve(*stream.device(), to, from.empty() ? MatLayout() : fresh_layout(from), opt.blob_vkallocator);
    stream.upload(use(stream, to), [&](std::byte* staging) { copy_channels(from, from.data, to, staging); });
}

void copy(Stream& stream, const VkMat& from, Mat& to, const Option& opt) {
    const tessera::BufferRange source = use(stream, from);
    if (to.empty() || to.allocator != opt.blob_allocator || !to.same_shape(from))
        to = tessera::allocate_mat(fresh_layout(from), opt.blob_allocator);
    stream.download(source, [layout = from.layout(), to](const std::byte* staging) {
        copy_channels(layout, staging, to, to.data);
    });
}

}  // namespace

VkCompute::VkCompute(const VulkanDevice* vkdev) : state_(new State{vkdev}) {}
VkCompute::~VkCompute() = default;

void VkCompute::record_upload(const Mat& from, VkMat& to, const Option& opt) {
    if (from.empty() || from.elembits() == 8) return record_clone(from, to, opt);
    state_->record([&](Stream& stream) {
        const Tensor values = tessera::tensor_of(from, opt.use_bf16_storage);
        reserve(*stream.device(), to, blob_layout(values.shape, tessera::stores_halves(opt), true),
                opt.blob_vkallocator);
        stream.convert(values, tessera::tensor_of(to));
    });
}

void VkCompute::record_download(const VkMat& from, Mat& to, const Option& opt) {
    if (from.empty() || from.elembits() == 8) return record_clone(from, to, opt);
    state_->record([&](Stream& stream) {
        const Tensor values = tessera::tensor_of(from);
        const MatLayout layout = blob_layout(values.shape, false, opt.use_packing_layout);
        const VkMat wide = from.same_shape(layout) ? from : allocate_vkmat(*stream.device(), layout, nullptr);
        if (wide.data != from.data) stream.convert(values, tessera::tensor_of(wide));
        copy(stream, wide, to, opt);
    });
}

void VkCompute::record_clone(const Mat& from, VkMat& to, const Option& opt) {
    state_->record([&](Stream& stream) { copy(stream, from, to, opt); });
}

void VkCompute::record_clone(const VkMat& from, Mat& to, const Option& opt) {
    state_->record([&](Stream& stream) { copy(stream, from, to, opt); });
}

void VkCompute::record_clone(const VkMat& from, VkMat& to, const Option& opt) {
    state_->record([&](Stream& stream) {
        const tessera::BufferRange source = use(stream, from);
        reserve(*stream.device(), to, from.layout(), opt.blob_vkallocator);
        const tessera::BufferRange target = use(stream, to);
        if (source.buffer != target.buffer || source.offset != target.offset) stream.next().copy(source, target);
    });
}

void VkCompute::record_pipeline(const Pipeline* pipeline, const std::vector<VkMat>& bindings,
                                const std::vector<vk_constant_type>& constants, const MatLayout& dispatcher) {
    state_->record([&](Stream& stream) {
        require(pipeline && pipeline->state_, "the Pipeline was not created");
        // A compiler may have removed the last bindings, if the shader does not use them.
        const size_t count = std::min<size_t>(bindings.size(), pipeline->state_->variant.bindings);
        std::vector<tessera::BufferRange> ranges;
        for (const VkMat& mat : std::span(bindings).first(count))
            ranges.push_back(mat.empty() ? stream.scratch(sizeof(float[4])) : use(stream, mat));
        std::vector<uint32_t> words(constants.size());
        std::ranges::transform(constants, words.begin(), &vk_constant_type::u32);

        const auto groups = [](int64_t extent, uint32_t size) {
            return static_cast<uint32_t>(std::clamp<int64_t>(tessera::ceil_div(extent, int64_t{size}), 0, UINT32_MAX));
        };
        stream.next().dispatch(pipeline->state_->on(stream.device()), ranges, words,
                               {groups(dispatcher.w, pipeline->local_size_x()),
                                groups(int64_t{dispatcher.h} * std::max(dispatcher.d, 1), pipeline->local_size_y()),
                                groups(dispatcher.c, pipeline->local_size_z())});
    });
}

int VkCompute::submit_and_wait() {
    const int status = state_->record([](Stream& stream) { stream.finish(); });
    reset();
    return status;
}

int VkCompute::reset() {
    state_->own.reset();
    // A run cannot go on after a failure, whatever the layer that met it does.
    if (!state_->lent) state_->failure = nullptr;
    return 0;
}

void VkTransfer::record_upload(const Mat& from, VkMat& to, const Option& opt, bool flatten) {
    const Mat source = flatten ? from.reshape(static_cast<int>(from.plane_size()) * from.c) : from;
    if (source.elembits() != 32 || !tessera::stores_halves(opt)) return commands_.record_clone(source, to, opt);
    commands_.state().record([&](Stream& stream) {
        MatLayout halves = source.layout();
        halves.elemsize /= 2;
        reserve(*stream.device(), to, fresh_layout(halves), opt.blob_vkallocator);
        stream.convert(tessera::tensor_of(source), tessera::tensor_of(to));
    });
}

}  // namespace ncnn
