#include "networks.h"

#include <array>

#include "core/text.h"
#include "graph_writer.h"

namespace tessera::harness {
namespace {

using enum Activation;

constexpr int kClasses = 1000;

void classify(GraphWriter& g, Feature x) { g.softmax(g.dense(g.global_average(x), kClasses)); }

/// Iandola et al. 2016, version 1.1.
void squeezenet(GraphWriter& g, Feature x) {
    x = g.conv(x, 64, 3, 2, ReLU, 0);
    for (const int squeezed : {16, 32, 48, 64}) {
        if (squeezed < 64) x = g.max_pool(x, 3, 2);
        for (int fire = 0; fire < 2; fire++) {
            x = g.conv(x, squeezed, 1, 1, ReLU);
            const Feature narrow = g.conv(x, 4 * squeezed, 1, 1, ReLU);
            x = g.concat(narrow, g.conv(x, 4 * squeezed, 3, 1, ReLU));
        }
    }
    g.softmax(g.global_average(g.conv(x, kClasses, 1, 1, ReLU)));
}

/// `blocks` alike blocks, of which only the first has the stride.
struct Stage {
    int channels, blocks, stride;
    int expansion = 1, kernel = 3;
};

template <class Block>
Feature stack(Feature x, std::initializer_list<Stage> stages, Block block) {
    for (Stage stage : stages)
        for (int i = 0; i < stage.blocks; i++, stage.stride = 1) x = block(x, stage);
    return x;
}

/// Howard et al. 2017.
void mobilenet(GraphWriter& g, Feature image) {
    classify(g, stack(g.conv(image, 32, 3, 2, ReLU), {{64, 1, 1}, {128, 2, 2}, {256, 2, 2}, {512, 6, 2}, {1024, 2, 2}},
                      [&](Feature x, const Stage& s) {
                          return g.conv(g.depthwise(x, 3, s.stride, ReLU), s.channels, 1, 1, ReLU);
                      }));
}

struct InvertedResidual {
    int kernel, expanded, channels, stride;
    Activation activation;
    int squeezed = 0;  ///< the width of squeeze-and-excitation, if it has that
};

Feature inverted_residual(GraphWriter& g, Feature x, const InvertedResidual& block, Activation squeeze = ReLU,
                          Activation gate = HardSigmoid) {
    Feature y = block.expanded == x.channels ? x : g.conv(x, block.expanded, 1, 1, block.activation);
    y = g.depthwise(y, block.kernel, block.stride, block.activation);
    if (block.squeezed)
        y = g.multiply(y, g.dense(g.dense(g.global_average(y), block.squeezed, squeeze), y.channels, gate));
    y = g.conv(y, block.channels, 1, 1, None);
    return block.stride == 1 && x.channels == y.channels ? g.add(x, y) : y;
}

/// Sandler et al. 2018.
void mobilenet_v2(GraphWriter& g, Feature image) {
    const Feature body =
        stack(g.conv(image, 32, 3, 2, ReLU6),
              {{16, 1, 1}, {24, 2, 2, 6}, {32, 3, 2, 6}, {64, 4, 2, 6}, {96, 3, 1, 6}, {160, 3, 2, 6}, {320, 1, 1, 6}},
              [&](Feature x, const Stage& s) {
                  return inverted_residual(g, x, {3, x.channels * s.expansion, s.channels, s.stride, ReLU6});
              });
    classify(g, g.conv(body, 1280, 1, 1, ReLU6));
}

/// Howard et al. 2019, the large model.
void mobilenet_v3(GraphWriter& g, Feature x) {
    static constexpr std::array<InvertedResidual, 15> kBlocks = {{
        {3, 16, 16, 1, ReLU},
        {3, 64, 24, 2, ReLU},
        {3, 72, 24, 1, ReLU},
        {5, 72, 40, 2, ReLU, 24},
        {5, 120, 40, 1, ReLU, 32},
        {5, 120, 40, 1, ReLU, 32},
        {3, 240, 80, 2, HardSwish},
        {3, 200, 80, 1, HardSwish},
        {3, 184, 80, 1, HardSwish},
        {3, 184, 80, 1, HardSwish},
        {3, 480, 112, 1, HardSwish, 120},
        {3, 672, 112, 1, HardSwish, 168},
        {5, 672, 160, 2, HardSwish, 168},
        {5, 960, 160, 1, HardSwish, 240},
        {5, 960, 160, 1, HardSwish, 240},
    }};
    x = g.conv(x, 16, 3, 2, HardSwish);
    for (const InvertedResidual& block : kBlocks) x = inverted_residual(g, x, block);
    g.softmax(g.dense(g.dense(g.global_average(g.conv(x, 960, 1, 1, HardSwish)), 1280, HardSwish), kClasses));
}

/// Tan and Le 2019.
void efficientnet_b0(GraphWriter& g, Feature image) {
    const Feature body =
        stack(g.conv(image, 32, 3, 2, Swish),
              {{16, 1, 1},
               {24, 2, 2, 6},
               {40, 2, 2, 6, 5},
               {80, 3, 2, 6},
               {112, 3, 1, 6, 5},
               {192, 4, 2, 6, 5},
               {320, 1, 1, 6}},
              [&](Feature x, const Stage& s) {
                  return inverted_residual(
                      g, x, {s.kernel, x.channels * s.expansion, s.channels, s.stride, Swish, x.channels / 4}, Swish,
                      Sigmoid);
              });
    classify(g, g.conv(body, 1280, 1, 1, Swish));
}

/// Ma et al. 2018, at width 1.
void shufflenet_v2(GraphWriter& g, Feature image) {
    const auto unit = [&](Feature x, const Stage& s) {
        const int half = s.channels / 2;
        Feature kept;
        if (s.stride == 1) {
            kept = g.layer("Slice", {x}, half, "-23300=2,-233,-233", 2);
            x = {kept.blob + 1, half};
        } else {
            kept = g.conv(g.depthwise(x, 3, 2, None), half, 1, 1, ReLU);
        }
        x = g.conv(g.depthwise(g.conv(x, half, 1, 1, ReLU), 3, s.stride, None), half, 1, 1, ReLU);
        return g.layer("ShuffleChannel", {g.concat(kept, x)}, s.channels, "0=2");
    };
    const Feature stem = g.max_pool(g.conv(image, 24, 3, 2, ReLU), 3, 2, 1);
    classify(g, g.conv(stack(stem, {{116, 4, 2}, {232, 8, 2}, {464, 4, 2}}, unit), 1024, 1, 1, ReLU));
}

/// He et al. 2016. Stages that expand have bottleneck blocks, with the stride on the 3x3 convolution.
void resnet(GraphWriter& g, Feature image, std::initializer_list<Stage> stages) {
    classify(g, stack(g.max_pool(g.conv(image, 64, 7, 2, ReLU), 3, 2, 1), stages, [&](Feature x, const Stage& s) {
                 const bool bottleneck = s.expansion > 1;
                 Feature y = g.conv(bottleneck ? g.conv(x, s.channels, 1, 1, ReLU) : x, s.channels, 3, s.stride, ReLU);
                 y = g.conv(y, s.channels * s.expansion, bottleneck ? 1 : 3, 1, None);
                 if (s.stride > 1 || x.channels != y.channels) x = g.conv(x, y.channels, 1, s.stride, None);
                 return g.activate(g.add(x, y), ReLU);
             }));
}

void resnet18(GraphWriter& g, Feature x) { resnet(g, x, {{64, 2, 1}, {128, 2, 2}, {256, 2, 2}, {512, 2, 2}}); }
void resnet50(GraphWriter& g, Feature x) {
    resnet(g, x, {{64, 3, 1, 4}, {128, 4, 2, 4}, {256, 6, 2, 4}, {512, 3, 2, 4}});
}

/// Simonyan and Zisserman 2015, configuration D.
void vgg16(GraphWriter& g, Feature x) {
    for (const int channels : {64, 128, 256, 512, 512}) {
        for (int i = 0; i < (channels < 256 ? 2 : 3); i++) x = g.conv(x, channels, 3, 1, ReLU);
        x = g.max_pool(x, 2, 2);
    }
    g.softmax(g.dense(g.dense(g.dense(x, 4096, ReLU, 7 * 7), 4096, ReLU), kClasses));
}

/// Dosovitskiy et al. 2021, the base model on 32-pixel patches.
void vit_b32(GraphWriter& g, Feature x) {
    constexpr int kWidth = 768, kHeads = 12, kDepth = 12, kPatches = 7 * 7;
    const auto learned = [&](int rows) { return g.layer("MemoryData", {}, kWidth, text("0=", kWidth, " 1=", rows)); };
    const auto norm = [&](Feature y) {
        return g.layer("LayerNorm", {y}, kWidth, text("0=", kWidth, " 1=0.000001 2=1"));
    };

    x = g.layer("Reshape", {g.conv(x, kWidth, 32, 32, None, 0)}, kWidth, text("0=", kPatches, " 1=", kWidth));
    x = g.layer("Permute", {x}, kWidth, "0=1");
    x = g.layer("Concat", {learned(1), x}, kWidth);
    x = g.add(x, learned(kPatches + 1));
    for (int block = 0; block < kDepth; block++) {
        x = g.add(x, g.layer("MultiHeadAttention", {norm(x)}, kWidth,
                             text("0=", kWidth, " 1=", kHeads, " 2=", kWidth * kWidth)));
        x = g.add(x, g.linear(g.linear(norm(x), 4 * kWidth, GELU), kWidth));
    }
    x = g.layer("Crop", {x}, kWidth, "-23309=1,0 -23310=1,1 -23311=1,0");
    g.softmax(g.dense(g.layer("Reshape", {norm(x)}, kWidth, text("0=", kWidth)), kClasses));
}

/// Redmon and Farhadi 2018, the tiny model, up to its two grids of raw predictions for 80 classes.
void yolov3_tiny(GraphWriter& g, Feature x) {
    constexpr int kPredictions = 3 * (5 + 80);
    for (const int channels : {16, 32, 64, 128}) x = g.max_pool(g.conv(x, channels, 3, 1, Leaky), 2, 2);
    const Feature fine = g.conv(x, 256, 3, 1, Leaky);
    x = g.layer("Pooling", {g.conv(g.max_pool(fine, 2, 2), 512, 3, 1, Leaky)}, 512, "0=0 1=2 2=1 5=2");
    const Feature coarse = g.conv(g.conv(x, 1024, 3, 1, Leaky), 256, 1, 1, Leaky);
    g.conv(g.conv(coarse, 512, 3, 1, Leaky), kPredictions, 1, 1, None);
    x = g.layer("Interp", {g.conv(coarse, 128, 1, 1, Leaky)}, 128, "0=1 1=2.0 2=2.0");
    g.conv(g.conv(g.concat(x, fine), 256, 3, 1, Leaky), kPredictions, 1, 1, None);
}

/// Shi et al. 2016: super-resolution, three times, in colour.
void espcn(GraphWriter& g, Feature x) {
    x = g.layer("TanH", {g.conv(x, 64, 5, 1, None)}, 64);
    x = g.layer("TanH", {g.conv(x, 32, 3, 1, None)}, 32);
    g.layer("PixelShuffle", {g.conv(x, 3 * 3 * 3, 3, 1, None)}, 3, "0=3");
}

Network network(const char* name, int side, void (*describe)(GraphWriter&, Feature)) {
    GraphWriter writer;
    describe(writer, writer.input(3));
    return {name, side, writer.param_text()};
}

}  // namespace

std::vector<Network> built_in_networks() {
    return {
        network("squeezenet", 227, squeezenet),
        network("mobilenet", 224, mobilenet),
        network("mobilenet_v2", 224, mobilenet_v2),
        network("mobilenet_v3", 224, mobilenet_v3),
        network("shufflenet_v2", 224, shufflenet_v2),
        network("efficientnet_b0", 224, efficientnet_b0),
        network("resnet18", 224, resnet18),
        network("resnet50", 224, resnet50),
        network("vgg16", 224, vgg16),
        network("vit_b32", 224, vit_b32),
        network("yolov3_tiny", 416, yolov3_tiny),
        network("espcn", 256, espcn),
    };
}

}  // namespace tessera::harness
