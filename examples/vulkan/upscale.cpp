// Enlarges a picture with waifu2x or Real-CUGAN, in tiles that stay on the GPU between its own shaders and the model.

#include <cstdio>
#include <map>
#include <opencv2/imgproc.hpp>

#include "picture.h"
#include "upscaler.h"

namespace {

constexpr int kTileSide = 128;
/// While one tile runs, the next is cut and the last is pasted.
constexpr int kThreads = 3;

void draw_progress(double share) {
    constexpr int kWidth = 40;
    const std::string bar(static_cast<size_t>(share * kWidth), '#');
    std::fprintf(stderr, "\r[%-*s] %3.0f%%%s", kWidth, bar.c_str(), 100 * share, share == 1 ? "\n" : "");
}

}  // namespace

int main(int argc, char** argv) try {
    const std::map<std::string, ModelKind> kinds{{"waifu2x", kWaifu2xUpconv7}, {"realcugan4x", kRealCugan4x}};
    const bool on_cpu = argc == 6 && std::string(argv[5]) == "--cpu";
    if (argc != (on_cpu ? 6 : 5) || !kinds.contains(argv[1])) {
        std::fputs("usage: upscale waifu2x|realcugan4x MODEL.param PICTURE OUT.png [--cpu]\n", stderr);
        return 2;
    }
    cv::Mat pixels;
    cv::cvtColor(read_picture(argv[3]), pixels, cv::COLOR_BGR2RGBA);

    const Upscaler upscaler(argv[2], kinds.at(argv[1]), on_cpu ? nullptr : ncnn::get_gpu_device());
    const ncnn::Mat small(pixels.cols, pixels.rows, pixels.data, pixels.elemSize());
    const ncnn::Mat large = upscaler.enlarge(small, kTileSide, kThreads, draw_progress);

    cv::cvtColor(cv::Mat(large.h, large.w, CV_8UC4, large.data), pixels, cv::COLOR_RGBA2BGR);
    write_picture(argv[4], pixels);
} catch (const std::exception& error) {
    std::fprintf(stderr, "upscale: %s\n", error.what());
    return 1;
}
