#include "api/paramdict.h"

#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/paramdict_state.h"

namespace ncnn {
namespace {

using Entry = tessera::Params::Entry;
using Number = tessera::Params::Number;

/// Float if any number is.
Number::Type common_type(const Entry& entry) { return std::ranges::max(entry.numbers, {}, &Number::type).type; }

template <class Action>
void attempt(ParamDict::State& state, const Action& action) {
    try {
        action(state.params);
    } catch (...) {
        state.error = std::current_exception();
        tessera::report_current_exception();
    }
}

template <class T>
Mat mat_with(const std::vector<T>& values) {
    Mat mat = tessera::allocate_mat(tessera::blob_layout({1, std::ssize(values)}));
    std::ranges::copy(values, static_cast<T*>(mat.data));
    return mat;
}

}  // namespace

ParamDict::ParamDict() : state_(std::make_unique<State>()) {}
ParamDict::ParamDict(const ParamDict& other) : state_(std::make_unique<State>(*other.state_)) {}
ParamDict::~ParamDict() = default;

ParamDict& ParamDict::operator=(const ParamDict& other) {
    if (this != &other) *state_ = *other.state_;
    return *this;
}

int ParamDict::type(int id) const {
    constexpr int kFirstScalar = 1, kFirstArray = 4, kString = 7;
    const Entry* entry = state_->params.find(id);
    if (!entry) return 0;
    if (entry->form == Entry::Form::String) return kString;
    return (entry->form == Entry::Form::Scalar ? kFirstScalar : kFirstArray) + static_cast<int>(common_type(*entry));
}

int ParamDict::get(int id, int fallback) const {
    attempt(*state_, [&](const tessera::Params& params) { fallback = params.get_int(id, fallback); });
    return fallback;
}

float ParamDict::get(int id, float fallback) const {
    attempt(*state_, [&](const tessera::Params& params) { fallback = params.get_float(id, fallback); });
    return fallback;
}

Mat ParamDict::get(int id, const Mat& fallback) const {
    Mat result = fallback;
    attempt(*state_, [&](const tessera::Params& params) {
        const Entry* entry = params.find(id);
        if (!entry) return;
        const bool has_floats = !entry->numbers.empty() && common_type(*entry) == Number::Type::Float;
        result = has_floats ? mat_with(params.get_floats(id)) : mat_with(params.get_ints(id));
    });
    return result;
}

std::string ParamDict::get(int id, const std::string& fallback) const {
    std::string result = fallback;
    attempt(*state_, [&](const tessera::Params& params) {
        if (params.has(id)) result = params.get_string(id);
    });
    return result;
}

void ParamDict::set(int id, int value) {
    attempt(*state_, [&](tessera::Params& params) { params.set(id, value); });
}

void ParamDict::set(int id, float value) {
    attempt(*state_, [&](tessera::Params& params) { params.set(id, value); });
}

void ParamDict::set(int id, const std::string& value) {
    attempt(*state_, [&](tessera::Params& params) { params.set(id, value); });
}

void ParamDict::set(int id, const Mat& values) {
    attempt(*state_, [&](tessera::Params& params) {
        Entry entry{id, Entry::Form::Array};
        if (!values.empty()) {
            const tessera::Tensor numbers = tessera::tensor_of(values).dense();
            entry.numbers.resize(numbers.size());
            const float* next = numbers.data.get();
            for (Number& number : entry.numbers) memcpy(&number.bits, next++, sizeof number.bits);
        }
        params.set(std::move(entry));
    });
}

}  // namespace ncnn
