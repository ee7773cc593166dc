#include "api/internal/custom_layer.h"

#include "api/internal/command_state.h"
#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/paramdict_state.h"
#include "api/internal/vkmat_tensor.h"
#include "api/internal/weight_mats.h"
#include "runtime/model.h"

namespace tessera {
namespace {

/// Keeps an error until the app's code has returned, since that may be built without exceptions.
class ModelBinFromWeights final : public ncnn::ModelBin {
public:
    explicit ModelBinFromWeights(WeightReader& weights) : weights_(weights) {}

    using ModelBin::load;
    ncnn::Mat load(int w, int type) const override {
        try {
            if (!error) return read_weight_mat(weights_, w, type);
        } catch (...) {
            error = std::current_exception();
        }
        return {};
    }

    mutable std::exception_ptr error;

private:
    WeightReader& weights_;
};

int64_t batch_of(std::span<const Tensor> inputs) {
    int64_t batch = 1;
    for (const Tensor& input : inputs) {
        if (input.empty() || input.shape[0] == 1) continue;
        require(batch == 1 || batch == input.shape[0], "expected a batch of 1 or ", batch, ", found ", input.shape[0]);
        batch = input.shape[0];
    }
    return batch;
}

/// Copies `item` into `all`, which the first item allocates.
void store_item(const Tensor& item, int64_t index, int64_t batch, Tensor& all) {
    if (index == 0 && !item.empty()) {
        Dims shape = item.shape;
        shape[0] = batch;
        all = Tensor::allocate(shape);
    }
    const Tensor target = all.empty() ? all : all.sliced(0, index, 1);
    require(item.shape == target.shape, "expected shape ", target.shape, " for each item of the batch, found ",
            item.shape);
    if (!item.empty()) copy(item, target);
}

}  // namespace

void load_custom_params(ncnn::Layer& layer, const Params& params) {
    const ncnn::ParamDict dict;
    dict.state().params = params;
    const int status = layer.load_param(dict);
    if (dict.state().error) std::rethrow_exception(dict.state().error);
    check_status(status, "load_param");
}

CustomLayer::CustomLayer(std::shared_ptr<ncnn::Layer> layer, const ncnn::Option& opt)
    : layer_(std::move(layer)), opt_(opt) {
    const int mask = layer_->featmask;
    opt_.use_vulkan_compute = layer_->vkdev && layer_->support_vulkan && !(mask & kVulkan);
    if (mask & kFp16Arithmetic) opt_.use_fp16_arithmetic = false;
    if (mask & kFp16Storage) opt_.use_fp16_storage = opt_.use_fp16_packed = false;
    if (opt_.use_vulkan_compute) {
        opt_.blob_vkallocator = opt_.workspace_vkallocator = layer_->vkdev->acquire_blob_allocator();
        opt_.staging_vkallocator = layer_->vkdev->acquire_staging_allocator();
    }
    // Results are kept by the runtime, which may outlive the app's allocators.
    opt_.blob_allocator = opt_.workspace_allocator = nullptr;
}

CustomLayer::~CustomLayer() {
    if (has_pipeline_) layer_->destroy_pipeline(opt_);
}

void CustomLayer::load_weights(WeightReader& weights) {
    const ModelBinFromWeights bin(weights);
    const int status = layer_->load_model(bin);
    if (bin.error) std::rethrow_exception(bin.error);
    check_status(status, "load_model");
    has_pipeline_ = true;
    check_status(layer_->create_pipeline(opt_), "create_pipeline");
    // A layer may find only now that it cannot use the GPU.
    opt_.use_vulkan_compute &= layer_->support_vulkan;
    if (!finishes_on_device()) return;
    ncnn::VkTransfer commands(layer_->vkdev);
    check_status(layer_->upload_model(commands, opt_), "upload_model");
    check_status(commands.submit_and_wait(), "the upload of the weights");
}

std::vector<Value> CustomLayer::expand(Builder& /*builder*/, std::span<const Value> inputs) const {
    return {inputs.begin(), inputs.end()};
}

template <class AnyMat, class... More>
std::vector<AnyMat> CustomLayer::call(std::vector<AnyMat>& inputs, More&... more) const {
    std::vector<AnyMat> results(layer_->tops.size());
    const bool is_single = layer_->one_blob_only;
    require(!is_single || (inputs.size() == 1 && results.size() == 1), "expected one input and one output, found ",
            inputs.size(), " and ", results.size());
    if (layer_->support_inplace) {
        check_status(is_single ? layer_->forward_inplace(inputs[0], more..., opt_)
                               : layer_->forward_inplace(inputs, more..., opt_),
                     "forward_inplace");
        std::copy_n(inputs.begin(), std::min(inputs.size(), results.size()), results.begin());
    } else {
        check_status(is_single ? layer_->forward(inputs[0], results[0], more..., opt_)
                               : layer_->forward(inputs, results, more..., opt_),
                     "forward");
    }
    return results;
}

std::vector<Tensor> CustomLayer::forward_in(Stream& stream, std::span<const Tensor> inputs) const {
    std::vector<ncnn::VkMat> mats;
    for (const Tensor& input : inputs) mats.push_back(vkmat_of(stream, input, opt_, layer_->support_vulkan_packing));
    ncnn::VkCompute commands(layer_->vkdev);
    commands.state().lent = &stream;
    const std::vector<ncnn::VkMat> results = call(mats, commands);
    if (commands.state().failure) std::rethrow_exception(commands.state().failure);
    std::vector<Tensor> outputs;
    for (const ncnn::VkMat& result : results) outputs.push_back(tensor_of(result));
    return outputs;
}

std::vector<Tensor> CustomLayer::finish_in(Stream& stream, std::span<const Tensor> inputs) const {
    if (layer_->support_batch || batch_of(inputs) == 1) return forward_in(stream, inputs);
    return finish_on_host(stream.to_host(inputs));
}

std::vector<Tensor> CustomLayer::forward(std::span<const Tensor> inputs) const {
    if (finishes_on_device()) {
        Stream stream(device_of(layer_->vkdev));
        return stream.to_host(forward_in(stream, inputs));
    }
    std::vector<ncnn::Mat> mats;
    for (const Tensor& input : inputs) mats.push_back(mat_of(input));
    std::vector<Tensor> outputs;
    for (const ncnn::Mat& result : call(mats)) {
        Tensor output = tensor_of(result, opt_.use_bf16_storage);
        // A view may be of an input, which is about to be freed.
        outputs.push_back(result.refcount ? output : tensor_of(mat_of(output)));
    }
    return outputs;
}

std::vector<Tensor> CustomLayer::finish_on_host(std::span<const Tensor> inputs) const {
    const int64_t batch = layer_->support_batch ? 1 : batch_of(inputs);
    if (batch == 1) return forward(inputs);
    std::vector<Tensor> outputs(layer_->tops.size());
    for (int64_t index = 0; index < batch; index++) {
        std::vector<Tensor> items;
        for (const Tensor& input : inputs)
            items.push_back(input.empty() || input.shape[0] == 1 ? input : input.sliced(0, index, 1));
        items = forward(items);
        require(items.size() == outputs.size(), "expected ", outputs.size(), " outputs, found ", items.size());
        for (size_t i = 0; i < items.size(); i++) store_item(items[i], index, batch, outputs[i]);
    }
    return outputs;
}

}  // namespace tessera
