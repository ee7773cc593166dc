// Runs a small model with a layer of its own on the GPU; with the argument `cpu`, it expects to be left on the CPU.

#include "net.h"

namespace {

class AddOne : public ncnn::Layer {
public:
    AddOne() { one_blob_only = support_inplace = true; }

    int forward_inplace(ncnn::Mat& blob, const ncnn::Option& /*opt*/) const override {
        for (int i = 0; i < blob.w; i++) blob[i] += 1;
        return 0;
    }
};

DEFINE_LAYER_CREATOR(AddOne)

const char* const kGraph =
    "7767517\n3 3\n"
    "Input in 0 1 x\n"
    "InnerProduct dot 1 1 x y 0=1 2=2\n"
    "AddOne add 1 1 y z\n";
const float kWeights[] = {0, 3, 4};

// These are destroyed as the process exits, after the GPU instance, and the Net before its Extractor.
std::unique_ptr<ncnn::Extractor> extractor;
ncnn::Net net;
ncnn::Mat result;

}  // namespace

int main(int argc, char** /*argv*/) {
    net.opt.use_vulkan_compute = true;
    net.register_custom_layer("AddOne", AddOne_layer_creator);
    if (net.load_param_mem(kGraph) != 0 || net.load_model(reinterpret_cast<const unsigned char*>(kWeights)) == 0)
        return 1;
    float values[] = {1, 2};
    extractor.reset(new ncnn::Extractor(net.create_extractor()));
    if (extractor->input("x", ncnn::Mat(2, values)) != 0 || extractor->extract("z", result) != 0) return 1;
    ncnn::destroy_gpu_instance();
    printf("%g on the %s\n", result[0], net.opt.use_vulkan_compute ? "GPU" : "CPU");
    return result[0] == 12 && net.opt.use_vulkan_compute == (argc == 1) ? 0 : 1;
}
