#include "graph_writer.h"

#include <array>

#include "core/text.h"

namespace tessera::harness {
namespace {

struct ActivationSpelling {
    const char* type;
    const char* params;
    const char* fused;  ///< as a convolution's parameters; null if ncnn has no such form
};

constexpr std::array<ActivationSpelling, 9> kActivations = {{
    {"", "", ""},
    {"ReLU", "", " 9=1"},
    {"Clip", "0=0.0 1=6.0", " 9=3 -23310=2,0.0,6.0"},
    {"ReLU", "0=0.1", " 9=2 -23310=1,0.1"},
    {"Sigmoid", "", " 9=4"},
    {"HardSwish", "0=0.1666667 1=0.5", " 9=6 -23310=2,0.1666667,0.5"},
    {"HardSigmoid", "0=0.1666667 1=0.5", nullptr},
    {"Swish", "", nullptr},
    {"GELU", "0=1", nullptr},
}};

const ActivationSpelling& spelling(Activation activation) { return kActivations.at(static_cast<size_t>(activation)); }

}  // namespace

Feature GraphWriter::layer(const std::string& type, const std::vector<Feature>& inputs, int channels,
                           const std::string& params, int outputs) {
    const int first = static_cast<int>(readers_.size());
    for (const Feature& input : inputs) readers_[input.blob]++;
    readers_.resize(first + outputs);
    lines_.push_back({type, inputs, first, outputs, params});
    return {first, channels};
}

Feature GraphWriter::activate(Feature x, Activation activation) {
    if (activation == Activation::None) return x;
    return layer(spelling(activation).type, {x}, x.channels, spelling(activation).params);
}

Feature GraphWriter::activated_layer(const std::string& type, Feature x, int channels, const std::string& params,
                                     Activation activation) {
    if (const char* fused = spelling(activation).fused) return layer(type, {x}, channels, params + fused);
    return activate(layer(type, {x}, channels, params), activation);
}

Feature GraphWriter::conv(Feature x, int channels, int kernel, int stride, Activation activation, int padding) {
    const std::string params =
        text("0=", channels, " 1=", kernel, " 3=", stride, " 4=", padding < 0 ? kernel / 2 : padding,
             " 5=1 6=", channels * x.channels * kernel * kernel);
    return activated_layer("Convolution", x, channels, params, activation);
}

Feature GraphWriter::depthwise(Feature x, int kernel, int stride, Activation activation) {
    const std::string params = text("0=", x.channels, " 1=", kernel, " 3=", stride, " 4=", kernel / 2,
                                    " 5=1 6=", x.channels * kernel * kernel, " 7=", x.channels);
    return activated_layer("ConvolutionDepthWise", x, x.channels, params, activation);
}

Feature GraphWriter::dense(Feature x, int channels, Activation activation, int pixels) {
    return activated_layer("InnerProduct", x, channels, text("0=", channels, " 1=1 2=", channels * x.channels * pixels),
                           activation);
}

Feature GraphWriter::linear(Feature x, int channels, Activation activation) {
    return activate(layer("Gemm", {x}, channels, text("3=1 5=1 6=1 8=", channels, " 9=", x.channels, " 10=4")),
                    activation);
}

Feature GraphWriter::max_pool(Feature x, int kernel, int stride, int padding) {
    return layer("Pooling", {x}, x.channels, text("0=0 1=", kernel, " 2=", stride, " 3=", padding, " 5=1"));
}

std::string GraphWriter::param_text() const {
    std::string body;
    size_t layers = 0, blobs = readers_.size();
    std::vector<int> copies_used(readers_.size());
    for (const Line& line : lines_) {
        body += text(line.type, " ", line.type, "_", layers++, " ", line.inputs.size(), " ", line.outputs);
        for (const Feature& input : line.inputs)
            body += readers_[input.blob] > 1 ? text(" x", input.blob, "_", copies_used[input.blob]++)
                                             : text(" x", input.blob);
        const int end = line.first_output + line.outputs;
        for (int blob = line.first_output; blob < end; blob++) body += text(" x", blob);
        body += text(" ", line.params, "\n");

        for (int blob = line.first_output; blob < end; blob++) {
            if (readers_[blob] < 2) continue;
            body += text("Split Split_", layers++, " 1 ", readers_[blob], " x", blob);
            for (int copy = 0; copy < readers_[blob]; copy++) body += text(" x", blob, "_", copy);
            body += "\n";
            blobs += readers_[blob];
        }
    }
    return text("7767517\n", layers, " ", blobs, "\n", body);
}

}  // namespace tessera::harness
