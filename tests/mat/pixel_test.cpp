#include <gmock/gmock.h>

#include <random>

#include "api/mat.h"

namespace ncnn {
namespace {

using Bytes = std::vector<unsigned char>;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Bytes random_bytes(size_t count) {
    std::mt19937 random(1);
    Bytes bytes(count);
    for (unsigned char& byte : bytes) byte = random();
    return bytes;
}

std::vector<float> pixel_at(const Mat& mat, int x, int y) {
    std::vector<float> channels(mat.c);
    for (int q = 0; q < mat.c; q++) channels[q] = mat.channel(q).row(y)[x];
    return channels;
}

TEST(Pixels, ConversionsReorderAddAndMixChannels) {
    const Bytes pixel = {10, 100, 200, 7};
    const auto converted = [&](int type) { return pixel_at(Mat::from_pixels(pixel.data(), type, 1, 1), 0, 0); };
    EXPECT_THAT(converted(Mat::PIXEL_RGB), ElementsAre(10, 100, 200));
    EXPECT_THAT(converted(Mat::PIXEL_BGR2RGB), ElementsAre(200, 100, 10));
    EXPECT_THAT(converted(Mat::PIXEL_RGB2BGRA), ElementsAre(200, 100, 10, 255));
    EXPECT_THAT(converted(Mat::PIXEL_BGRA2RGBA), ElementsAre(200, 100, 10, 7));
    EXPECT_THAT(converted(Mat::PIXEL_GRAY2RGB), ElementsAre(10, 10, 10));
    EXPECT_THAT(converted(Mat::PIXEL_RGB2GRAY), ElementsAre((77 * 10 + 150 * 100 + 29 * 200) / 256));
}

TEST(Pixels, RoundTripLeavesTheGapsBetweenRowsAlone) {
    const int w = 37, h = 5, stride = 3 * w + 2;
    const Bytes in = random_bytes(size_t{stride} * h);
    Bytes out(in.size(), 1);
    Mat::from_pixels(in.data(), Mat::PIXEL_BGR2RGB, w, h, stride).to_pixels(out.data(), Mat::PIXEL_RGB2BGR, stride);
    for (int i = 0; i < stride * h; i++) ASSERT_EQ(out[i], i % stride < 3 * w ? in[i] : 1) << i;
}

TEST(Pixels, ToPixelsSaturates) {
    float values[] = {-5, 0.9F, 254.9F, 1e30F, NAN};
    Bytes out(5);
    Mat(5, 1, 1, values).to_pixels(out.data(), Mat::PIXEL_GRAY);
    EXPECT_THAT(out, ElementsAre(0, 0, 254, 255, 0));
}

TEST(Pixels, RegionsAreCutOutAndChecked) {
    const Bytes in = {1, 2, 3, 4, 5, 6};
    EXPECT_THAT(pixel_at(Mat::from_pixels_roi(in.data(), Mat::PIXEL_GRAY, 3, 2, 1, 1, 2, 1), 1, 0), ElementsAre(6));
    EXPECT_TRUE(Mat::from_pixels_roi(in.data(), Mat::PIXEL_GRAY, 3, 2, 2, 0, 2, 1).empty());
    EXPECT_TRUE(Mat::from_pixels(in.data(), 99, 1, 1).empty());
    EXPECT_TRUE(Mat::from_pixels(nullptr, Mat::PIXEL_GRAY, 1, 1).empty());
    EXPECT_TRUE(Mat::from_pixels_resize(in.data(), Mat::PIXEL_GRAY, 3, 2, 0, 4).empty());
}

TEST(Pixels, ResizeIsBilinearWithinOneLevel) {
    const int in_w = 13, in_h = 7;
    const Bytes in = random_bytes(size_t{3} * in_w * in_h);
    for (const auto& [w, h] : {std::pair{1, 1}, {5, 20}, {41, 3}}) {
        const Mat out = Mat::from_pixels_resize(in.data(), Mat::PIXEL_RGB, in_w, in_h, w, h);
        const auto position = [](int i, int from, int to) {
            return std::clamp((i + 0.5) * from / to - 0.5, 0.0, from - 1.0);
        };
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                double expected = 0;
                for (int i = 0; i < in_w * in_h; i++) {
                    const int row = i / in_w;
                    expected += in[3 * i + 1] * std::max(0.0, 1 - std::abs(position(x, in_w, w) - i % in_w)) *
                                std::max(0.0, 1 - std::abs(position(y, in_h, h) - row));
                }
                ASSERT_NEAR(out.channel(1).row(y)[x], expected, 1);
            }
    }
}

TEST(Pixels, RotationFollowsExif) {
    const Bytes in = {1, 2, 3, 4, 5, 6};
    const std::vector<Bytes> upright = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                                        {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    for (int orientation = 1; orientation <= 8; orientation++) {
        Bytes out(6);
        kanna_rotate_c1(in.data(), 3, 2, out.data(), orientation < 5 ? 3 : 2, orientation < 5 ? 2 : 3, orientation);
        EXPECT_EQ(out, upright[orientation - 1]) << orientation;
    }
}

TEST(Pixels, AQuarterTurnByWarpingIsARotation) {
    const int side = 70;
    const Bytes in = random_bytes(size_t{3} * side * side);
    Bytes warped(in.size()), rotated(in.size());
    float matrix[6];
    get_rotation_matrix(90, 1, (side - 1) / 2.0F, (side - 1) / 2.0F, matrix);
    warpaffine_bilinear_c3(in.data(), side, side, warped.data(), side, side, matrix);
    kanna_rotate_c3(in.data(), side, side, rotated.data(), side, side, 6);
    EXPECT_EQ(warped, rotated);
}

TEST(Pixels, WarpBlendsIntoItsBorder) {
    const Bytes in = {100, 200};
    const float shift[] = {1, 0, 0.5F, 0, 1, 0};
    Bytes out(3, 40);
    warpaffine_bilinear_c1(in.data(), 2, 1, out.data(), 3, 1, shift, BORDER_TRANSPARENT);
    EXPECT_THAT(out, ElementsAre(150, 120, 40));
    warpaffine_bilinear_c1(in.data(), 2, 1, out.data(), 3, 1, shift, BORDER_CONSTANT, 10);
    EXPECT_THAT(out, ElementsAre(150, 105, 10));
}

TEST(Pixels, AffineTransformsAreFittedAndInverted) {
    const float from[] = {0, 0, 1, 0, 0, 1}, to[] = {5, 7, 5, 9, 3, 7};
    std::array<float, 6> matrix{}, inverse{};
    get_affine_transform(from, to, 3, matrix.data());
    invert_affine_transform(matrix.data(), inverse.data());
    EXPECT_THAT(matrix, Pointwise(FloatNear(1e-5), {0.0, -2.0, 5.0, 2.0, 0.0, 7.0}));
    EXPECT_THAT(inverse, Pointwise(FloatNear(1e-5), {0.0, 0.5, -3.5, -0.5, 0.0, 2.5}));
}

TEST(Pixels, CameraFramesBecomeRgb) {
    const Bytes frame = {100, 100, 100, 104, 192, 128};
    Bytes rgb(12), half(3);
    yuv420sp2rgb(frame.data(), 2, 2, rgb.data());
    EXPECT_THAT(rgb, ElementsAre(190, 54, 100, 190, 54, 100, 190, 54, 100, 194, 58, 104));
    yuv420sp2rgb_nv12(frame.data(), 2, 2, rgb.data());
    EXPECT_THAT(Bytes(rgb.begin(), rgb.begin() + 3), ElementsAre(100, 78, 213));
    yuv420sp2rgb_half(frame.data(), 2, 2, half.data());
    EXPECT_THAT(half, ElementsAre(191, 55, 101));
}

TEST(Pixels, CameraFramesTurnBothPlanes) {
    const Bytes frame = {1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 14};
    Bytes out(frame.size());
    kanna_rotate_yuv420sp(frame.data(), 4, 2, out.data(), 4, 2, 3);
    EXPECT_THAT(out, ElementsAre(8, 7, 6, 5, 4, 3, 2, 1, 13, 14, 11, 12));
}

TEST(Pixels, ShapesAreDrawnAndClipped) {
    const auto drawn = [](auto draw) {
        std::string canvas(20, '.');
        draw(reinterpret_cast<unsigned char*>(canvas.data()));
        return canvas;
    };
    EXPECT_EQ(drawn([](auto* to) { draw_rectangle_c1(to, 5, 4, 1, 0, 9, 3, '#', 1); }), ".####.#....####.....");
    EXPECT_EQ(drawn([](auto* to) { draw_circle_c1(to, 5, 4, 2, 1, 1, '#', -1); }), "..#...###...#.......");
    EXPECT_EQ(drawn([](auto* to) { draw_line_c1(to, 5, 4, -1000, -1000, 1000, 1000, '#', 1); }),
              "#.....#.....#.....#.");
}

TEST(Pixels, MeansAndScalesApplyByChannel) {
    const Bytes in = {10, 20, 30};
    Mat mat = Mat::from_pixels(in.data(), Mat::PIXEL_RGB, 1, 1);
    const float means[] = {1, 2, 3}, scales[] = {1, 0.5F, 2};
    mat.substract_mean_normalize(means, scales);
    EXPECT_THAT(pixel_at(mat, 0, 0), ElementsAre(9, 9, 54));
    mat.substract_mean_normalize(nullptr, scales);
    EXPECT_THAT(pixel_at(mat, 0, 0), ElementsAre(9, 4.5, 108));
}

}  // namespace
}  // namespace ncnn
