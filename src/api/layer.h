#pragma once

#include "command.h"
#include "errors.h"
#include "gpu.h"
#include "mat.h"
#include "modelbin.h"
#include "option.h"
#include "paramdict.h"
#include "pipeline.h"

namespace tessera {
class BuiltinLayer;
}

namespace ncnn {

/// The base of an app's own layers, and what `create_layer` gives. Functions return 0 on success.
/// A Net calls `load_param`, `load_model` and `create_pipeline` once, then `forward` from any number of threads.
class NCNN_EXPORT Layer {
public:
    virtual ~Layer();

    virtual int load_param(const ParamDict& params);
    virtual int load_model(const ModelBin& weights);
    virtual int create_pipeline(const Option& opt);
    virtual int destroy_pipeline(const Option& opt);

    // Override the one that `one_blob_only` and `support_inplace` select. Inputs are unpacked fp32.
    virtual int forward(const std::vector<Mat>& inputs, std::vector<Mat>& outputs, const Option& opt) const;
    virtual int forward(const Mat& input, Mat& output, const Option& opt) const;
    virtual int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const;
    virtual int forward_inplace(Mat& blob, const Option& opt) const;

    // The same on the GPU, with `support_vulkan`.
    virtual int upload_model(VkTransfer& commands, const Option& opt);
    virtual int forward(const std::vector<VkMat>& inputs, std::vector<VkMat>& outputs, VkCompute& commands,
                        const Option& opt) const;
    virtual int forward(const VkMat& input, VkMat& output, VkCompute& commands, const Option& opt) const;
    virtual int forward_inplace(std::vector<VkMat>& blobs, VkCompute& commands, const Option& opt) const;
    virtual int forward_inplace(VkMat& blob, VkCompute& commands, const Option& opt) const;

    /// For the library's own use: apps may be built without RTTI.
    virtual tessera::BuiltinLayer* as_builtin();

    bool one_blob_only = false;
    bool support_inplace = false;
    /// Without it, `forward` is called once for each item of a batch.
    bool support_batch = false;
    bool support_vulkan = false;
    bool support_vulkan_packing = false;

    // Offers to take other layouts and number types, which are never taken up.
    bool support_packing = false;
    bool support_any_packing = false;
    bool support_vulkan_any_packing = false;
    bool support_fp16_storage = false;
    bool support_bf16_storage = false;
    bool support_int8_storage = false;
    bool support_tensor_storage = false;

    // Set by the Net, before `load_param`.
    const VulkanDevice* vkdev = nullptr;
    int typeindex = -1;
    int featmask = 0;
    std::string type;
    std::string name;
    /// Blob indices of the inputs and outputs.
    std::vector<int> bottoms, tops;
    /// Their `Blob::shape`s.
    std::vector<Mat> bottom_shapes, top_shapes;

    void* userdata = nullptr;
};

using layer_creator_func = Layer* (*)(void* userdata);
using layer_destroyer_func = void (*)(Layer* layer, void* userdata);

/// A built-in type's `LayerType`, or -1.
NCNN_EXPORT int layer_to_index(const char* type);

/// A built-in layer to run on its own, which the caller deletes. Null if there is no such type.
NCNN_EXPORT Layer* create_layer(int index);
inline Layer* create_layer(const char* type) { return create_layer(layer_to_index(type)); }

// Every layer has one implementation.
template <class Type>
Layer* create_layer_naive(Type type) {
    return create_layer(type);
}
template <class Type>
Layer* create_layer_cpu(Type type) {
    return create_layer(type);
}
template <class Type>
Layer* create_layer_vulkan(Type type) {
    return create_layer(type);
}

}  // namespace ncnn

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_LAYER_CREATOR(Class) \
    ::ncnn::Layer* Class##_layer_creator(void*) { return new Class; }
#define DEFINE_LAYER_DESTROYER(Class) \
    void Class##_layer_destroyer(::ncnn::Layer* made, void*) { delete made; }
// NOLINTEND(bugprone-macro-parentheses)
