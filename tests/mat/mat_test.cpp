#include "api/mat.h"

#include <gmock/gmock.h>

#include <numeric>

namespace ncnn {
namespace {

using testing::ElementsAre;

/// Holds 1, 2, 3 and so on.
Mat counting(int w, int h, int c) {
    Mat flat(w * h * c);
    std::iota(flat.row(0), flat.row(0) + flat.w, 1.0F);
    return flat.reshape(w, h, c);
}

std::vector<float> values(const Mat& mat) {
    Mat flat;
    flatten(mat, flat);
    return {flat.row(0), flat.row(0) + flat.w};
}

TEST(Mat, ChannelsStartEverySixteenBytes) {
    EXPECT_EQ(Mat(3, 3, 2).cstep, 12);
    EXPECT_EQ(Mat(3, 3, 2, size_t{2}).cstep, 16);
    EXPECT_TRUE(Mat(-1, 3).empty());
    EXPECT_TRUE(Mat(INT32_MAX, INT32_MAX, INT32_MAX).empty());
}

TEST(Mat, CopiesShareAndClonesDoNot) {
    Mat original = counting(3, 1, 2);
    const Mat copy = original, clone = original.clone();
    original.channel(1).fill(0.0F);
    original.release();
    EXPECT_THAT(values(copy), ElementsAre(1, 2, 3, 0, 0, 0));
    EXPECT_THAT(values(clone), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(Mat, APoolHandsOutFreedMemoryAgain) {
    PoolAllocator pool;
    const void* first = Mat(100, sizeof(float), &pool).data;
    EXPECT_EQ(Mat(90, sizeof(float), &pool).data, first);
}

TEST(Mat, BordersOfEachKind) {
    const auto bordered = [](int border) {
        Mat mat = counting(3, 1, 1);
        copy_make_border(mat, mat, 0, 0, 2, 1, border, 9);
        return values(mat);
    };
    EXPECT_THAT(bordered(BORDER_CONSTANT), ElementsAre(9, 9, 1, 2, 3, 9));
    EXPECT_THAT(bordered(BORDER_REPLICATE), ElementsAre(1, 1, 1, 2, 3, 3));
    EXPECT_THAT(bordered(BORDER_REFLECT), ElementsAre(3, 2, 1, 2, 3, 2));
    EXPECT_TRUE(bordered(BORDER_TRANSPARENT).empty());
}

TEST(Mat, CuttingUndoesABorder) {
    for (const Mat& in : {counting(3, 5, 4), counting(3, 5, 4).reshape(3, 5, 2, 2)}) {
        Mat mat;
        copy_make_border_3d(in, mat, 1, 2, 3, 4, 1, 0, BORDER_CONSTANT, 0);
        EXPECT_EQ(values(mat).size(), in.dims == 3 ? 10 * 8 * 5 : 10 * 8 * 3 * 2);
        copy_cut_border_3d(mat, mat, 1, 2, 3, 4, 1, 0);
        EXPECT_EQ(values(mat), values(in));
        copy_cut_border(in, mat, 3, 2, 0, 0);
        EXPECT_TRUE(mat.empty());
    }
}

TEST(Mat, PackingInterleavesTheOutermostAxis) {
    Mat mat;
    convert_packing(counting(2, 1, 4), mat, 4);
    EXPECT_EQ(mat.c, 1);
    EXPECT_THAT(std::vector(mat.row(0), mat.row(0) + 8), ElementsAre(1, 3, 5, 7, 2, 4, 6, 8));
    EXPECT_THAT(values(mat), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
    convert_packing(counting(2, 1, 3), mat, 4);
    EXPECT_EQ(mat.elempack, 1);
}

TEST(Mat, CastsKeepSmallIntegers) {
    const Mat in = counting(3, 3, 2);
    Mat half, brain;
    cast_float32_to_float16(in, half);
    cast_float32_to_bfloat16(in, brain);
    EXPECT_EQ(half.row<uint16_t>(0)[0], 0x3c00);
    EXPECT_EQ(brain.row<uint16_t>(0)[0], 0x3f80);
    cast_float16_to_float32(half, half);
    cast_bfloat16_to_float32(brain, brain);
    EXPECT_EQ(values(half), values(in));
    EXPECT_EQ(values(brain), values(in));
}

}  // namespace
}  // namespace ncnn
