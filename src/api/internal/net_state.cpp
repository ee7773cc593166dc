#include "api/internal/net_state.h"

#include "api/internal/builtin_layer.h"
#include "api/internal/custom_layer.h"
#include "api/layer_type.h"

namespace ncnn {
namespace {

using tessera::require;

constexpr int kShapeHintsId = 30;

/// A model without weights needs no `load_model`.
class NoWeights final : public tessera::WeightReader {
public:
    tessera::Tensor tagged(const tessera::Dims& shape, Role role) override { return raw(shape, role); }
    tessera::Tensor raw(const tessera::Dims& /*shape*/, Role /*role*/) override {
        tessera::fail("the layer has weights; call load_model first");
    }
};

/// Apps compile their own shaders from `Net::opt`, so it must not offer what the GPU lacks.
void fit_to_gpu(Option& opt, const VulkanDevice* gpu) {
    opt.use_vulkan_compute = gpu != nullptr;
    if (!gpu) return;
    opt.use_fp16_storage &= gpu->info.support_fp16_storage();
    // Apps disagree on whether packed halves alone make a VkMat fp16.
    opt.use_fp16_packed &= gpu->info.support_fp16_storage();
    opt.use_fp16_uniform &= gpu->info.support_fp16_uniform();
    opt.use_fp16_arithmetic &= gpu->info.support_fp16_arithmetic();
    opt.use_int8_storage &= gpu->info.support_int8_storage();
    opt.use_int8_uniform &= gpu->info.support_int8_uniform();
    opt.use_int8_arithmetic &= gpu->info.support_int8_arithmetic();
    opt.use_int16_storage &= gpu->info.support_int16_storage();
}

/// Each output has a record (dims, w, h, c) or (dims, w, h, d, c). Hints that make no sense are no hints.
Mat hinted_shape(std::span<const int> hints, size_t output, size_t output_count) {
    const size_t length = hints.size() / output_count;
    if (length != 4 && length != 5) return {};
    const std::span<const int> hint = hints.subspan(output * length, length);
    const int dims = hint[0];
    if (dims < 1 || dims > 4) return {};
    return {MatLayout::aligned(dims, hint[1], dims >= 2 ? hint[2] : 1, dims == 4 && length == 5 ? hint[3] : 1,
                               dims >= 3 ? hint.back() : 1, sizeof(float), 1),
            nullptr};
}

}  // namespace

void Net::State::describe_blobs() {
    const tessera::ParamFile& file = *graph.file;
    graph.blobs.reserve(file.blobs.size());
    for (const std::string& name : file.blobs) graph.blobs.push_back({name});
    for (int index = 0; index < std::ssize(file.layers); index++) {
        const tessera::LayerRecord& record = file.layers[index];
        for (const int blob : record.inputs) graph.blobs[blob].consumer = index;
        std::vector<int> hints;
        try {
            hints = record.params.get_ints(kShapeHintsId);
        } catch (const tessera::Error& error) {
            throw error.at(file.place(record));
        }
        for (size_t i = 0; i < record.outputs.size(); i++) {
            graph.blobs[record.outputs[i]].producer = index;
            graph.blobs[record.outputs[i]].shape = hinted_shape(hints, i, record.outputs.size());
        }
    }
}

void Net::State::describe_layer(int index, Layer& layer) const {
    const tessera::LayerRecord& record = graph.file->layers[index];
    layer.type = tessera::type_name(record);
    layer.name = record.name;
    layer.featmask = tessera::feature_mask(record);
    layer.vkdev = graph.gpu;
    layer.bottoms = record.inputs;
    layer.tops = record.outputs;
    for (const int blob : record.inputs) layer.bottom_shapes.push_back(graph.blobs[blob].shape);
    for (const int blob : record.outputs) layer.top_shapes.push_back(graph.blobs[blob].shape);
}

Layer* Net::State::create_app_layer(const tessera::LayerRecord& record) {
    const bool is_builtin = tessera::find_layer_type(record) >= 0;
    if (record.type_index < 0) {
        const char* type = record.type.c_str();
        return is_builtin ? net.create_overwrite_builtin_layer(type) : net.create_custom_layer(type);
    }
    if (is_builtin) return net.create_overwrite_builtin_layer(record.type_index);
    return record.type_index >= LayerType::CustomBit ? net.create_custom_layer(record.type_index - LayerType::CustomBit)
                                                     : nullptr;
}

std::shared_ptr<tessera::Layer> Net::State::wrap_app_layer(int index) const {
    const std::shared_ptr<Layer> layer(graph.layer_list, graph.layer_list->layers[index]);
    return std::make_shared<tessera::CustomLayer>(layer, net.opt);
}

std::shared_ptr<tessera::Layer> Net::State::create_layer(int index) {
    const tessera::LayerRecord& record = graph.file->layers[index];
    Layer*& layer = graph.layer_list->layers[index];
    layer = create_app_layer(record);
    if (layer) {
        describe_layer(index, *layer);
        tessera::load_custom_params(*layer, record.params);
        return wrap_app_layer(index);
    }
    if (const int type = tessera::find_layer_type(record); type >= 0) {
        layer = new tessera::BuiltinLayer(type, record.params);
        describe_layer(index, *layer);
        layer->one_blob_only = record.inputs.size() == 1 && record.outputs.size() == 1;
    }
    return nullptr;
}

void Net::State::load_graph(std::shared_ptr<const tessera::ParamFile> file) {
    graph = {.file = std::move(file)};
    try {
        graph.gpu = tessera::chosen_gpu(net.opt);
        fit_to_gpu(net.opt, graph.gpu);
        graph.layer_list = std::make_shared<tessera::LayerList>(registry);
        graph.layer_list->layers.resize(graph.file->layers.size());
        describe_blobs();
        graph.model = std::make_shared<tessera::Model>(graph.file, [&](int index) { return create_layer(index); });
        graph.inputs = graph.model->inputs();
        graph.outputs = graph.model->outputs();
        for (const int blob : graph.inputs) graph.input_names.push_back(graph.file->blobs[blob].c_str());
        for (const int blob : graph.outputs) graph.output_names.push_back(graph.file->blobs[blob].c_str());
    } catch (...) {
        graph = {};
        throw;
    }
}

void Net::State::load_weights(tessera::WeightReader& weights) {
    require(graph.model != nullptr, "no graph is loaded; call load_param first");
    // Extractors may still be using the layers that were loaded before.
    if (graph.has_tried_weights) load_graph(graph.file);
    graph.has_tried_weights = true;
    // Since `load_param`, the app may have changed or replaced layers.
    const std::vector<Layer*>& layers = graph.layer_list->layers;
    require(layers.size() == graph.file->layers.size() && std::ranges::count(layers, nullptr) == 0,
            "layers can be replaced, but not added or removed");
    const auto model = std::make_shared<tessera::Model>(graph.file, [&](int index) {
        tessera::BuiltinLayer* builtin = layers[index]->as_builtin();
        return builtin ? builtin->join_model(graph.file->layers[index]) : wrap_app_layer(index);
    });
    model->load_weights(weights);
    weights.finish();
    auto engines = std::make_unique<tessera::EngineCache>(model, make_backend);
    engines->engine(net.opt);
    for (int i = 0; i < model->layer_count(); i++)
        graph.has_vulkan_layers |= model->layer(i) && model->layer(i)->finishes_on_device();
    graph.model = model;
    graph.engines = std::move(engines);
}

std::shared_ptr<tessera::Engine> Net::State::engine() {
    const std::scoped_lock lock(mutex_);
    if (graph.model && !graph.has_tried_weights) {
        NoWeights none;
        load_weights(none);
    }
    require(graph.engines != nullptr, "no model is loaded; load_param and load_model must succeed first");
    return graph.engines->engine(net.opt);
}

}  // namespace ncnn
