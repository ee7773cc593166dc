// Every way of loading, and files as people really save them.

#include <clocale>

#include "api/datareader.h"
#include "api/internal/net_state.h"
#include "api/layer_type.h"
#include "format/random_weights.h"
#include "support/net.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

const std::string kGraph = param_text(
    "Input in 0 1 x\n"
    "InnerProduct dot 1 1 x sum 0=1 1=1 2=2\n"
    "BinaryOp half 1 1 sum y 0=2 1=1 2=0.5\n");
const std::string kWeights = bytes_of({0, 3, 4, 1});

std::string binary_graph() {
    using namespace ncnn::LayerType;
    // clang-format off
    const std::vector<int> words{
        7767517, 3, 3,
        Input,        0, 1, 0,                                                -233,
        InnerProduct, 1, 1, 0, 1,  0, 1,  1, 1,  2, 2,                        -233,
        BinaryOp,     1, 1, 1, 2,  0, 2,  1, 1,  2, std::bit_cast<int>(0.5F), -233};
    // clang-format on
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int)};
}

const unsigned char* bytes(const std::string& data) { return reinterpret_cast<const unsigned char*>(data.c_str()); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size()) text.replace(at, from.size(), to);
    return text;
}

class Loading : public OnBothDevices {
protected:
    void expect_the_right_answer() {
        ncnn::Extractor extractor = net->create_extractor();
        ncnn::Mat y;
        ASSERT_EQ(extractor.input(0, mat({1, 2})), 0) << ncnn::get_last_error();
        ASSERT_EQ(extractor.extract(2, y), 0) << ncnn::get_last_error();
        EXPECT_THAT(values(y), ElementsAre(6));
    }
    void expect_to_read(const std::string& graph) {
        ASSERT_EQ(net->load_param(file("模型 é.param", graph).c_str()), 0) << ncnn::get_last_error();
        ASSERT_EQ(net->load_model(file("模型 é.bin", kWeights).c_str()), 0) << ncnn::get_last_error();
        expect_the_right_answer();
    }
};
INSTANTIATE_ON_BOTH_DEVICES(Loading);

TEST_P(Loading, TextAsEditorsSaveIt) {
    std::string utf16 = "\xFF\xFE";
    for (const char letter : replaced(kGraph, "\n", "\r\n")) utf16 += {letter, '\0'};
    for (const std::string& graph :
         {kGraph, replaced(kGraph, "\n", "\r\n"), replaced(kGraph, "\n", "\r"), "\xEF\xBB\xBF" + kGraph, utf16,
          replaced(kGraph, " ", "\t"), replaced(kGraph, " ", "\xC2\xA0"), replaced(kGraph, "\n", "  \n\n"),
          "\n" + kGraph, kGraph.substr(0, kGraph.size() - 1), replaced(kGraph, "half", "половина"),
          replaced(kGraph, "0.5", "+5E-1")}) {
        SCOPED_TRACE(graph);
        expect_to_read(graph);
    }
}

TEST_P(Loading, WithAnUncountedNoopAtTheEnd) {
    expect_to_read(kGraph + "Noop gather 1 1 y output\n");
    EXPECT_THAT(net->output_names(), ElementsAre(testing::StrEq("y")));
}

TEST_P(Loading, InALocaleWithDecimalCommas) {
    struct Commas : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
    };
    const std::locale before = std::locale::global(std::locale(std::locale(), new Commas));
    std::setlocale(LC_NUMERIC, "de_DE.UTF-8");  // where that is installed
    expect_to_read(kGraph);
    std::locale::global(before);
}

TEST_P(Loading, FromMemory) {
    ASSERT_EQ(net->load_param_mem(kGraph.c_str()), 0);
    ASSERT_EQ(net->load_model(bytes(kWeights)), kWeights.size());
    expect_the_right_answer();

    ASSERT_EQ(net->load_param(bytes(binary_graph())), binary_graph().size());
    ASSERT_EQ(net->load_model(bytes(kWeights), kWeights.size()), 0);
    expect_the_right_answer();
}

TEST_P(Loading, GraphAndWeightsFromOneStream) {
    for (const bool is_binary : {false, true}) {
        std::FILE* stream = std::fopen(file("both", (is_binary ? binary_graph() : kGraph) + kWeights).c_str(), "rb");
        EXPECT_EQ(is_binary ? net->load_param_bin(stream) : net->load_param(stream), 0);
        EXPECT_EQ(net->load_model(stream), 0);
        expect_the_right_answer();

        ASSERT_EQ(std::fseek(stream, 0, SEEK_SET), 0);
        const ncnn::DataReaderFromStdio reader(stream);
        EXPECT_EQ(is_binary ? net->load_param_bin(reader) : net->load_param(reader), 0);
        EXPECT_EQ(net->load_model(reader), 0);
        expect_the_right_answer();
        std::fclose(stream);
    }
}

