// Bad input gets a message that says where, what was expected and what was found.

#include "core/shape.h"
#include "format/param_file.h"
#include "support/net.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

const std::string kGraph = param_text("Input in 0 1 x\nInnerProduct dot 1 1 x y 0=1 2=2\n");
const std::string kWeights = bytes_of({0, 3, 4});
const std::string kLfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12\n";
const std::string kOnnx = "\x08\x07\x12\x07pytorch\x1A";

class Refusing : public OnBothDevices {
protected:
    std::string graph_refusal(std::string_view graph) {
        EXPECT_EQ(net->load_param(file("model.param", graph).c_str()), ncnn::ERROR_INVALID_INPUT);
        EXPECT_TRUE(net->layers().empty());
        return ncnn::get_last_error();
    }
    std::string layer_refusal(const std::string& layers) {
        return graph_refusal(param_text("Input in 0 1 x\n" + layers));
    }
    std::string weights_refusal(std::string_view weights, const std::string& graph = kGraph) {
        EXPECT_EQ(net->load_param_mem(graph.c_str()), 0) << ncnn::get_last_error();
        EXPECT_EQ(net->load_model(file("model.bin", weights).c_str()), ncnn::ERROR_INVALID_INPUT);
        return ncnn::get_last_error();
    }

    /// Whatever went wrong, the same Net can be loaded again.
    void TearDown() override {
        ASSERT_EQ(net->load_param_mem(kGraph.c_str()), 0);
        ASSERT_EQ(net->load_model(file("good.bin", kWeights).c_str()), 0);
        EXPECT_THAT(run(mat({1, 2})), ElementsAre(11));
    }
};
INSTANTIATE_ON_BOTH_DEVICES(Refusing);

TEST_P(Refusing, OtherKindsOfFile) {
    EXPECT_THAT(graph_refusal(kLfsPointer), Says("model.param", "git lfs pull"));
    EXPECT_THAT(graph_refusal(kOnnx), Says("ONNX", "pnnx"));
    EXPECT_THAT(graph_refusal(kWeights), Says("swapped"));
    EXPECT_THAT(graph_refusal(""), Says("found nothing"));
    EXPECT_THAT(weights_refusal(kLfsPointer), Says("model.bin", "git lfs pull"));
    EXPECT_THAT(weights_refusal(kOnnx), Says("ONNX"));
    EXPECT_THAT(weights_refusal(kGraph), Says("found a text .param file"));
    EXPECT_NE(net->load_param("no/such.param"), 0);
    EXPECT_THAT(log.back(), Says("no/such.param", "No such file"));
}

TEST_P(Refusing, WeightsOfAnotherModel) {
    EXPECT_THAT(weights_refusal(bytes_of({0, 3})), Says("'dot'", "model.bin", "expected 8 bytes", "found 4"));
    EXPECT_THAT(weights_refusal(bytes_of({0, 3, 4, 5})), Says("another model", "expected 12 bytes", "found 16"));
    EXPECT_THAT(refusal(mat({1, 2})), Says("no model is loaded"));
}

TEST_P(Refusing, HeadersThatDisagreeWithTheBody) {
    EXPECT_THAT(graph_refusal("7767517\n2 2\nInput in 0 1 x\n"), Says("declares 2 layers", "after 1"));
    EXPECT_THAT(graph_refusal("7767517\n1 2\nInput in 0 1 x\nReLU r 1 1 x y\n"), Says(":4", "declares 1 layers"));
    EXPECT_THAT(graph_refusal("7767517\n2 1\nInput in 0 1 x\nReLU r 1 1 x y\n"), Says(":4", "declares 1 blobs"));
}

TEST_P(Refusing, BrokenLines) {
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 0=\n"), Says("model.param:4", "'r'", "parameter 0"));
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 0 1\n"), Says(":4", "expected id=value, found '0'"));
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 0=1.5.2\n"), Says(":4", "'1.5.2'"));
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 0=0,5\n"), Says(":4", "expected one number, found a list of 2"));
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 40=1\n"), Says(":4", "0 to 31, found 40"));
    EXPECT_THAT(layer_refusal("ReLU r 1 2 x y 0=1\n"), Says(":4", "found the parameter '0=1'"));
    EXPECT_THAT(layer_refusal("Permute p 1 1 x y 0=99\n"), Says(":4", "Permute", "99"));
    EXPECT_THAT(layer_refusal("Convolution c 1 1 x y 0=1 1=1 3=0 6=1\n"), Says(":4", "Convolution", "found 0"));
    EXPECT_THAT(layer_refusal("Magic m 1 1 x y\nWand w 1 1 y z\n"), Says("'Magic' (line 4)", "'Wand' (line 5)"));
}

