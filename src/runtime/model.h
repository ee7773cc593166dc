#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/param_file.h"
#include "layer/layer.h"

namespace tessera {

/// The position of a built-in type in `layer_types()`, or -1.
int find_layer_type(std::string_view name);
/// The same for a layer of either kind of file.
int find_layer_type(const LayerRecord& record);
std::string type_name(const LayerRecord& record);
/// The bits by which a file turns features off for one layer.
int feature_mask(const LayerRecord& record);
/// Its bits.
enum FeatureOff {
    kFp16Arithmetic = 1,
    kFp16Storage = 2,
    kBf16Storage = 4,
    kVulkan = 16,
    kWinograd = 64,
    kThreads = 128
};

/// A network's layers, checked and connected. It does not change once its weights are loaded.
class Model {
public:
    /// Gives the implementation of layer number `index`, or null to use the built-in one.
    using LayerSupplier = std::function<std::shared_ptr<Layer>(int index)>;

    Model(std::shared_ptr<const ParamFile> file, const LayerSupplier& supply);

    void load_weights(WeightReader& weights);

    const ParamFile& file() const { return *file_; }
    int layer_count() const { return static_cast<int>(layers_.size()); }
    int blob_count() const { return static_cast<int>(producers_.size()); }
    const LayerRecord& record(int layer) const { return file_->layers[layer]; }
    /// Null for Input layers.
    const std::shared_ptr<Layer>& layer(int index) const { return layers_[index]; }
    /// `allowed`, less what the layer's feature mask turns off.
    Features features(int layer, Features allowed) const;
    /// The layer's name and type, to go in front of a message.
    std::string place(int layer) const;

    /// The layer that writes `blob`, or -1.
    int producer(int blob) const { return producers_[blob]; }
    /// Whether no layer computes `blob`, so that only a caller can supply it.
    bool is_source(int blob) const { return producers_[blob] < 0 || !layers_[producers_[blob]]; }
    /// Layer indices, each after those of the layers that it reads from.
    const std::vector<int>& order() const { return order_; }
    /// The outputs of Input layers, and the blobs that no layer reads.
    const std::vector<int>& inputs() const { return inputs_; }
    const std::vector<int>& outputs() const { return outputs_; }

    /// -1 if there is no such blob.
    int find_blob(std::string_view name) const;
    /// Throws if there is no such blob, and suggests the nearest name.
    int blob(std::string_view name) const;

private:
    void create_layers(const LayerSupplier& supply);
    void connect();
    void sort();

    std::shared_ptr<const ParamFile> file_;
    std::vector<std::shared_ptr<Layer>> layers_;
    std::vector<int> feature_masks_, producers_, order_, inputs_, outputs_;
    std::unordered_map<std::string_view, int> blob_indices_;
};

}  // namespace tessera
