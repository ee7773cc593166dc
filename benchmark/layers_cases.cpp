#include "layers_cases.h"

#include "core/error.h"

namespace tessera::harness {
namespace {

/// The same number of values in each of the forms that layers take.
struct Sizes {
    int64_t c, side;
    Dims image{c, side, side};
    Dims signal{c, (side * side)};
    Dims volume{c, 4, side / 2, side / 2};
    int64_t width = 4 * c, rows = side * side / 4;
    Dims matrix{rows, width};
};

std::vector<LayerCase> element_cases(const Sizes& s) {
    const std::string channels = text("0=", s.c);
    std::vector<LayerCase> cases{
        {"BatchNorm", channels, {s.image}},
        {"Bias", channels, {s.image}},
        {"BinaryOp", "0=0", {s.image, s.image}},
        {"Cast", "0=1 1=2", {s.image}},
        {"Clip", "0=0.0 1=6.0", {s.image}},
        {"Dequantize", "0=1", {s.image}, 1, 1000},
        {"Dropout", "0=0.5", {s.image}},
        {"Eltwise", "0=1", {s.image, s.image}},
        {"GLU", "0=1", {s.matrix}},
        {"Log", "2=2.0", {s.image}},
        {"Power", "0=1.5 2=2.0", {s.image}},
        {"PReLU", channels, {s.image}},
        {"Requantize", "0=1 1=1", {s.image}, 1, 1000},
        {"RotaryEmbed", "", {{s.c, s.side * s.side / 64, 64}, {s.side * s.side / 64, 32}, {s.side * s.side / 64, 32}}},
        {"Scale", channels + " 1=1", {s.image}},
    };
    for (const char* type :
         {"AbsVal",   "BNLL", "CELU", "ELU",    "Erf",     "Exp",      "GELU",  "HardSigmoid", "HardSwish", "Mish",
          "Quantize", "ReLU", "SELU", "Shrink", "Sigmoid", "Softplus", "Swish", "TanH",        "Threshold", "UnaryOp"})
        cases.push_back({type, "", {s.image}});
    return cases;
}

std::vector<LayerCase> copy_cases(const Sizes& s) {
    const Dims half{s.c / 2, s.side, s.side};
    std::vector<LayerCase> cases{
        {"Concat", "", {half, half}},
        {"CopyTo", "0=1 1=1", {s.image, {s.c, 8, 8}}},
        {"Crop", "0=1 1=1 3=-233 4=-233 5=-233", {s.image}},
        {"Diag", "", {{s.side * s.c / 16}}},
        {"Embed",
         text("0=", s.width, " 1=", s.rows / 4, " 3=", s.width * s.rows / 4),
         {{s.rows}},
         1,
         static_cast<int>(s.rows / 4)},
        {"ExpandDims", "3=1,", {s.image}},
        {"Flip", "0=2,", {s.image}},
        {"Fold", text("1=2 3=2 20=", s.side), {{4 * s.c, s.rows}}},
        {"MemoryData", text("0=", s.width), {}},
        {"Padding", "0=1 1=1 2=1 3=1", {s.image}},
        {"Permute", "0=1", {s.image}},
        {"PixelShuffle", "0=2", {s.image}},
        {"Reorg", "0=2", {s.image}},
        {"Reshape", text("0=-1 1=", s.c), {s.image}},
        {"ShuffleChannel", "0=2", {s.image}},
        {"Slice", "0=-233,-233", {s.image}, 2},
        {"Squeeze", "3=1,", {{s.c, 1, s.side, s.side}}},
        {"Tile", "0=0 1=2", {half}},
        {"Unfold", "1=2 3=2", {s.image}},
    };
    for (const char* type : {"DeepCopy", "Flatten", "Noop", "Packing", "Split"}) cases.push_back({type, "", {s.image}});
    return cases;
}

std::vector<LayerCase> pooling_and_norm_cases(const Sizes& s) {
    return {
        {"ArgMax", "", {s.matrix}},
        {"CumulativeSum", "0=1", {s.matrix}},
        {"GroupNorm", text("0=", s.c / 8, " 1=", s.c), {s.image}},
        {"InstanceNorm", text("0=", s.c), {s.image}},
        {"LayerNorm", text("0=", s.width), {s.matrix}},
        {"LRN", "", {s.image}},
        {"MVN", "0=1", {s.image}},
        {"Normalize", text("3=", s.c, " 4=1"), {s.image}},
        {"Pooling", "1=3 2=2", {s.image}},
        {"Pooling1D", "1=3 2=2", {s.signal}},
        {"Pooling3D", "1=2 2=2", {s.volume}},
        {"Reduction", "0=3 1=0 3=1,2 5=1", {s.image}},
        {"RMSNorm", text("0=", s.width), {s.matrix}},
        {"Softmax", "0=1 1=1", {s.matrix}},
        {"SPP", "1=3", {s.image}},
        {"StatisticsPooling", "0=1", {s.image}},
    };
}

std::vector<LayerCase> sampling_cases(const Sizes& s) {
    const auto over_whole_image = [&](const char* type, const std::string& params) {
        const auto last = static_cast<float>(s.side - 1);
        return LayerCase{type, "0=4 1=4 2=1.0 " + params, {s.image, {4}}, 1, 0, {0, 0, last, last}};
    };
    return {
        {"GridSample", "", {s.image, {s.side, s.side, 2}}},
        {"Interp", "0=2 1=2.0 2=2.0", {{s.c, s.side / 2, s.side / 2}}},
        over_whole_image("PSROIPooling", text("3=", s.c / 16)),
        over_whole_image("ROIAlign", ""),
        over_whole_image("ROIPooling", ""),
    };
}

std::vector<LayerCase> convolution_cases(const Sizes& s) {
    std::vector<LayerCase> cases{
        {"DeformableConv2D",
         text("0=", s.c, " 1=3 3=2 4=1 6=", 9 * s.c * s.c),
         {s.image, {18, s.side / 2, s.side / 2}}},
        {"InverseSpectrogram", text("0=", 2 * s.c, " 1=1 4=1"), {{s.c + 1, 8 * s.side, 2}}},
        {"Spectrogram", text("0=", 2 * s.c, " 1=2 4=1"), {{4 * s.c * s.side}}},
    };
    struct Form {
        const char* suffix;
        Dims shape;
        int64_t taps;
    };
    for (const Form& form : {Form{"1D", s.signal, 3}, {"", s.image, 9}, {"3D", s.volume, 27}}) {
        for (const char* family : {"Convolution", "Deconvolution"}) {
            const std::string window = text("0=", s.c, " 1=3 4=1 5=1 6=");
            cases.push_back({text(family, form.suffix), text(window, form.taps * s.c * s.c), {form.shape}});
            cases.push_back(
                {text(family, "DepthWise", form.suffix), text(window, form.taps * s.c, " 7=", s.c), {form.shape}});
        }
    }
    return cases;
}

std::vector<LayerCase> matrix_cases(const Sizes& s) {
    const int64_t square = s.width * s.width;
    const Dims heads{s.width / 64, 4 * s.side, 64};
    const auto recurrent = [&](const char* type, int gates) {
        return LayerCase{type, text("0=", s.c, " 1=", gates * s.c * s.c), {{s.side / 2, s.c}}};
    };
    return {
        {"Einsum", "0=105,107,44,107,106,45,62,105,106", {s.matrix, {s.width, s.width}}},  // ik,kj->ij
        {"Gemm", text("3=1 5=1 6=1 8=", s.width, " 9=", s.width, " 10=4"), {s.matrix}},
        {"InnerProduct", text("0=", s.width, " 1=1 2=", square), {s.matrix}},
        {"MatMul", "", {s.matrix, {s.width, s.width}}},
        {"MultiHeadAttention", text("0=", s.width, " 1=", heads[0], " 2=", square), {{heads[1], s.width}}},
        {"SDPA", "", {heads, heads, heads}},
        recurrent("RNN", 1),
        recurrent("GRU", 3),
        recurrent("LSTM", 4),
    };
}

std::vector<LayerCase> detection_cases(const Sizes& s) {
    const int64_t cells = s.side / 8;
    const int64_t priors = 6 * cells * cells;
    const std::string yolo = "0=80 1=3 2=0.3 4=1.0,2.0,2.0,1.0,3.0,3.0";
    return {
        {"DetectionOutput", "0=21 1=0.45 4=0.98", {{4 * priors}, {21 * priors}, {2, 4 * priors}}},
        {"PriorBox", "0=30.0, 2=2.0, 9=300 10=300", {{s.c, cells, cells}}},
        {"Proposal", "", {{18, cells, cells}, {36, cells, cells}, {3}}},
        {"YoloDetectionOutput", yolo, {{255, cells, cells}}},
        {"Yolov3DetectionOutput", yolo + " 5=0.0,1.0,2.0 6=8.0,", {{255, cells, cells}}},
    };
}

}  // namespace

std::vector<LayerCase> layer_cases(int64_t channels, int64_t side) {
    std::vector<LayerCase> all;
    for (const auto family : {element_cases, copy_cases, pooling_and_norm_cases, sampling_cases, convolution_cases,
                              matrix_cases, detection_cases}) {
        for (const LayerCase& layer : family({channels, side})) all.push_back(layer);
    }
    return all;
}

}  // namespace tessera::harness
