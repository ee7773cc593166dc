#pragma once

#include <map>

#include "api/internal/engine_cache.h"
#include "api/layer.h"

namespace tessera {

/// A built-in layer as apps see it, in `Net::layers` or from `create_layer`. On its own it runs as a model of one
/// layer.
class BuiltinLayer final : public ncnn::Layer {
public:
    explicit BuiltinLayer(int type_index, Params params = {});

    /// The implementation for a Net's model, whose weights this then shares. Null for an Input layer.
    std::shared_ptr<tessera::Layer> join_model(const LayerRecord& record);

    int load_param(const ncnn::ParamDict& params) override;
    int load_model(const ncnn::ModelBin& weights) override;

    int forward(const std::vector<ncnn::Mat>& inputs, std::vector<ncnn::Mat>& outputs,
                const ncnn::Option& opt) const override;
    int forward(const ncnn::Mat& input, ncnn::Mat& output, const ncnn::Option& opt) const override;
    int forward_inplace(std::vector<ncnn::Mat>& blobs, const ncnn::Option& opt) const override;
    int forward_inplace(ncnn::Mat& blob, const ncnn::Option& opt) const override;

    int forward(const std::vector<ncnn::VkMat>& inputs, std::vector<ncnn::VkMat>& outputs, ncnn::VkCompute& commands,
                const ncnn::Option& opt) const override;
    int forward(const ncnn::VkMat& input, ncnn::VkMat& output, ncnn::VkCompute& commands,
                const ncnn::Option& opt) const override;
    int forward_inplace(std::vector<ncnn::VkMat>& blobs, ncnn::VkCompute& commands,
                        const ncnn::Option& opt) const override;
    int forward_inplace(ncnn::VkMat& blob, ncnn::VkCompute& commands, const ncnn::Option& opt) const override;

    BuiltinLayer* as_builtin() override { return this; }

    /// The engine of a model whose first blobs are this layer's inputs, and whose other blobs are its outputs.
    std::shared_ptr<Engine> engine(int input_count, int output_count, const ncnn::Option& opt) const;

private:
    using Counts = std::pair<int, int>;  ///< of inputs and outputs

    std::unique_ptr<tessera::Layer> create(Counts counts) const;
    std::unique_ptr<tessera::Layer> create_with_any_counts() const;
    std::shared_ptr<const Model> make_model(Counts counts) const;
    std::vector<Tensor> run_in(Stream& stream, const ncnn::VulkanDevice& gpu, std::span<const ncnn::VkMat> inputs,
                               size_t output_count, ncnn::Option opt) const;

    int type_index_;  ///< `typeindex` differs if an app registers this under another name
    Params params_;
    std::vector<ncnn::Mat> weights_;
    std::shared_ptr<tessera::Layer> shared_;  ///< with a Net
    mutable std::mutex mutex_;
    /// Only a call to `forward` tells how many blobs there are.
    mutable std::map<Counts, EngineCache> engines_;
};

}  // namespace tessera
