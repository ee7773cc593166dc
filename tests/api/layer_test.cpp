// Apps' own layers, and built-in layers on their own.

#include "api/layer_type.h"
#include "support/net.h"

namespace tessera::test {
namespace {

using ncnn::Mat;
using ncnn::Option;
using testing::ElementsAre;

/// y = gain * x + offset, with the gain as parameter 0 and the offset as a weight. It notes what is called.
class Affine : public ncnn::Layer {
public:
    explicit Affine(std::string& calls) : calls_(calls) { one_blob_only = support_inplace = true; }

    int load_param(const ncnn::ParamDict& params) override {
        calls_ += "param ";
        gain_ = params.get(0, 1);
        return gain_ == 0 ? -7 : 0;
    }
    int load_model(const ncnn::ModelBin& weights) override {
        calls_ += "model ";
        offset_ = weights.load(1, 1);
        return 0;
    }
    int create_pipeline(const Option& /*opt*/) override { return calls_ += "create ", 0; }
    int destroy_pipeline(const Option& /*opt*/) override { return calls_ += "destroy ", 0; }
    int forward_inplace(Mat& blob, const Option& /*opt*/) const override {
        for (int i = 0; i < blob.w; i++) blob[i] = static_cast<float>(gain_) * blob[i] + offset_[0];
        return blob.dims == 1 ? 0 : ncnn::ERROR_NO_MEMORY;
    }

private:
    std::string& calls_;
    int gain_ = 1;
    Mat offset_;
};

/// Gives a view of the start of its first input, and its second input's width.
struct Peek : ncnn::Layer {
    int forward(const std::vector<Mat>& inputs, std::vector<Mat>& outputs, const Option& /*opt*/) const override {
        outputs = {inputs[0].range(0, 1), mat({static_cast<float>(inputs[1].w)})};
        return 0;
    }
};
DEFINE_LAYER_CREATOR(Peek)

class CustomLayers : public OnBothDevices {
protected:
    ~CustomLayers() override { net = nullptr; }

    template <class Type>
    void register_affine(Type type) {
        const auto create = [](void* calls) -> ncnn::Layer* { return new Affine(*static_cast<std::string*>(calls)); };
        const auto destroy = [](ncnn::Layer* layer, void* calls) {
            *static_cast<std::string*>(calls) += "delete";
            delete layer;
        };
        ASSERT_EQ(net->register_custom_layer(type, create, destroy, &calls), 0);
    }
    int load_with(const std::string& layers, const Floats& weights) {
        if (const int status = net->load_param_mem(param_text("Input in 0 1 x\n" + layers).c_str())) return status;
        return net->load_model(file("model.bin", bytes_of(weights)).c_str());
    }

