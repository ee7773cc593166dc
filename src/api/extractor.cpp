#include "api/internal/command_state.h"
#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"
#include "api/internal/vkmat_tensor.h"

namespace ncnn {
namespace {

using tessera::guarded;

int find_blob(Extractor::State& state, const char* name) {
    tessera::require(name, "the blob's name is null");
    return state.session().model().blob(name);
}

tessera::Tensor tensor_to_feed(Extractor::State& state, int /*blob*/, const Mat& value) {
    return tessera::tensor_of(value, state.opt.use_bf16_storage);
}

tessera::Tensor tensor_to_feed(Extractor::State& state, int blob, const VkMat& value) {
    if (value.empty()) {
        tessera::Tensor old = state.session().fed(blob);
        return old.resident ? tessera::Tensor{} : old;
    }
    state.gpu = value.allocator ? value.allocator->vkdev : get_gpu_device();
    return tessera::tensor_of(value);
}

template <class AnyMat>
void feed(Extractor::State& state, int blob, const AnyMat& value) {
    try {
        state.session().feed(blob, tensor_to_feed(state, blob, value));
    } catch (...) {
        // An app that ignores this failure must not get the last input's result.
        if (state.open_session) state.open_session->feed(blob, {});
        throw;
    }
}

Mat fetch(Extractor::State& state, int blob) {
    Allocator* allocator = state.opt.blob_allocator;
    if (!state.gpu) return tessera::mat_of(state.session().extract(blob, tessera::mat_allocator(allocator)), allocator);
    tessera::Stream stream(tessera::device_of(state.gpu));
    const auto mapped = [&](const tessera::Dims& shape) { return stream.allocate(shape, tessera::Memory::Download); };
    return tessera::mat_of(stream.to_host(state.session().extract(blob, mapped, &stream)), allocator);
}

template <class FindBlob>
int fetch(const Extractor& extractor, const FindBlob& blob, VkMat& result, VkCompute& commands) {
    result.release();
    return commands.state().record([&](tessera::Stream& stream) {
        Extractor::State& state = extractor.state();
        state.gpu = commands.state().gpu;
        Option opt = state.opt;
        if (!opt.blob_vkallocator) opt.blob_vkallocator = state.gpu->acquire_blob_allocator();
        result = take_vkmat(stream, state.session().extract(blob(), vkmat_allocator(stream, opt), &stream), opt);
    });
}

}  // namespace

Extractor::Extractor(const Net& net) : state_(new (std::nothrow) State{net.opt}) {
    try {
        if (!state_) return;
        state_->open_session.emplace(net.state().engine());
        if (net.state().graph.has_vulkan_layers) state_->gpu = net.state().graph.gpu;
    } catch (...) {
        state_->failure = std::current_exception();
    }
}

Extractor::Extractor(const Extractor& other) { *this = other; }
Extractor::~Extractor() = default;

Extractor& Extractor::operator=(const Extractor& other) {
    if (this == &other) return *this;
    state_ = nullptr;
    guarded([&] { state_ = std::make_unique<State>(other.state()); });
    return *this;
}

Extractor::State& Extractor::state() const {
    if (!state_) throw std::bad_alloc();
    return *state_;
}

int Extractor::input(const char* blob_name, const Mat& value) {
    return guarded([&] { feed(state(), find_blob(state(), blob_name), value); });
}

int Extractor::input(int blob_index, const Mat& value) {
    return guarded([&] { feed(state(), blob_index, value); });
}

int Extractor::extract(const char* blob_name, Mat& result, int /*type*/) {
    result.release();
    return guarded([&] { result = fetch(state(), find_blob(state(), blob_name)); });
}

int Extractor::extract(int blob_index, Mat& result, int /*type*/) {
    result.release();
    return guarded([&] { result = fetch(state(), blob_index); });
}

int Extractor::input(const char* blob_name, const VkMat& value) {
    return guarded([&] { feed(state(), find_blob(state(), blob_name), value); });
}

int Extractor::input(int blob_index, const VkMat& value) {
    return guarded([&] { feed(state(), blob_index, value); });
}

int Extractor::extract(const char* blob_name, VkMat& result, VkCompute& commands) {
    return fetch(*this, [&] { return find_blob(state(), blob_name); }, result, commands);
}

int Extractor::extract(int blob_index, VkMat& result, VkCompute& commands) {
    return fetch(*this, [&] { return blob_index; }, result, commands);
}

void Extractor::clear() {
    if (state_ && state_->open_session) state_->open_session->clear();
}

void Extractor::set_light_mode(bool enable) {
    if (state_) state_->opt.lightmode = enable;
}

void Extractor::set_blob_allocator(Allocator* allocator) {
    if (state_) state_->opt.blob_allocator = allocator;
}

void Extractor::set_workspace_allocator(Allocator* allocator) {
    if (state_) state_->opt.workspace_allocator = allocator;
}

void Extractor::set_blob_vkallocator(VkAllocator* allocator) {
    if (state_) state_->opt.blob_vkallocator = allocator;
}

void Extractor::set_workspace_vkallocator(VkAllocator* allocator) {
    if (state_) state_->opt.workspace_vkallocator = allocator;
}

void Extractor::set_staging_vkallocator(VkAllocator* allocator) {
    if (state_) state_->opt.staging_vkallocator = allocator;
}

}  // namespace ncnn
