#include "upscaler.h"

#include <gmock/gmock.h>

#include <cmath>
#include <future>

#include "support/trained_models.h"

namespace tessera::test {
namespace {

/// Gradients, waves and a sharp edge.
ncnn::Mat test_picture(int w, int h) {
    ncnn::Mat picture(w, h, size_t{4});
    for (int y = 0; y < h; y++) {
        for (int x = 0; x < w; x++) {
            uint8_t* const pixel = picture.row<uint8_t>(y) + ptrdiff_t{4} * x;
            pixel[0] = 255 * x / w;
            pixel[1] = static_cast<uint8_t>(128 + 100 * std::sin(0.2 * x + 0.3 * y));
            pixel[2] = x > y ? 220 : 30;
            pixel[3] = 255;
        }
    }
    return picture;
}

struct Difference {
    int largest = 0;
    double mean = 0;
};

/// `large` is `scale` times the size of `small`.
Difference difference(const ncnn::Mat& large, const ncnn::Mat& small, int scale = 1) {
    Difference found;
    for (int y = 0; y < large.h; y++) {
        for (int i = 0; i < 4 * large.w; i++) {
            const int step =
                std::abs(large.row<uint8_t>(y)[i] - small.row<uint8_t>(y / scale)[i / 4 / scale * 4 + i % 4]);
            found.largest = std::max(found.largest, step);
            found.mean += step / (4.0 * large.w * large.h);
        }
    }
    return found;
}

/// Two callers, each with two threads, on four tiles of which some hang over the picture's edge.
void expect_gpu_to_match_cpu(const char* model, const ModelKind& kind, int tile_side) {
    const std::string stem = trained_model(model);
    if (stem.empty()) GTEST_SKIP() << "the trained models are absent";
    const ncnn::Mat picture = test_picture(2 * tile_side - 1, 2 * tile_side - 3);
    std::vector<double> shares;
    const ncnn::Mat expected =
        Upscaler(stem + ".param", kind, nullptr).enlarge(picture, tile_side, 2, [&](double share) {
            shares.push_back(share);
        });
    EXPECT_THAT(shares, testing::ElementsAre(0.25, 0.5, 0.75, 1));
    ASSERT_EQ(expected.w, kind.scale * picture.w);
    EXPECT_LT(difference(expected, picture, kind.scale).mean, 8) << "it does not look like the picture";

    ASSERT_NE(ncnn::get_gpu_device(), nullptr);
    const Upscaler upscaler(stem + ".param", kind, ncnn::get_gpu_device());
    const auto enlarge = [&] { return upscaler.enlarge(picture, tile_side, 2); };
    std::future<ncnn::Mat> other = std::async(std::launch::async, enlarge);
    const ncnn::Mat found = enlarge();
    EXPECT_EQ(difference(found, other.get()).largest, 0);
    const Difference error = difference(found, expected);
    EXPECT_LE(error.largest, 1);
    testing::Test::RecordProperty("mean_difference", std::to_string(error.mean));
}

TEST(Upscaler, Waifu2xMatchesTheCpuFromSeveralThreads) {
    expect_gpu_to_match_cpu("waifu2x_upconv7_photo", kWaifu2xUpconv7, 20);
}

TEST(Upscaler, RealCuganMatchesTheCpuFromSeveralThreads) {
    expect_gpu_to_match_cpu("realcugan_se_up4x", kRealCugan4x, 8);
}

}  // namespace
}  // namespace tessera::test
