// Prints a photo's five likeliest ImageNet classes, by SqueezeNet 1.1 on the GPU.

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "common.h"
#include "picture.h"

int main(int argc, char** argv) try {
    if (argc < 3 || argc > 4) {
        std::fputs("usage: squeezenet MODEL.param PHOTO [CLASS_NAMES.txt]\n", stderr);
        return 2;
    }
    const cv::Mat photo = read_picture(argv[2]);
    const std::vector<std::string> names = argc > 3 ? read_lines(argv[3]) : std::vector<std::string>();

    ncnn::Net net;
    net.opt.use_vulkan_compute = true;
    load_model(net, argv[1]);
    if (net.vulkan_device()) std::fprintf(stderr, "running on %s\n", net.vulkan_device()->info.device_name());

    ncnn::Mat input = ncnn::Mat::from_pixels_resize(photo.data, ncnn::Mat::PIXEL_BGR, photo.cols, photo.rows, 227, 227);
    const float training_means[] = {104, 117, 123};
    input.substract_mean_normalize(training_means, nullptr);
    const ncnn::Mat output = infer(net, input);
    const ncnn::Mat scores = output.reshape(output.w * output.h * output.c);

    std::vector<size_t> classes(scores.w);
    if (argc > 3 && names.size() != classes.size())
        throw std::runtime_error("the model has " + std::to_string(classes.size()) + " classes, but " + argv[3] +
                                 " has " + std::to_string(names.size()) + " lines");
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::sort(classes, [&](size_t a, size_t b) { return scores[a] > scores[b]; });
    classes.resize(std::min<size_t>(classes.size(), 5));
    for (const size_t i : classes)
        std::printf("%3zu = %.4f  %s\n", i, scores[i], names.empty() ? "" : names[i].c_str());
} catch (const std::exception& error) {
    std::fprintf(stderr, "squeezenet: %s\n", error.what());
    return 1;
}
