// Ordinary use gives the right answer.

#include <sys/mman.h>
#include <unistd.h>

#include "support/net.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

constexpr std::string_view kChain =
    "Input in 0 1 x\n"
    "BinaryOp twice 1 1 x inner 0=2 1=1 2=2.0\n"
    "BinaryOp plus 1 1 inner y 0=0 1=1 2=1.0\n";

Floats extracted(ncnn::Extractor& extractor, const char* blob) {
    ncnn::Mat result;
    EXPECT_EQ(extractor.extract(blob, result), 0) << ncnn::get_last_error();
    return values(result);
}

using Extracting = OnBothDevices;
INSTANTIATE_ON_BOTH_DEVICES(Extracting);

TEST_P(Extracting, InfinityIsANumber) {
    load("Input in 0 1 x\nClip clip 1 1 x y 0=-inf 1=inf\n");
    EXPECT_THAT(run(mat({3})), ElementsAre(3));
}

TEST_P(Extracting, AnIntegerMayStandForAFloat) {
    load("Input in 0 1 x\nBinaryOp times 1 1 x y 0=2 1=1 2=2\n");
    EXPECT_THAT(run(mat({1})), ElementsAre(2));
}

TEST_P(Extracting, Yolov3MasksMayBeTheBitsOfFloats) {
    // One box in one cell. The mask is 1.0, which picks the anchor of 4 by 2 pixels in a picture of 8 by 8.
    load("Input in 0 1 x\nYolov3DetectionOutput boxes 1 1 x y 0=1 1=1 4=1.0,1.0,4.0,2.0 5=1065353216, 6=8.0,\n");
    EXPECT_THAT(run(mat({0, 0, 0, 0, 30, 30}).reshape(1, 1, 6)),
                testing::Pointwise(testing::FloatNear(1e-5), Floats{1, 1, 0.25, 0.375, 0.75, 0.625}));
}

TEST_P(Extracting, NamesAreOnlyText) {
    load("Input in 0 1 x\nAbsVal */#error\"\\ 1 1 x %s};/*\nReLU $(name)\xFF 1 1 %s};/* y\n");
    EXPECT_THAT(run(mat({-2})), ElementsAre(2));
}

TEST_P(Extracting, AResultMayTakeThePlaceOfTheInput) {
    load(kChain);
    ncnn::Extractor extractor = net->create_extractor();
    ncnn::Mat both = mat({3});
    extractor.input("x", both);
    ASSERT_EQ(extractor.extract("y", both), 0);
    EXPECT_THAT(values(both), ElementsAre(7));
}

TEST_P(Extracting, OneBlobFeedsTwoLayersWithoutASplit) {
    load("Input in 0 1 x\nReLU relu 1 1 x a\nAbsVal abs 1 1 x b\nBinaryOp sum 2 1 a b y\n");
    EXPECT_THAT(run(mat({-3, 2})), ElementsAre(3, 4));
}

TEST_P(Extracting, LayersMayComeInAnyOrder) {
    load("AbsVal abs 1 1 a y\nUnaryOp square 1 1 x a 0=4\nInput in 0 1 x\n");
    EXPECT_THAT(run(mat({-3})), ElementsAre(9));
}

TEST_P(Extracting, AnyBlobInAnyOrderAndAgain) {
    load(kChain);
    for (int round = 0; round < 3; round++) {
        ncnn::Extractor extractor = net->create_extractor();
        extractor.set_light_mode(true);
        extractor.input("x", mat({3}));
        EXPECT_THAT(extracted(extractor, "y"), ElementsAre(7));
        EXPECT_THAT(extracted(extractor, "inner"), ElementsAre(6));
        EXPECT_THAT(extracted(extractor, "x"), ElementsAre(3));
        EXPECT_THAT(extracted(extractor, "y"), ElementsAre(7));
    }
}

TEST_P(Extracting, FeedingAgainGivesTheNewResult) {
    load(kChain);
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", mat({3}));
    EXPECT_THAT(extracted(extractor, "inner"), ElementsAre(6));
    extractor.input("x", mat({4, 5}));
    EXPECT_THAT(extracted(extractor, "y"), ElementsAre(9, 11));

    extractor.input("inner", mat({100}));
    EXPECT_THAT(extracted(extractor, "y"), ElementsAre(101));
    extractor.input("inner", ncnn::Mat());
    EXPECT_THAT(extracted(extractor, "y"), ElementsAre(9, 11));
}

TEST_P(Extracting, ACopyHasTheSameInputsAndGoesItsOwnWay) {
    load(kChain);
    ncnn::Extractor first = net->create_extractor();
    first.input("x", mat({3}));
    ncnn::Extractor second = first;
    first.clear();
    EXPECT_THAT(extracted(second, "y"), ElementsAre(7));
    ncnn::Mat y;
    EXPECT_EQ(first.extract("y", y), ncnn::ERROR_INVALID_INPUT);
    first = second;
    EXPECT_THAT(extracted(first, "y"), ElementsAre(7));
}

