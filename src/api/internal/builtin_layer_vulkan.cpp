#include "api/internal/builtin_layer.h"
#include "api/internal/command_state.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/vkmat_tensor.h"
#include "runtime/session.h"
#include "runtime/vulkan/stream_cache.h"

namespace tessera {

std::vector<Tensor> BuiltinLayer::run_in(Stream& stream, const ncnn::VulkanDevice& gpu,
                                         std::span<const ncnn::VkMat> inputs, size_t output_count,
                                         ncnn::Option opt) const {
    opt.use_vulkan_compute = true;
    opt.vulkan_device_index = gpu.info.device_index();
    std::vector<Tensor> outputs(std::max<size_t>(output_count, 1));
    Session session(engine(static_cast<int>(inputs.size()), static_cast<int>(outputs.size()), opt));
    int blob = 0;
    for (const ncnn::VkMat& input : inputs) session.feed(blob++, tensor_of(input));
    for (Tensor& output : outputs) output = session.extract(blob++, vkmat_allocator(stream, opt), &stream);
    return outputs;
}

int BuiltinLayer::forward(const std::vector<ncnn::VkMat>& inputs, std::vector<ncnn::VkMat>& outputs,
                          ncnn::VkCompute& commands, const ncnn::Option& opt) const {
    return commands.state().record([&](Stream& stream) {
        const std::vector<Tensor> results = run_in(stream, *commands.state().gpu, inputs, outputs.size(), opt);
        outputs.clear();
        for (const Tensor& result : results) outputs.push_back(take_vkmat(stream, result, opt));
    });
}

int BuiltinLayer::forward(const ncnn::VkMat& input, ncnn::VkMat& output, ncnn::VkCompute& commands,
                          const ncnn::Option& opt) const {
    std::vector<ncnn::VkMat> outputs;
    const int status = forward({input}, outputs, commands, opt);
    if (status == 0) output = outputs[0];
    return status;
}

int BuiltinLayer::forward_inplace(std::vector<ncnn::VkMat>& blobs, ncnn::VkCompute& commands,
                                  const ncnn::Option& opt) const {
    return commands.state().record([&](Stream& stream) {
        require(!blobs.empty(), "expected a blob to work on, found none");
        const Tensor result = run_in(stream, *commands.state().gpu, blobs, 1, opt)[0];
        // Other VkMats may share the blob's memory, and see the result.
        if (const Tensor blob = tensor_of(blobs[0]); blob.shape != result.shape || is_cache(blobs[0].data)) {
            blobs[0] = take_vkmat(stream, result, opt);
        } else if (!result.resident || result.resident->buffer != blobs[0].data) {
            stream.convert(result, blob);
        }
    });
}

int BuiltinLayer::forward_inplace(ncnn::VkMat& blob, ncnn::VkCompute& commands, const ncnn::Option& opt) const {
    std::vector<ncnn::VkMat> blobs{blob};
    const int status = forward_inplace(blobs, commands, opt);
    blob = blobs[0];
    return status;
}

}  // namespace tessera
