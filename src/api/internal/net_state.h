#pragma once

// What lies behind Net and Extractor. Tools and tests use it to reach past the public API.

#include <exception>
#include <optional>

#include "api/internal/engine_cache.h"
#include "api/internal/layer_list.h"
#include "api/net.h"
#include "format/weight_reader.h"
#include "runtime/session.h"

struct ncnn::Net::State {
    /// What `load_param` gives.
    struct Graph {
        std::shared_ptr<const tessera::ParamFile> file;
        std::shared_ptr<tessera::LayerList> layer_list;
        std::shared_ptr<tessera::Model> model;
        std::vector<Blob> blobs;
        std::vector<int> inputs, outputs;
        std::vector<const char*> input_names, output_names;
        const VulkanDevice* gpu = nullptr;  ///< for the app's own layers
        bool has_vulkan_layers = false;
        bool has_tried_weights = false;
        std::unique_ptr<tessera::EngineCache> engines;  ///< once the weights are loaded
    };

    explicit State(Net& net) : net(net) {}

    void load_graph(std::shared_ptr<const tessera::ParamFile> file);
    /// Takes any weights, such as `RandomWeights`, or a `WeightWriter` to also save them.
    void load_weights(tessera::WeightReader& weights);
    /// Throws unless a model is loaded.
    std::shared_ptr<tessera::Engine> engine();
    std::vector<Layer*>& layers() { return graph.layer_list ? graph.layer_list->layers : no_layers_; }

    Net& net;
    tessera::Registry registry;
    /// If set before the weights are loaded, it replaces the backend that the options choose.
    tessera::Engine::BackendMaker make_backend;
    Graph graph;

private:
    void describe_blobs();
    void describe_layer(int index, Layer& layer) const;
    Layer* create_app_layer(const tessera::LayerRecord& record);
    std::shared_ptr<tessera::Layer> wrap_app_layer(int index) const;
    /// Makes the layer that apps see. Returns null unless it is one of theirs.
    std::shared_ptr<tessera::Layer> create_layer(int index);

    std::vector<Layer*> no_layers_;
    std::mutex mutex_;
};

struct ncnn::Extractor::State {
    /// Throws the reason if the Net could not run when this was made.
    tessera::Session& session() {
        if (!open_session) std::rethrow_exception(failure);
        return *open_session;
    }

    Option opt;
    std::optional<tessera::Session> open_session;
    std::exception_ptr failure;
    /// Set once blobs may be resident, from when on every run needs a stream.
    const VulkanDevice* gpu = nullptr;
};