TEST_P(Extracting, OneMaskChannelIsSharedByAllHeads) {
    load("Input in 0 2 x mask\nSDPA attend 4 1 x x x mask y 5=1\n");
    const ncnn::Mat x = random_mat(4, 2, 3);
    const float hidden = -std::numeric_limits<float>::infinity();
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", x);
    extractor.input("mask", mat({0, hidden, hidden, 0}).reshape(2, 2, 1));
    EXPECT_THAT(extracted(extractor, "y"), testing::Pointwise(testing::FloatNear(1e-6), values(x)));
}

TEST_P(Extracting, TheCallersMemoryIsReadWithinBoundsAndNotWritten) {
    load("Input in 0 1 x\nReLU relu 1 1 x y\n");
    const size_t page = sysconf(_SC_PAGESIZE);
    auto* pages =
        static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    auto* end = reinterpret_cast<float*>(pages + page);
    // Two channels of three, with no gap after the second.
    std::ranges::copy(Floats{-1, 2, -3, 99, 4, -5, 6}, end - 7);
    ASSERT_EQ(mprotect(pages, page, PROT_READ) | mprotect(end, page, PROT_NONE), 0);
    EXPECT_THAT(run(ncnn::Mat(3, 1, 2, end - 7)), ElementsAre(0, 2, 0, 4, 0, 6));
    EXPECT_THAT(run(ncnn::Mat(1, 3, end - 3)), ElementsAre(4, 0, 6));
    munmap(pages, 2 * page);
}

TEST_P(Extracting, ResultsShareMemoryWithNothing) {
    load("Input in 0 1 x\nSplit fork 1 2 x a b\nMemoryData data 0 1 y 0=2\n");
    const ncnn::Mat x = mat({1, 2});
    const Floats constant = run(x);
    ncnn::Extractor extractor = net->create_extractor();
    extractor.input("x", x);
    for (const char* blob : {"x", "a", "y"}) {
        ncnn::Mat result;
        extractor.extract(blob, result);
        result.fill(9.0F);
    }
    EXPECT_THAT(values(x), ElementsAre(1, 2));
    EXPECT_THAT(extracted(extractor, "b"), ElementsAre(1, 2));
    EXPECT_EQ(run(x), constant);
}

TEST_P(Extracting, AResultIsOneAllocationFromTheBlobAllocator) {
    struct Counting : ncnn::Allocator {
        void* fastMalloc(size_t size) override { return made.emplace_back(ncnn::fastMalloc(size)); }
        void fastFree(void* pointer) override { ncnn::fastFree(pointer); }
        std::vector<void*> made;
    } allocator;
    load(kChain);
    ncnn::Extractor extractor = net->create_extractor();
    extractor.set_blob_allocator(&allocator);
    extractor.input("x", random_mat(3, 3, 2));
    ncnn::Mat y;
    extractor.extract("y", y);
    EXPECT_THAT(allocator.made, ElementsAre(y.data));
    EXPECT_EQ(y.cstep, 12);
}

TEST_P(Extracting, PackedAndNarrowInputsAreConverted) {
    load(kChain);
    const ncnn::Mat x = mat({1, 2, 3, 4, 5, 6, 7, 8}).reshape(2, 1, 4);
    const Floats expected = run(x);
    ncnn::Mat packed, half, brain;
    ncnn::convert_packing(x, packed, 4);
    ncnn::cast_float32_to_float16(packed, half);
    ncnn::cast_float32_to_bfloat16(x, brain);
    EXPECT_EQ(run(packed), expected);
    EXPECT_EQ(run(half), expected);
    net->opt.use_bf16_storage = true;
    EXPECT_EQ(run(brain), expected);
}

TEST_P(Extracting, ABatchGivesEachItemsResult) {
    load("Input in 0 1 x\nConvolution conv 1 1 x y 0=2 1=3 5=1 6=54\n");
    const ncnn::Mat batch = random_mat(5, 4, 3, 0, 3);
    Floats expected;
    for (int item = 0; item < batch.n; item++) std::ranges::copy(run(batch.batch(item)), std::back_inserter(expected));
    EXPECT_THAT(run(batch), testing::Pointwise(testing::FloatNear(1e-5), expected));
}

TEST_P(Extracting, ABranchThatCannotRunDoesNotSpoilAnother) {
    load("Input in 0 2 x unfed\nReLU relu 1 1 x y\nReshape wrong 1 1 x bad 0=7\nAbsVal abs 1 1 unfed z\n");
    EXPECT_THAT(run(mat({1, -1})), ElementsAre(1, 0));
    EXPECT_THAT(log, testing::IsEmpty());
}

TEST_P(Extracting, NetsExtractorsAndResultsMayGoInAnyOrder) {
    load(kChain);
    auto extractor = std::make_unique<ncnn::Extractor>(net->create_extractor());
    net = nullptr;
    ncnn::destroy_gpu_instance();
    ncnn::Mat y;
    extractor->input("x", mat({3}));
    EXPECT_EQ(extractor->extract("y", y), 0);
    extractor = nullptr;
    EXPECT_THAT(values(y), ElementsAre(7));
}

}  // namespace
}  // namespace tessera::test
