#pragma once

#include <map>

#include "api/layer.h"

namespace tessera {

/// A layer type that an app has registered.
struct Registration {
    std::string name;
    ncnn::layer_creator_func creator = nullptr;
    ncnn::layer_destroyer_func destroyer = nullptr;
    void* userdata = nullptr;
};

/// By `ncnn::Layer::typeindex`.
using Registry = std::map<int, Registration>;

/// Owns the layers that apps see, for as long as their Net or any of its Extractors needs them.
struct LayerList {
    explicit LayerList(Registry registry) : registry(std::move(registry)) {}
    LayerList(const LayerList&) = delete;
    LayerList& operator=(const LayerList&) = delete;

    ~LayerList() {
        for (ncnn::Layer* layer : layers) {
            const auto found = layer ? registry.find(layer->typeindex) : registry.end();
            if (found != registry.end() && found->second.destroyer) {
                found->second.destroyer(layer, found->second.userdata);
            } else {
                delete layer;
            }
        }
    }

    Registry registry;
    std::vector<ncnn::Layer*> layers;
};

}  // namespace tessera
