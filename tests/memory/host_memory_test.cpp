#include "memory/faulty_heap.h"
#include "support/net.h"

namespace tessera::test {
namespace {

struct Negate : ncnn::Layer {
    Negate() { one_blob_only = support_inplace = true; }
    int forward_inplace(ncnn::Mat& blob, const ncnn::Option& /*opt*/) const override {
        for (int i = 0; i < blob.w; i++) blob[i] = -blob[i];
        return 0;
    }
};
DEFINE_LAYER_CREATOR(Negate)

class HostMemory : public NetFixture {
protected:
    HostMemory() {
        ncnn::set_log_callback([](const char*, void*) {});
    }
    ~HostMemory() override { largest_allocation = SIZE_MAX; }
};

TEST_F(HostMemory, AnyAllocationMayFail) {
    const std::string graph = param_text(
        "Input in 0 1 x\n"
        "Convolution conv 1 1 x a 0=2 1=3 4=1 5=1 6=36 9=1\n"
        "Split fork 1 2 a b c\n"
        "ConvolutionDepthWise depthwise 1 1 b d 0=2 1=3 4=1 6=18 7=2\n"
        "Concat join 2 1 c d e\n"
        "Interp grow 1 1 e f 0=2 1=2.0 2=2.0\n"
        "Pooling pool 1 1 f g 0=1 4=1\n"
        "Negate own 1 1 g h\n"
        "InnerProduct dot 1 1 h i 0=2 2=8\n"
        "Softmax softmax 1 1 i y\n");
    Floats numbers = values(random_mat(1 + 36 + 2 + 1 + 18 + 1 + 8, 1, 1));
    numbers[0] = numbers[39] = numbers[58] = 0;  // the tags
    const std::string weights = file("model.bin", bytes_of(numbers));
    const ncnn::Mat x = random_mat(4, 4, 2);

    const auto load_and_run = [&](ncnn::Net& own, ncnn::Mat& y) {
        if (const int status = own.register_custom_layer("Negate", Negate_layer_creator)) return status;
        if (const int status = own.load_param_mem(graph.c_str())) return status;
        if (const int status = own.load_model(weights.c_str())) return status;
        ncnn::Extractor extractor = own.create_extractor();
        const int status = extractor.input("x", x);
        return status != 0 ? status : extractor.extract("y", y);
    };
    ncnn::Mat expected;
    ASSERT_EQ(load_and_run(*net, expected), 0) << ncnn::get_last_error();

    const int64_t live_before = live_allocations;
    int64_t fault = 0;
    for (bool was_reached = true; was_reached; fault++) {
        {
            ncnn::Net own;
            own.opt = net->opt;
            own.opt.num_threads = 2;
            ncnn::Mat y;
            allocations_until_fault = fault;
            const int status = load_and_run(own, y);
            was_reached = std::exchange(allocations_until_fault, -1) < 0;
            if (status != 0) {
                ASSERT_EQ(status, ncnn::ERROR_NO_MEMORY) << fault << ": " << ncnn::get_last_error();
                ASSERT_EQ(load_and_run(own, y), 0) << fault << ": " << ncnn::get_last_error();
            }
            ASSERT_EQ(values(y), values(expected)) << fault;
        }
        ASSERT_EQ(live_allocations, live_before) << fault;
    }
    EXPECT_GT(fault, 100);
}

TEST_F(HostMemory, ARunThatIsTooLargeSaysHowLargeAndASmallerOneWorks) {
    load("Input in 0 1 x\nInterp grow 1 1 x y 0=1 1=100.0 2=100.0\n");
    largest_allocation = 1 << 20;
    EXPECT_THAT(refusal(random_mat(10, 10, 1)), testing::ContainsRegex("out of host memory: 4000... bytes needed"));
    EXPECT_EQ(run(random_mat(1, 1, 1)).size(), 10'000);
}

TEST_F(HostMemory, NothingIsAllocatedOnTheWordOfAHeader) {
    const std::string weights = file("model.bin", bytes_of({0, 1}));
    const int binary[] = {7767517, 1'000'000, 4'000'000, 0, 4'000'000, 0};
    const std::string binary_graph = file("model.param.bin", {reinterpret_cast<const char*>(binary), sizeof binary});
    largest_allocation = 64 << 10;
    EXPECT_EQ(net->load_param_mem("7767517\n1000000 4000000\nInput in 0 4000000 x\n"), ncnn::ERROR_INVALID_INPUT);
    EXPECT_EQ(net->load_param_bin(binary_graph.c_str()), ncnn::ERROR_INVALID_INPUT);
    ASSERT_EQ(net->load_param_mem(param_text("Input in 0 1 x\nInnerProduct dot 1 1 x y 0=1000 2=2000000000\n").c_str()),
              0);
    EXPECT_EQ(net->load_model(weights.c_str()), ncnn::ERROR_INVALID_INPUT);
}

}  // namespace
}  // namespace tessera::test
