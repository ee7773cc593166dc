#include "api/layer.h"

#include "api/internal/builtin_layer.h"
#include "api/internal/guard.h"
#include "runtime/model.h"

namespace ncnn {
namespace {

int missing(const char* function) {
    return tessera::guarded([&] { tessera::fail("the layer does not implement ", function); });
}

}  // namespace

Layer::~Layer() = default;
tessera::BuiltinLayer* Layer::as_builtin() { return nullptr; }

int Layer::load_param(const ParamDict& /*params*/) { return 0; }
int Layer::load_model(const ModelBin& /*weights*/) { return 0; }
int Layer::create_pipeline(const Option& /*opt*/) { return 0; }
int Layer::destroy_pipeline(const Option& /*opt*/) { return 0; }
int Layer::upload_model(VkTransfer& /*commands*/, const Option& /*opt*/) { return 0; }

int Layer::forward(const std::vector<Mat>& inputs, std::vector<Mat>& outputs, const Option& opt) const {
    if (!support_inplace) return missing("forward for several Mats");
    outputs = inputs;
    for (Mat& output : outputs) {
        output = output.clone(opt.blob_allocator);
        if (output.empty()) return ERROR_NO_MEMORY;
    }
    return forward_inplace(outputs, opt);
}

int Layer::forward(const Mat& input, Mat& output, const Option& opt) const {
    if (!support_inplace) return missing("forward for one Mat");
    output = input.clone(opt.blob_allocator);
    return output.empty() ? ERROR_NO_MEMORY : forward_inplace(output, opt);
}

int Layer::forward_inplace(std::vector<Mat>& /*blobs*/, const Option& /*opt*/) const {
    return missing("forward_inplace for several Mats");
}

int Layer::forward_inplace(Mat& /*blob*/, const Option& /*opt*/) const {
    return missing("forward_inplace for one Mat");
}

int Layer::forward(const std::vector<VkMat>& inputs, std::vector<VkMat>& outputs, VkCompute& commands,
                   const Option& opt) const {
    if (!support_inplace) return missing("forward for several VkMats");
    outputs.assign(inputs.size(), {});
    for (size_t i = 0; i < inputs.size(); i++) commands.record_clone(inputs[i], outputs[i], opt);
    return forward_inplace(outputs, commands, opt);
}

int Layer::forward(const VkMat& input, VkMat& output, VkCompute& commands, const Option& opt) const {
    if (!support_inplace) return missing("forward for one VkMat");
    commands.record_clone(input, output, opt);
    return forward_inplace(output, commands, opt);
}

int Layer::forward_inplace(std::vector<VkMat>& /*blobs*/, VkCompute& /*commands*/, const Option& /*opt*/) const {
    return missing("forward_inplace for several VkMats");
}

int Layer::forward_inplace(VkMat& /*blob*/, VkCompute& /*commands*/, const Option& /*opt*/) const {
    return missing("forward_inplace for one VkMat");
}

int layer_to_index(const char* type) { return type ? tessera::find_layer_type(type) : -1; }

Layer* create_layer(int index) {
    const auto types = tessera::layer_types();
    Layer* layer = nullptr;
    if (index >= 0 && index < std::ssize(types) && types[index].create)
        tessera::guarded([&] { layer = new tessera::BuiltinLayer(index); });
    return layer;
}

}  // namespace ncnn
