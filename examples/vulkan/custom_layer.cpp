// Adds a layer type with a shader of its own, the Snake activation of audio models, and runs it in the middle of a
// graph, on the CPU and on the GPU.

#include <cmath>
#include <cstdio>

#include "common.h"
#include "datareader.h"

namespace {

const char* const kSnakeShader =
#include "snake.comp.h"
    ;

class Snake : public ncnn::Layer {
public:
    Snake() { one_blob_only = support_inplace = support_vulkan = true; }

    int load_param(const ncnn::ParamDict& params) override {
        alpha_ = params.get(0, 1.0F);
        return alpha_ != 0 ? 0 : -1;
    }

    int create_pipeline(const ncnn::Option& opt) override {
        if (!opt.use_vulkan_compute) return 0;
        std::vector<uint32_t> spirv;
        if (const int status = ncnn::compile_spirv_module(kSnakeShader, opt, spirv)) return status;
        pipeline_ = std::make_unique<ncnn::Pipeline>(vkdev);
        pipeline_->set_optimal_local_size_xyz(32, 4, 1);
        return pipeline_->create(spirv.data(), spirv.size() * sizeof spirv[0], {{.f = alpha_}});
    }

    using Layer::forward_inplace;

    int forward_inplace(ncnn::Mat& blob, const ncnn::Option& /*opt*/) const override {
        for (int c = 0; c < blob.c; c++) {
            float* const values = blob.channel(c);
            for (int i = 0; i < blob.w * blob.h * blob.d; i++)
                values[i] += std::pow(std::sin(alpha_ * values[i]), 2.0F) / alpha_;
        }
        return 0;
    }

    /// The blob is not packed, since `support_vulkan_packing` is off.
    int forward_inplace(ncnn::VkMat& blob, ncnn::VkCompute& commands, const ncnn::Option& /*opt*/) const override {
        commands.record_pipeline(pipeline_.get(), {blob},
                                 {{blob.w}, {blob.h * blob.d}, {blob.c}, {static_cast<int>(blob.cstep)}}, blob);
        return 0;
    }

private:
    float alpha_ = 1;
    std::unique_ptr<ncnn::Pipeline> pipeline_;
};

DEFINE_LAYER_CREATOR(Snake)

const char* const kModel = R"(7767517
4 4
Input    input   0 1 x
BinaryOp halve   1 1 x half 0=2 1=1 2=0.5
Snake    snake   1 1 half wavy 0=2.0
BinaryOp add_one 1 1 wavy y 0=0 1=1 2=1.0
)";

void run(bool on_gpu) {
    ncnn::Net net;
    net.opt.use_vulkan_compute = on_gpu;
    net.register_custom_layer("Snake", Snake_layer_creator);
    if (net.load_param_mem(kModel) != 0 || net.load_model(ncnn::DataReader()) != 0)
        throw std::runtime_error("cannot load the model");

    ncnn::Mat x(6);
    for (int i = 0; i < x.w; i++) x[i] = static_cast<float>(i - 2);
    const ncnn::Mat y = infer(net, x);
    for (int i = 0; i < y.w; i++) std::printf("%6.3f ", y[i]);
    std::printf(" on %s\n", net.vulkan_device() ? net.vulkan_device()->info.device_name() : "the CPU");
}

}  // namespace

int main() try {
    run(false);
    run(true);
} catch (const std::exception& error) {
    std::fprintf(stderr, "custom_layer: %s\n", error.what());
    return 1;
}
