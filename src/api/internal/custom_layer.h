#pragma once

#include "api/layer.h"
#include "format/params.h"
#include "layer/layer.h"

namespace tessera {

/// Hands an app's layer its parameters. Throws if it refuses or misreads them.
void load_custom_params(ncnn::Layer& layer, const Params& params);

/// An app's layer in a model. Its pipeline exists from `load_weights` until this is destroyed.
class CustomLayer final : public Layer {
public:
    CustomLayer(std::shared_ptr<ncnn::Layer> layer, const ncnn::Option& opt);
    ~CustomLayer() override;
    CustomLayer(const CustomLayer&) = delete;
    CustomLayer& operator=(const CustomLayer&) = delete;

    void load_weights(WeightReader& weights) override;
    std::vector<Value> expand(Builder& builder, std::span<const Value> inputs) const override;
    bool takes_empty_inputs() const override { return true; }
    bool finishes_on_host() const override { return true; }
    std::vector<Tensor> finish_on_host(std::span<const Tensor> inputs) const override;
    bool finishes_on_device() const override { return opt_.use_vulkan_compute; }
    std::vector<Tensor> finish_in(Stream& stream, std::span<const Tensor> inputs) const override;

private:
    /// Calls the app's function that suits the layer. `more` goes before the options.
    template <class AnyMat, class... More>
    std::vector<AnyMat> call(std::vector<AnyMat>& inputs, More&... more) const;
    std::vector<Tensor> forward(std::span<const Tensor> inputs) const;
    std::vector<Tensor> forward_in(Stream& stream, std::span<const Tensor> inputs) const;

    std::shared_ptr<ncnn::Layer> layer_;
    ncnn::Option opt_;
    bool has_pipeline_ = false;
};

}  // namespace tessera
