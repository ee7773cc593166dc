#pragma once

#include <functional>
#include <string>

#include "net.h"

/// What a model's files do not say of it.
struct ModelKind {
    int scale;
    /// The pixels on each side of a tile that the model reads and does not enlarge.
    int border;
    /// Whether the result is to be added to the input, enlarged by repeating its pixels.
    bool gives_difference;
};

constexpr ModelKind kWaifu2xUpconv7{.scale = 2, .border = 7, .gives_difference = false};
constexpr ModelKind kRealCugan4x{.scale = 4, .border = 19, .gives_difference = true};

/// Enlarges pictures tile by tile, so that the GPU's memory need not grow with them. A picture is a Mat of two axes
/// whose elements are four bytes: red, green, blue, and one that is ignored. Thread-safe.
class Upscaler {
public:
    /// Runs on the CPU if `gpu` is null.
    Upscaler(const std::string& param, const ModelKind& kind, const ncnn::VulkanDevice* gpu);

    /// Works on `threads` tiles at once. `progress` is told the finished share, by one thread at a time.
    ncnn::Mat enlarge(const ncnn::Mat& picture, int tile_side, int threads,
                      const std::function<void(double)>& progress = {}) const;

private:
    ncnn::Mat enlarge_on_gpu(const ncnn::Mat& tile) const;
    ncnn::Mat enlarge_on_cpu(const ncnn::Mat& tile) const;
    void check_result(int w, int h, int channels, const ncnn::Mat& tile) const;

    ModelKind kind_;
    const ncnn::VulkanDevice* gpu_;
    ncnn::Net net_;
    ncnn::Pipeline from_pixels_{gpu_}, to_pixels_{gpu_};
};