TEST_P(Refusing, BrokenGraphs) {
    EXPECT_THAT(layer_refusal("BinaryOp a 2 1 x z y\nReLU b 1 1 y z\n"), Says("cycle", ":5"));
    EXPECT_THAT(layer_refusal("ReLU a 1 1 x y\nReLU b 1 1 x y\n"), Says(":5", "'y' is already an output of layer 'a'"));
}

TEST_P(Refusing, InputPastTheLimits) {
    EXPECT_THAT(graph_refusal("7767517\n2000000000 1\n"), Says(text(kMaxLayers), "2000000000"));
    EXPECT_THAT(graph_refusal("7767517\n1 99999999999\n"), Says(text(kMaxBlobs)));
    EXPECT_THAT(layer_refusal("ReLU " + std::string(kMaxNameBytes + 1, 'n') + " 1 1 x y\n"), Says("limit"));
    EXPECT_THAT(layer_refusal("ReLU r 1 1 x y 0=" + std::string(kMaxLineBytes, '0') + "\n"),
                Says(":4: the line", "limit"));
    EXPECT_THAT(layer_refusal("Slice s 1 1 x y -23300=2000000000,1\n"), Says("expected 2000000000 values, found 1"));
    EXPECT_THAT(weights_refusal(kWeights, param_text("MemoryData m 0 1 y 0=40000 1=50000\n")),
                Says("expected 8000000000 bytes"));

    load("Input in 0 1 x\nPadding pad 1 1 x y 0=100000 1=100000 2=100000 3=100000\n");
    EXPECT_THAT(refusal(random_mat(2, 2, 1)), Says("'pad'", text(kMaxElements)));
}

TEST_P(Refusing, ShapesThatDoNotFit) {
    load("Input in 0 1 x\nMemoryData data 0 1 b 0=3 1=2\nConcat join 2 1 x b y\n");
    EXPECT_THAT(refusal(mat({1, 2, 3, 4}).reshape(2, 2)), Says("'join' (Concat)", "2", "3"));
    load("Input in 0 1 x\nConvolution conv 1 1 x y 0=1 1=1 6=3\n");
    EXPECT_THAT(refusal(random_mat(2, 2, 4)), Says("'conv'", "3", "4"));
    EXPECT_EQ(run(random_mat(2, 2, 3)).size(), 4);
}

TEST_P(Refusing, AResizeByAScaleThatGivesNoPositions) {
    for (const char* scale : {"0.0", "-2.0", "1e-30"}) {
        load(text("Input in 0 1 x\nInterp grow 1 1 x y 0=3 4=5 1=", scale, "\n"));
        EXPECT_THAT(refusal(mat({1, 2, 3, 4}).reshape(2, 2)), Says("'grow'", "cannot scale"));
    }
}

TEST_P(Refusing, MisusedExtractors) {
    EXPECT_THAT(refusal(mat({1})), Says("no model is loaded"));
    ASSERT_EQ(net->load_param_mem(kGraph.c_str()), 0);
    EXPECT_THAT(refusal(mat({1})), Says("'dot'", "call load_model"));

    load("Input in 0 2 x other\nBinaryOp sum 2 1 x other output\n");
    EXPECT_THAT(refusal(mat({1}), "output"), Says("'sum'", "'other' was never fed"));
    EXPECT_THAT(refusal(mat({1}), "Outptu"), Says("'Outptu'", "nearest name is 'output'"));
    EXPECT_THAT(refusal(mat({1}), nullptr), Says("null"));
    ncnn::Mat result;
    EXPECT_NE(net->create_extractor().extract(3, result), 0);
    EXPECT_THAT(log.back(), Says("0 to 2, found 3"));
}

TEST_P(Refusing, ABadInputDoesNotLeaveTheLastOneInPlace) {
    load("Input in 0 1 x\nReLU relu 1 1 x y\n");
    EXPECT_THAT(refusal(ncnn::Mat()), Says("'x' is empty"));
    ncnn::Extractor extractor = net->create_extractor();
    ASSERT_EQ(extractor.input("x", mat({1})), 0);
    EXPECT_NE(extractor.input("x", ncnn::Mat(2, sizeof(double))), 0);
    EXPECT_THAT(log.back(), Says("fp32", "8 bytes"));
    ncnn::Mat y;
    EXPECT_NE(extractor.extract("y", y), 0);
}

TEST_P(Refusing, AGpuThatIsNotThere) {
    ncnn::Net other;
    other.opt.use_vulkan_compute = true;
    other.set_vulkan_device(99);
    EXPECT_NE(other.load_param_mem(kGraph.c_str()), 0);
    EXPECT_THAT(log.back(), Says("GPU index", "99"));
}

TEST_P(Refusing, WithControlCharactersEscaped) {
    EXPECT_THAT(layer_refusal("ReLU \x1B[2J%s%n 1 1 x y 0=\n"), Says("'\\x1b[2J%s%n'"));
}

}  // namespace
}  // namespace tessera::test
