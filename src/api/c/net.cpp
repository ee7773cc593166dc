#include <list>

#include "api/c/handles.h"

using namespace tessera::c_api;

struct __ncnn_net_t : ncnn::Net {
    std::list<LayerFactory> factories;
};

namespace {

template <class Type>
void register_layer(ncnn_net_t net, Type type, const LayerFactory& factory) {
    tessera::guarded([&] {
        net->register_custom_layer(type, factory.creator ? LayerFactory::create : nullptr, LayerFactory::destroy,
                                   &net->factories.emplace_back(factory));
    });
}

template <class Blob>
int extract(ncnn_extractor_t extractor, Blob blob, ncnn_mat_t* result) {
    *result = ncnn_mat_create();
    return *result ? object(extractor).extract(blob, object(*result)) : ncnn::ERROR_NO_MEMORY;
}

}  // namespace

const char* ncnn_version() { return NCNN_VERSION_STRING; }
int ncnn_version_number() { return NCNN_VERSION_NUMBER; }
const char* ncnn_get_last_error() { return ncnn::get_last_error(); }
void ncnn_set_log_callback(void (*callback)(const char*, void*), void* user_data) {
    ncnn::set_log_callback(callback, user_data);
}

ncnn_net_t ncnn_net_create() { return make<__ncnn_net_t>(); }
void ncnn_net_destroy(ncnn_net_t net) { delete net; }
void ncnn_net_clear(ncnn_net_t net) { net->clear(); }
ncnn_option_t ncnn_net_get_option(ncnn_net_t net) { return handle<ncnn_option_t>(&net->opt); }
void ncnn_net_set_option(ncnn_net_t net, ncnn_option_t options) {
    // C has no other way to choose a GPU than the call below, so options never undo that.
    const int gpu = net->opt.vulkan_device_index;
    net->opt = options_or_default(options);
    net->set_vulkan_device(gpu);
}
void ncnn_net_set_vulkan_device(ncnn_net_t net, int index) { net->set_vulkan_device(index); }

void ncnn_net_register_custom_layer_by_type(ncnn_net_t net, const char* name, ncnn_layer_creator_t create,
                                            ncnn_layer_destroyer_t destroy, void* userdata) {
    register_layer(net, name, {create, destroy, userdata});
}

void ncnn_net_register_custom_layer_by_typeindex(ncnn_net_t net, int index, ncnn_layer_creator_t create,
                                                 ncnn_layer_destroyer_t destroy, void* userdata) {
    register_layer(net, index, {create, destroy, userdata});
}

int ncnn_net_load_param(ncnn_net_t net, const char* file) { return net->load_param(file); }
int ncnn_net_load_param_memory(ncnn_net_t net, const char* text) { return net->load_param_mem(text); }
int ncnn_net_load_param_datareader(ncnn_net_t net, ncnn_datareader_t reader) { return net->load_param(object(reader)); }
int ncnn_net_load_param_bin(ncnn_net_t net, const char* file) { return net->load_param_bin(file); }
size_t ncnn_net_load_param_bin_memory(ncnn_net_t net, const unsigned char* bytes) { return net->load_param(bytes); }
int ncnn_net_load_param_bin_datareader(ncnn_net_t net, ncnn_datareader_t reader) {
    return net->load_param_bin(object(reader));
}
int ncnn_net_load_model(ncnn_net_t net, const char* file) { return net->load_model(file); }
size_t ncnn_net_load_model_memory(ncnn_net_t net, const unsigned char* bytes) { return net->load_model(bytes); }
int ncnn_net_load_model_datareader(ncnn_net_t net, ncnn_datareader_t reader) { return net->load_model(object(reader)); }
#ifdef _WIN32
int ncnn_net_load_param_w(ncnn_net_t net, const wchar_t* file) { return net->load_param(file); }
int ncnn_net_load_param_bin_w(ncnn_net_t net, const wchar_t* file) { return net->load_param_bin(file); }
int ncnn_net_load_model_w(ncnn_net_t net, const wchar_t* file) { return net->load_model(file); }
#endif

int ncnn_net_get_input_count(ncnn_net_t net) { return static_cast<int>(net->input_indexes().size()); }
const char* ncnn_net_get_input_name(ncnn_net_t net, int position) {
    return item_or(net->input_names(), position, nullptr);
}
int ncnn_net_get_input_index(ncnn_net_t net, int position) { return item_or(net->input_indexes(), position, -1); }
int ncnn_net_get_output_count(ncnn_net_t net) { return static_cast<int>(net->output_indexes().size()); }
const char* ncnn_net_get_output_name(ncnn_net_t net, int position) {
    return item_or(net->output_names(), position, nullptr);
}
int ncnn_net_get_output_index(ncnn_net_t net, int position) { return item_or(net->output_indexes(), position, -1); }

ncnn_extractor_t ncnn_extractor_create(ncnn_net_t net) {
    return handle<ncnn_extractor_t>(new (std::nothrow) ncnn::Extractor(net->create_extractor()));
}

void ncnn_extractor_destroy(ncnn_extractor_t extractor) { delete reinterpret_cast<ncnn::Extractor*>(extractor); }

void ncnn_extractor_set_option(ncnn_extractor_t extractor, ncnn_option_t options) {
    object(extractor).set_blob_allocator(options_or_default(options).blob_allocator);
    object(extractor).set_workspace_allocator(options_or_default(options).workspace_allocator);
}

int ncnn_extractor_input(ncnn_extractor_t extractor, const char* blob, ncnn_mat_t value) {
    return object(extractor).input(blob, mat_or_empty(value));
}
int ncnn_extractor_input_index(ncnn_extractor_t extractor, int blob, ncnn_mat_t value) {
    return object(extractor).input(blob, mat_or_empty(value));
}
int ncnn_extractor_extract(ncnn_extractor_t extractor, const char* blob, ncnn_mat_t* result) {
    return extract(extractor, blob, result);
}
int ncnn_extractor_extract_index(ncnn_extractor_t extractor, int blob, ncnn_mat_t* result) {
    return extract(extractor, blob, result);
}

ncnn_option_t ncnn_option_create() { return handle<ncnn_option_t>(make<ncnn::Option>()); }
void ncnn_option_destroy(ncnn_option_t options) { delete reinterpret_cast<ncnn::Option*>(options); }
void ncnn_option_set_blob_allocator(ncnn_option_t options, ncnn_allocator_t from) {
    object(options).blob_allocator = allocator_of(from);
}
void ncnn_option_set_workspace_allocator(ncnn_option_t options, ncnn_allocator_t from) {
    object(options).workspace_allocator = allocator_of(from);
}

#define DEFINE(field)                                                                    \
    int ncnn_option_get_##field(ncnn_option_t options) { return object(options).field; } \
    void ncnn_option_set_##field(ncnn_option_t options, int value) { object(options).field = value; }
TESSERA_OPTION_FIELDS(DEFINE)