    std::string calls;
};
INSTANTIATE_ON_BOTH_DEVICES(CustomLayers);

TEST_P(CustomLayers, RunBetweenBuiltInOnesAndOutliveTheirNet) {
    register_affine("Affine");
    ASSERT_EQ(load_with("AbsVal abs 1 1 x a\nAffine own 1 1 a b 0=3\nBinaryOp sum 2 1 b a y\n", {10}), 0);
    {
        ncnn::Extractor extractor = net->create_extractor();
        net->clear();
        Mat y;
        extractor.input("x", mat({-1, 2}));
        extractor.extract("y", y);
        EXPECT_THAT(values(y), ElementsAre(14, 18));
        EXPECT_EQ(calls, "param model create ");
    }
    EXPECT_EQ(calls, "param model create destroy delete");
}

TEST_P(CustomLayers, WorkOnACopyOfTheCallersInputOnceForEachItem) {
    register_affine("Affine");
    ASSERT_EQ(load_with("Affine own 1 1 x y 0=2\n", {1}), 0);
    Mat x(1, sizeof(float), 1, 2);
    x.batch(0)[0] = 3;
    x.batch(1)[0] = 4;
    EXPECT_THAT(run(x), ElementsAre(7, 9));
    EXPECT_THAT(values(x), ElementsAre(3, 4));
}

TEST_P(CustomLayers, QuantisedBlobsAreNotQuantisedAgainAfterThemOrWhenFed) {
    register_affine("Affine");
    // The product's weight is 1, and its input's scale is 10.
    ASSERT_EQ(load_with("Quantize q 1 1 x q 0=1\nAffine own 1 1 q b\nInnerProduct p 1 1 q p 0=1 2=1 8=1\n"
                        "BinaryOp sum 2 1 b p y\n",
                        {10, 0, 0, 1, 1, 10}),
              0);
    EXPECT_THAT(run(mat({0.5F})), ElementsAre(testing::FloatEq(5.5F)));

    Mat quantised(1, size_t{1}), p;
    *static_cast<signed char*>(quantised.data) = 5;
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("q", quantised);
    extractor.extract("p", p);
    EXPECT_THAT(values(p), ElementsAre(testing::FloatEq(0.5F)));
}

TEST_P(CustomLayers, MayReturnViewsAndTakeEmptyInputs) {
    net->register_custom_layer("Peek", Peek_layer_creator);
    load("Input in 0 2 x other\nPeek peek 2 2 x other first width\nConcat join 2 1 first width y\n");
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", mat({5, 6}));
    extractor.input("other", Mat());
    Mat y;
    ASSERT_EQ(extractor.extract("y", y), 0) << ncnn::get_last_error();
    EXPECT_THAT(values(y), ElementsAre(5, 0));
}

TEST_P(CustomLayers, ReplaceBuiltInTypesAndSingleLayers) {
    net->register_custom_layer("Rectify", [](void*) { return ncnn::create_layer("ReLU"); });
    register_affine(ncnn::LayerType::Sigmoid);
    ASSERT_EQ(net->load_param_mem(
                  param_text("Input in 0 1 x\nRectify r 1 1 x a 0=0.5\nSigmoid s 1 1 a b\nTanH t 1 1 b y\n").c_str()),
              0);
    ncnn::Layer*& last = net->mutable_layers().back();
    auto* own = new Affine(calls);
    own->tops = last->tops;
    delete std::exchange(last, own);
    ASSERT_EQ(net->load_model(file("model.bin", bytes_of({10, 100})).c_str()), 0) << ncnn::get_last_error();
    EXPECT_THAT(run(mat({-2, 2})), ElementsAre(109, 112));
}

TEST_P(CustomLayers, HaveNumbersInBinaryFiles) {
    register_affine(ncnn::LayerType::CustomBit + 3);
    const int graph[] = {7767517, 2, 2,   ncnn::LayerType::Input, 0, 1, 0, -233, ncnn::LayerType::CustomBit + 3, 1, 1,
                         0,       1, -233};
    EXPECT_EQ(net->load_param(reinterpret_cast<const unsigned char*>(graph)), sizeof graph);
    EXPECT_EQ(calls, "param ");
}

TEST_P(CustomLayers, FailuresNameTheLayer) {
    register_affine("Affine");
    EXPECT_NE(load_with("Affine own 1 1 x y 0=0\n", {1}), 0);
    EXPECT_THAT(log.back(), Says("'own'", "load_param returned -7"));
    EXPECT_EQ(calls, "param delete");
    EXPECT_NE(load_with("Affine own 1 1 x y 0=1.5\n", {1}), 0);
    EXPECT_THAT(log.back(), Says("'own'", "integer, found 1.5"));
    EXPECT_NE(load_with("Affine own 1 1 x y\n", {}), 0);
    EXPECT_THAT(log.back(), Says("'own'", "cut short"));
    ASSERT_EQ(load_with("Affine own 1 1 x y\n", {1}), 0);
    EXPECT_THAT(refusal(random_mat(1, 1, 1)), Says("'own' (Affine)", "returned -100"));
}

using OnItsOwn = NetFixture;

std::unique_ptr<ncnn::Layer> layer_with(const char* type, const ncnn::ParamDict& params) {
    std::unique_ptr<ncnn::Layer> layer(ncnn::create_layer_cpu(type));
    EXPECT_EQ(layer->load_param(params), 0);
    EXPECT_EQ(layer->create_pipeline({}), 0);
    return layer;
}

TEST_F(OnItsOwn, ALayerTakesWeightsFromMats) {
    ncnn::ParamDict params;
    params.set(0, 1);
    params.set(2, 2);
    const auto layer = layer_with("InnerProduct", params);
    Mat y;
    EXPECT_NE(layer->forward(mat({1, 2}), y, {}), 0);
    const Mat too_few = mat({3}), weights = mat({3, 4});
    EXPECT_NE(layer->load_model(ncnn::ModelBinFromMatArray(&too_few)), 0);
    ASSERT_EQ(layer->load_model(ncnn::ModelBinFromMatArray(&weights)), 0);
    ASSERT_EQ(layer->forward(mat({1, 2}), y, {}), 0);
    EXPECT_THAT(values(y), ElementsAre(11));
}

TEST_F(OnItsOwn, ALayerWorksInPlaceOnAView) {
    const Mat whole = mat({-1, -2, -3});
    Mat view = whole.range(1, 1);
    ASSERT_EQ(layer_with("AbsVal", {})->forward_inplace(view, {}), 0);
    EXPECT_THAT(values(whole), ElementsAre(-1, 2, -3));
}

TEST_F(OnItsOwn, ALayerHasAsManyBlobsAsItIsGiven) {
    ncnn::ParamDict params;
    Mat sizes(2);
    sizes.fill(-233);
    params.set(0, sizes);
    std::vector<Mat> halves(2), joined(1);
    ASSERT_EQ(layer_with("Slice", params)->forward({mat({1, 2, 3, 4})}, halves, {}), 0);
    ASSERT_EQ(layer_with("Concat", {})->forward({halves[1], halves[0], halves[1]}, joined, {}), 0);
    EXPECT_THAT(values(joined[0]), ElementsAre(3, 4, 1, 2, 3, 4));
}

TEST_F(OnItsOwn, ANetsLayerKeepsItsWeights) {
    load("Input in 0 1 x\nInnerProduct dot 1 1 x y 0=2 2=4\n");
    Mat y;
    ASSERT_EQ(net->layers()[1]->forward(mat({1, 2}), y, net->opt), 0);
    EXPECT_EQ(values(y), run(mat({1, 2})));
}

TEST_F(OnItsOwn, AParamDictKeepsTypes) {
    ncnn::ParamDict params;
    params.set(0, 2);
    params.set(1, 0.5F);
    params.set(2, mat({1.5, 2}));
    params.set(3, "text");
    const ncnn::ParamDict copy = params;
    EXPECT_EQ((std::vector{copy.type(0), copy.type(1), copy.type(2), copy.type(3), copy.type(4)}),
              (std::vector{2, 3, 4, 7, 0}));
    EXPECT_EQ(copy.get(0, 0.0F), 2);
    EXPECT_THAT(values(copy.get(2, Mat())), ElementsAre(1.5, 2));
    EXPECT_EQ(copy.get(3, ""), "text");
    EXPECT_EQ(copy.get(4, 9), 9);
}

}  // namespace
}  // namespace tessera::test
