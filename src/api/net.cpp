#include "api/net.h"

#include "api/internal/guard.h"
#include "api/internal/net_state.h"
#include "api/internal/reader_source.h"
#include "api/layer_type.h"
#include "format/bin_reader.h"

namespace ncnn {
namespace {

using tessera::FileSource;
using tessera::guarded;
using tessera::MemorySource;
using tessera::ReaderSource;
using tessera::require;

using GraphReader = tessera::ParamFile (*)(tessera::ByteSource&);

void load_graph(Net& net, GraphReader read, tessera::ByteSource& source) {
    net.state().load_graph(std::make_shared<tessera::ParamFile>(read(source)));
}

template <class SourceType, class From>
int load_graph_from(Net& net, GraphReader read, const From& from) {
    net.clear();
    return guarded([&] {
        SourceType source(from);
        load_graph(net, read, source);
    });
}

void load_weights(Net& net, tessera::ByteSource& source) {
    tessera::BinReader weights(source);
    net.state().load_weights(weights);
}

template <class SourceType, class From>
int load_weights_from(Net& net, const From& from) {
    // Whatever fails, the weights that were loaded before must not pass for these.
    net.state().graph.engines = nullptr;
    return guarded([&] {
        SourceType source(from);
        load_weights(net, source);
    });
}

Layer* create_registered(const tessera::Registry& registry, int typeindex) {
    const auto found = registry.find(typeindex);
    if (found == registry.end()) return nullptr;
    Layer* layer = found->second.creator(found->second.userdata);
    require(layer, "the registered creator returned null");
    layer->typeindex = typeindex;
    return layer;
}

}  // namespace

Net::Net() : state_(std::make_unique<State>(*this)) {}
Net::~Net() = default;

void Net::set_vulkan_device(int device_index) { opt.vulkan_device_index = device_index; }
void Net::set_vulkan_device(const VulkanDevice* device) {
    set_vulkan_device(device ? device->info.device_index() : -1);
}

const VulkanDevice* Net::vulkan_device() const {
    if (opt.vulkan_device_index >= 0) return get_gpu_device(opt.vulkan_device_index);
    return opt.use_vulkan_compute ? get_gpu_device() : nullptr;
}

int Net::register_custom_layer(int index, layer_creator_func creator, layer_destroyer_func destroyer, void* userdata) {
    return guarded([&] {
        require(creator, "the layer's creator is null");
        require(index >= LayerType::CustomBit || (index >= 0 && index < std::ssize(tessera::layer_types())),
                "expected a LayerType, or CustomBit plus a number, found ", index);
        tessera::Registration& entry = state_->registry[index];
        entry = {entry.name, creator, destroyer, userdata};
    });
}

int Net::register_custom_layer(const char* type, layer_creator_func creator, layer_destroyer_func destroyer,
                               void* userdata) {
    return guarded([&] {
        require(type && creator, "the layer's type or creator is null");
        tessera::Registry& registry = state_->registry;
        int index = layer_to_index(type);
        if (const int known = custom_layer_to_index(type); known >= 0) index = LayerType::CustomBit + known;
        if (index < 0) index = std::max<int>(LayerType::CustomBit, registry.empty() ? 0 : registry.rbegin()->first + 1);
        registry.insert_or_assign(index, tessera::Registration{type, creator, destroyer, userdata});
    });
}

int Net::custom_layer_to_index(const char* type) {
    for (const auto& [index, entry] : state_->registry) {
        if (type && index >= LayerType::CustomBit && entry.name == type) return index - LayerType::CustomBit;
    }
    return -1;
}

Layer* Net::create_custom_layer(const char* type) { return create_custom_layer(custom_layer_to_index(type)); }

Layer* Net::create_custom_layer(int index) {
    return index < 0 ? nullptr : create_registered(state_->registry, LayerType::CustomBit + index);
}

Layer* Net::create_overwrite_builtin_layer(const char* type) {
    return create_overwrite_builtin_layer(layer_to_index(type));
}

Layer* Net::create_overwrite_builtin_layer(int typeindex) { return create_registered(state_->registry, typeindex); }

int Net::load_param(const char* path) { return load_graph_from<FileSource>(*this, tessera::read_param_text, path); }
int Net::load_param(FILE* file) { return load_graph_from<FileSource>(*this, tessera::read_param_text, file); }

int Net::load_param(const DataReader& reader) {
    return load_graph_from<ReaderSource>(*this, tessera::read_param_text, reader);
}

int Net::load_param_mem(const char* text) {
    return load_graph_from<MemorySource>(*this, tessera::read_param_text, std::string_view(text ? text : ""));
}

int Net::load_param_bin(const char* path) {
    return load_graph_from<FileSource>(*this, tessera::read_param_binary, path);
}

int Net::load_param_bin(FILE* file) { return load_graph_from<FileSource>(*this, tessera::read_param_binary, file); }

int Net::load_param_bin(const DataReader& reader) {
    return load_graph_from<ReaderSource>(*this, tessera::read_param_binary, reader);
}

size_t Net::load_param(const unsigned char* bytes) {
    clear();
    size_t size = 0;
    guarded([&] {
        MemorySource source(bytes);
        load_graph(*this, tessera::read_param_binary, source);
        size = source.position();
    });
    return size;
}

int Net::load_model(const char* path) { return load_weights_from<FileSource>(*this, path); }
int Net::load_model(FILE* file) { return load_weights_from<FileSource>(*this, file); }
int Net::load_model(const DataReader& reader) { return load_weights_from<ReaderSource>(*this, reader); }

int Net::load_model(const unsigned char* bytes, size_t size) {
    return load_weights_from<MemorySource>(*this,
                                           std::string_view(reinterpret_cast<const char*>(bytes), bytes ? size : 0));
}

size_t Net::load_model(const unsigned char* bytes) {
    state_->graph.engines = nullptr;
    size_t size = 0;
    guarded([&] {
        MemorySource source(bytes);
        load_weights(*this, source);
        size = source.position();
    });
    return size;
}

#ifdef _WIN32
int Net::load_param(const wchar_t* path) { return load_graph_from<FileSource>(*this, tessera::read_param_text, path); }

int Net::load_param_bin(const wchar_t* path) {
    return load_graph_from<FileSource>(*this, tessera::read_param_binary, path);
}

int Net::load_model(const wchar_t* path) { return load_weights_from<FileSource>(*this, path); }
#endif

void Net::clear() { state_->graph = {}; }

Extractor Net::create_extractor() const { return Extractor(*this); }

const std::vector<int>& Net::input_indexes() const { return state_->graph.inputs; }
const std::vector<int>& Net::output_indexes() const { return state_->graph.outputs; }
const std::vector<const char*>& Net::input_names() const { return state_->graph.input_names; }
const std::vector<const char*>& Net::output_names() const { return state_->graph.output_names; }
const std::vector<Blob>& Net::blobs() const { return state_->graph.blobs; }
std::vector<Blob>& Net::mutable_blobs() { return state_->graph.blobs; }
const std::vector<Layer*>& Net::layers() const { return state_->layers(); }
std::vector<Layer*>& Net::mutable_layers() { return state_->layers(); }

int Net::find_blob_index_by_name(const char* name) const {
    return name && state_->graph.model ? state_->graph.model->find_blob(name) : -1;
}

int Net::find_layer_index_by_name(const char* name) const {
    const auto found = std::ranges::find(layers(), std::string_view(name ? name : ""), &Layer::name);
    return found == layers().end() ? -1 : static_cast<int>(found - layers().begin());
}

}  // namespace ncnn
