#include "residual_net.h"

#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"
#include "format/random_weights.h"

namespace tessera {

void load_residual_net(ncnn::Net& net, int blocks) {
    // Blobs are numbered like the layers that write them.
    std::string layers = "Input input 0 1 0\n";
    int last = 0;
    const auto add = [&](std::string_view type, const std::string& inputs, const std::string& parameters) {
        last++;
        layers += text(type, " ", last, " ", inputs, " ", last, " ", parameters, "\n");
    };
    const auto convolve = [&](int from, int to, int size, int stride) {
        add("Convolution", text("1 1 ", last),
            text("0=", to, " 1=", size, " 3=", stride, " 4=", size / 2, " 5=1 6=", from * to * size * size, " 9=1"));
    };
    convolve(3, 64, 3, 2);
    for (int block = 0; block < blocks; block++) {
        const int shortcut = last;
        convolve(64, 16, 1, 1);
        convolve(16, 16, 3, 1);
        convolve(16, 64, 1, 1);
        add("Eltwise", text("2 1 ", shortcut, " ", last), "0=1 1=0.8,0.4");
    }
    convolve(64, 8, 3, 2);
    require(net.load_param_mem(text("7767517\n", last + 1, " ", last + 1, "\n", layers).c_str()) == 0,
            "the model is refused");
    RandomWeights weights;
    net.state().load_weights(weights);
}

ncnn::Mat random_picture(int w, int h, unsigned seed) {
    return mat_of(RandomWeights(seed).raw({1, 3, h, w}, WeightReader::Role::Positive));
}

ncnn::Mat infer(const ncnn::Net& net, const ncnn::Mat& picture) {
    ncnn::Extractor extractor = net.create_extractor();
    ncnn::Mat result;
    require(
        extractor.input(net.input_names()[0], picture) == 0 && extractor.extract(net.output_names()[0], result) == 0,
        "a run failed");
    return result;
}

}  // namespace tessera
