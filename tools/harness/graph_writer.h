#pragma once

#include <string>
#include <vector>

namespace tessera::harness {

/// A layer's output. `channels` is the extent that a following layer's weights span.
struct Feature {
    int blob = 0;
    int channels = 0;
};

enum class Activation { None, ReLU, ReLU6, Leaky, Sigmoid, HardSwish, HardSigmoid, Swish, GELU };

/// Writes a network as the text of a `.param` file, as a converter would: batch norms are folded into biases,
/// activations into the layer before where ncnn can do that, and every blob with several readers has a Split.
class GraphWriter {
public:
    Feature input(int channels) { return layer("Input", {}, channels); }

    /// Padded by half the kernel, unless `padding` says otherwise.
    Feature conv(Feature x, int channels, int kernel, int stride, Activation activation, int padding = -1);
    Feature depthwise(Feature x, int kernel, int stride, Activation activation);
    /// A fully connected layer over everything in `x`, which has `pixels` in each channel.
    Feature dense(Feature x, int channels, Activation activation = Activation::None, int pixels = 1);
    /// A fully connected layer over each row of `x`.
    Feature linear(Feature x, int channels, Activation activation = Activation::None);
    Feature max_pool(Feature x, int kernel, int stride, int padding = 0);
    Feature global_average(Feature x) { return layer("Pooling", {x}, x.channels, "0=1 4=1"); }
    Feature add(Feature a, Feature b) { return layer("BinaryOp", {a, b}, a.channels, "0=0"); }
    Feature multiply(Feature a, Feature b) { return layer("BinaryOp", {a, b}, a.channels, "0=2"); }
    Feature concat(Feature a, Feature b) { return layer("Concat", {a, b}, a.channels + b.channels); }
    Feature softmax(Feature x) { return layer("Softmax", {x}, x.channels); }
    Feature activate(Feature x, Activation activation);

    /// Any other layer. Returns its first output; the others are the blobs that follow it.
    Feature layer(const std::string& type, const std::vector<Feature>& inputs, int channels,
                  const std::string& params = "", int outputs = 1);

    std::string param_text() const;

private:
    struct Line {
        std::string type;
        std::vector<Feature> inputs;
        int first_output, outputs;
        std::string params;
    };

    Feature activated_layer(const std::string& type, Feature x, int channels, const std::string& params,
                            Activation activation);

    std::vector<Line> lines_;
    std::vector<int> readers_;  ///< of each blob
};

}  // namespace tessera::harness
