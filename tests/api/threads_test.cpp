#include <thread>

#include "support/net.h"

namespace tessera::test {
namespace {

constexpr int kThreads = 4;
constexpr std::string_view kLayers =
    "Input in 0 1 x\n"
    "Convolution conv 1 1 x a 0=8 1=3 4=1 5=1 6=288 9=1\n"
    "Pooling pool 1 1 a b 0=0 1=2 2=2\n"
    "Convolution mix 1 1 b y 0=4 1=1 6=32\n";

void in_threads(const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < kThreads; thread++) threads.emplace_back(work, thread);
}

using Threads = OnBothDevices;
INSTANTIATE_ON_BOTH_DEVICES(Threads);

TEST_P(Threads, OneNetGivesTheSerialResultsBitForBit) {
    net->opt.use_fp16_storage = true;
    load(kLayers);
    // More shapes than a Net keeps plans for, so that plans are dropped while others run. The count is prime.
    constexpr int kShapes = 149;
    std::vector<ncnn::Mat> inputs;
    for (int i = 0; i < kShapes; i++) inputs.push_back(random_mat(4 + i, 2, 4, i));

    std::vector results(kThreads, std::vector<Floats>(kShapes));
    in_threads([&](int thread) {
        for (int i = 0; i < kShapes; i++) {
            const int which = (i * (thread + 1) + thread) % kShapes;
            results[thread][which] = run(inputs[which]);
        }
    });
    for (int i = 0; i < kShapes; i++) {
        const Floats serial = run(inputs[i]);
        for (const std::vector<Floats>& of_thread : results) EXPECT_EQ(of_thread[i], serial) << "shape " << i;
    }
}

TEST_P(Threads, NetsLoadRunAndGoAtTheSameTime) {
    const std::string weights = bytes_of({0, 3, 4});
    in_threads([&](int thread) {
        ncnn::Net own;
        own.opt = net->opt;
        ASSERT_EQ(own.load_param_mem(param_text("Input in 0 1 x\nInnerProduct dot 1 1 x y 0=1 2=2\n").c_str()), 0);
        ASSERT_NE(own.load_model(reinterpret_cast<const unsigned char*>(weights.data())), 0);
        ncnn::Extractor extractor = own.create_extractor();
        ncnn::Mat y;
        extractor.input("x", mat({static_cast<float>(thread), 1}));
        extractor.extract("y", y);
        EXPECT_EQ(values(y), Floats{3.0F * static_cast<float>(thread) + 4});
    });
}

TEST_P(Threads, EachHasItsOwnLastError) {
    load(kLayers);
    in_threads([&](int thread) {
        const std::string name = "missing" + std::to_string(thread);
        for (int i = 0; i < 20; i++) EXPECT_THAT(refusal(mat({1}), name.c_str()), Says(name));
    });
}

}  // namespace
}  // namespace tessera::test
