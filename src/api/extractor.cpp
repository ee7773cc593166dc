#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"

namespace ncnn {
namespace {

using tessera::guarded;

int find_blob(Extractor::State& state, const char* name) {
    tessera::require(name, "the blob's name is null");
    return state.session().model().blob(name);
}

void feed(Extractor::State& state, int blob, const Mat& value) {
    try {
        state.session().feed(blob, tessera::tensor_of(value, state.opt.use_bf16_storage));
    } catch (...) {
        // An app that ignores this failure must not get the last input's result.
        if (state.open_session) state.open_session->feed(blob, {});
        throw;
    }
}

Mat fetch(Extractor::State& state, int blob) {
    Allocator* allocator = state.opt.blob_allocator;
    return tessera::mat_of(state.session().extract(blob, tessera::mat_allocator(allocator)), allocator);
}

}  // namespace

Extractor::Extractor(const Net& net) : state_(new (std::nothrow) State{net.opt}) {
    try {
        if (state_) state_->open_session.emplace(net.state().engine());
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
