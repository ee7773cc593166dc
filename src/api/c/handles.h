#pragma once

// Between the C API's handles and the C++ objects behind them.

#include "api/c_api.h"
#include "api/datareader.h"
#include "api/internal/guard.h"
#include "api/net.h"

namespace tessera::c_api {

/// Null if there is no memory.
template <class T, class... Arguments>
T* make(Arguments&&... arguments) {
    T* made = nullptr;
    guarded([&] { made = new T(std::forward<Arguments>(arguments)...); });
    return made;
}

// Handles without fields are the objects' addresses.
inline ncnn::Mat& object(ncnn_mat_t mat) { return *reinterpret_cast<ncnn::Mat*>(mat); }
inline ncnn::Option& object(ncnn_option_t options) { return *reinterpret_cast<ncnn::Option*>(options); }
inline ncnn::ParamDict& object(ncnn_paramdict_t params) { return *reinterpret_cast<ncnn::ParamDict*>(params); }
inline ncnn::Extractor& object(ncnn_extractor_t extractor) { return *reinterpret_cast<ncnn::Extractor*>(extractor); }
inline ncnn::Blob& object(ncnn_blob_t blob) { return *reinterpret_cast<ncnn::Blob*>(blob); }
inline ncnn::Layer& object(ncnn_layer_t layer) { return *static_cast<ncnn::Layer*>(layer->pthis); }
inline ncnn::DataReader& object(ncnn_datareader_t reader) { return *static_cast<ncnn::DataReader*>(reader->pthis); }

template <class Handle, class T>
Handle handle(const T* object) {
    return reinterpret_cast<Handle>(const_cast<T*>(object));
}

inline ncnn_mat_t new_mat(const ncnn::Mat& mat) { return handle<ncnn_mat_t>(make<ncnn::Mat>(mat)); }
inline ncnn::Mat mat_or_empty(ncnn_mat_t mat) { return mat ? object(mat) : ncnn::Mat(); }

/// Destroys the handle.
inline ncnn::Mat take(ncnn_mat_t mat) {
    const ncnn::Mat taken = mat_or_empty(mat);
    ncnn_mat_destroy(mat);
    return taken;
}

inline ncnn::Option options_or_default(ncnn_option_t options) { return options ? object(options) : ncnn::Option(); }

inline ncnn::Allocator* allocator_of(ncnn_allocator_t from) {
    return from ? static_cast<ncnn::Allocator*>(from->pthis) : nullptr;
}

template <class T>
T item_or(const std::vector<T>& items, int position, const std::type_identity_t<T>& fallback) {
    return position >= 0 && position < std::ssize(items) ? items[position] : fallback;
}

/// What a Net is told of a layer type that is written in C.
struct LayerFactory {
    ncnn_layer_creator_t creator;
    ncnn_layer_destroyer_t destroyer;
    void* userdata;

    /// `factory` is a LayerFactory, which its layers may outlive.
    static ncnn::Layer* create(void* factory);
    static void destroy(ncnn::Layer* layer, void* factory);
};

/// A C ModelBin that reads from `weights`.
__ncnn_modelbin_t modelbin_for(const ncnn::ModelBin& weights);

}  // namespace tessera::c_api