TEST_P(Loading, ThroughAReaderThatOnlyReads) {
    struct Decrypter : ncnn::DataReader {
        size_t read(void* buffer, size_t size) const override {
            size = std::min(size, secret.size());
            std::transform(secret.begin(), secret.begin() + size, static_cast<char*>(buffer), std::bit_not<char>());
            secret.erase(0, size);
            return size;
        }
        mutable std::string secret = kGraph + kWeights;
    } reader;
    std::ranges::transform(reader.secret, reader.secret.begin(), std::bit_not<char>());
    ASSERT_EQ(net->load_param(reader), 0) << ncnn::get_last_error();
    ASSERT_EQ(net->load_model(reader), 0) << ncnn::get_last_error();
    expect_the_right_answer();
}

TEST_P(Loading, ThroughAMemoryReaderWithLongLines) {
    const std::string graph = replaced(kGraph, " 1 1 ", std::string(3000, ' ') + "1 1 ");
    const unsigned char* cursor = bytes(graph);
    const ncnn::DataReaderFromMemory reader(cursor);
    ASSERT_EQ(net->load_param(reader), 0) << ncnn::get_last_error();
    cursor = bytes(kWeights);
    ASSERT_EQ(net->load_model(reader), 0);
    EXPECT_EQ(cursor, bytes(kWeights) + kWeights.size());
    expect_the_right_answer();
}

TEST_P(Loading, EveryNumberTypeOfWeights) {
    const std::string half = std::string("\x47\x6B\x30\x01\x00\x42\x00\x44", 8);
    Floats table(256);
    table[7] = 3;
    table[200] = 4;
    const std::string indexed = "\1\1\1\1" + bytes_of(table) + std::string("\x07\xC8\0\0", 4);
    for (const std::string& matrix : {half, indexed}) {
        ASSERT_EQ(net->load_param_mem(kGraph.c_str()), 0);
        ASSERT_EQ(net->load_model(file("model.bin", matrix + bytes_of({1})).c_str()), 0) << ncnn::get_last_error();
        expect_the_right_answer();
    }
}

TEST_P(Loading, MadeUpWeightsCanBeSavedAndLoaded) {
    const std::string path = file("random.bin", "");
    ASSERT_EQ(net->load_param_mem(kGraph.c_str()), 0);
    std::FILE* stream = std::fopen(path.c_str(), "wb");
    RandomWeights random(5);
    WeightWriter writer(random, stream);
    net->state().load_weights(writer);
    std::fclose(stream);
    const Floats before = run(mat({1, 2}));
    ASSERT_EQ(net->load_model(path.c_str()), 0);
    EXPECT_EQ(run(mat({1, 2})), before);
    EXPECT_THAT(before, ElementsAre(testing::Ne(0)));
}

TEST_P(Loading, NewWeightsLeaveRunningExtractorsAlone) {
    expect_to_read(kGraph);
    ncnn::Extractor old = net->create_extractor();
    ASSERT_EQ(net->load_model(file("other.bin", bytes_of({0, 0, 0, 8})).c_str()), 0);
    EXPECT_THAT(run(mat({1, 2})), ElementsAre(4));
    ncnn::Mat y;
    old.input("x", mat({1, 2}));
    old.extract("y", y);
    EXPECT_THAT(values(y), ElementsAre(6));
}

TEST_P(Loading, AModelWithoutWeightsNeedsNoBin) {
    ASSERT_EQ(net->load_param_mem(param_text("Input in 0 1 x\nAbsVal abs 1 1 x y\n").c_str()), 0);
    EXPECT_THAT(run(mat({-2})), ElementsAre(2));
}

TEST_P(Loading, DescribesLayersAndBlobs) {
    load("Input in 0 1 x -23330=4,3,5,6,7\nSplit fork 1 2 x y b\nReLU relu 1 1 b z 31=16\n");
    EXPECT_THAT(net->input_names(), ElementsAre(testing::StrEq("x")));
    EXPECT_THAT(net->output_names(), ElementsAre(testing::StrEq("y"), testing::StrEq("z")));
    EXPECT_THAT(net->output_indexes(), ElementsAre(1, 3));
    const ncnn::Layer& relu = *net->layers()[2];
    EXPECT_EQ(std::tie(relu.type, relu.name, relu.typeindex, relu.featmask),
              std::tuple("ReLU", "relu", ncnn::LayerType::ReLU, 16));
    EXPECT_THAT(net->layers()[1]->tops, ElementsAre(1, 2));
    const ncnn::Blob& x = net->blobs()[0];
    EXPECT_EQ(std::tie(x.name, x.producer, x.consumer), std::tuple("x", 0, 1));
    EXPECT_EQ(std::tie(x.shape.dims, x.shape.w, x.shape.h, x.shape.c), std::tuple(3, 5, 6, 7));
    net->clear();
    EXPECT_TRUE(net->layers().empty() && net->blobs().empty() && net->input_names().empty());
}

TEST(LayerTypes, TheEnumerationMatchesTheTable) {
    EXPECT_EQ(ncnn::layer_to_index("AbsVal"), ncnn::LayerType::AbsVal);
    EXPECT_EQ(ncnn::layer_to_index("Interp"), ncnn::LayerType::Interp);
    EXPECT_EQ(ncnn::layer_to_index("RotaryEmbed"), ncnn::LayerType::RotaryEmbed);
    EXPECT_EQ(ncnn::layer_to_index("Nothing"), -1);
}

}  // namespace
}  // namespace tessera::test
