// Times the pixel functions on a 1080p picture. It uses only ncnn's public API, so building it against ncnn gives the
// figures to compare with.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <random>
#include <vector>

#include "mat.h"

namespace {

constexpr int kW = 1920, kH = 1080, kLoops = 30;

void report(const char* name, const std::function<void()>& call) {
    using Clock = std::chrono::steady_clock;
    std::chrono::duration<double, std::milli> least = std::chrono::hours(1);
    for (int i = 0; i < kLoops; i++) {
        const Clock::time_point start = Clock::now();
        call();
        least = std::min<decltype(least)>(least, Clock::now() - start);
    }
    std::printf("%32s  min = %7.3f\n", name, least.count());
}

}  // namespace

int main() {
    using namespace ncnn;
    std::vector<unsigned char> source(size_t{4} * kW * kH), target(source.size());
    std::generate(source.begin(), source.end(), std::minstd_rand(std::random_device()()));
    const unsigned char* in = source.data();
    unsigned char* out = target.data();
    PoolAllocator pool;
    const Mat planes = Mat::from_pixels(in, Mat::PIXEL_RGB, kW, kH);
    Mat normalised = planes.clone();
    const float means[] = {1, 2, 3}, scales[] = {-1, -1, -1};
    float turn[6];
    get_rotation_matrix(20, 1, kW / 2.0F, kH / 2.0F, turn);

    report("from_pixels BGR2RGB", [&] { Mat::from_pixels(in, Mat::PIXEL_BGR2RGB, kW, kH, &pool); });
    report("from_pixels RGBA2RGB", [&] { Mat::from_pixels(in, Mat::PIXEL_RGBA2RGB, kW, kH, &pool); });
    report("from_pixels RGB2GRAY", [&] { Mat::from_pixels(in, Mat::PIXEL_RGB2GRAY, kW, kH, &pool); });
    report("from_pixels_resize to 640x360",
           [&] { Mat::from_pixels_resize(in, Mat::PIXEL_RGB, kW, kH, 640, 360, &pool); });
    report("to_pixels RGB2BGR", [&] { planes.to_pixels(out, Mat::PIXEL_RGB2BGR); });
    report("substract_mean_normalize", [&] { normalised.substract_mean_normalize(means, scales); });
    report("resize_bilinear_c1 to 720p", [&] { resize_bilinear_c1(in, kW, kH, out, 1280, 720); });
    report("resize_bilinear_c3 to 720p", [&] { resize_bilinear_c3(in, kW, kH, out, 1280, 720); });
    report("resize_bilinear_c4 to 720p", [&] { resize_bilinear_c4(in, kW, kH, out, 1280, 720); });
    report("kanna_rotate_c1 by 90", [&] { kanna_rotate_c1(in, kW, kH, out, kH, kW, 6); });
    report("kanna_rotate_c3 by 90", [&] { kanna_rotate_c3(in, kW, kH, out, kH, kW, 6); });
    report("kanna_rotate_c3 by 180", [&] { kanna_rotate_c3(in, kW, kH, out, kW, kH, 3); });
    report("kanna_rotate_yuv420sp by 90", [&] { kanna_rotate_yuv420sp(in, kW, kH, out, kH, kW, 6); });
    report("warpaffine_bilinear_c1", [&] { warpaffine_bilinear_c1(in, kW, kH, out, kW, kH, turn); });
    report("warpaffine_bilinear_c3", [&] { warpaffine_bilinear_c3(in, kW, kH, out, kW, kH, turn); });
    report("yuv420sp2rgb", [&] { yuv420sp2rgb(in, kW, kH, out); });
    report("yuv420sp2rgb_half", [&] { yuv420sp2rgb_half(in, kW, kH, out); });
}
