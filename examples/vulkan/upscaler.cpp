#include "upscaler.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "common.h"

namespace {

const char* const kFromPixelsShader =
#include "from_pixels.comp.h"
    ;
const char* const kToPixelsShader =
#include "to_pixels.comp.h"
    ;

constexpr size_t kPixelBytes = 4;

void check(int status) {
    if (status != 0) throw std::runtime_error(ncnn::get_last_error());
}

ncnn::Mat new_picture(int w, int h) {
    ncnn::Mat picture(w, h, kPixelBytes);
    if (picture.empty()) throw std::bad_alloc();
    return picture;
}

void compile(ncnn::Pipeline& pipeline, const char* source, const ncnn::Option& opt,
             const std::vector<ncnn::vk_specialization_type>& constants) {
    std::vector<uint32_t> spirv;
    check(ncnn::compile_spirv_module(source, opt, spirv));
    pipeline.set_optimal_local_size_xyz(32, 4, 1);
    check(pipeline.create(spirv.data(), spirv.size() * sizeof spirv[0], constants));
}

/// Where the rectangle passes the picture's edge, the edge is repeated.
ncnn::Mat cut(const ncnn::Mat& picture, int left, int top, int w, int h) {
    ncnn::Mat tile = new_picture(w, h);
    for (int y = 0; y < h; y++) {
        const auto* row = picture.row<uint32_t>(std::clamp(top + y, 0, picture.h - 1));
        for (int x = 0; x < w; x++) tile.row<uint32_t>(y)[x] = row[std::clamp(left + x, 0, picture.w - 1)];
    }
    return tile;
}

void paste(const ncnn::Mat& tile, ncnn::Mat& picture, int left, int top) {
    for (int y = 0; y < std::min(tile.h, picture.h - top); y++)
        std::copy_n(tile.row<uint32_t>(y), std::min(tile.w, picture.w - left), picture.row<uint32_t>(top + y) + left);
}

/// Models that halve their input need sides that divide by two.
int even(int side) { return side + side % 2; }

}  // namespace

Upscaler::Upscaler(const std::string& param, const ModelKind& kind, const ncnn::VulkanDevice* gpu)
    : kind_(kind), gpu_(gpu) {
    net_.opt.use_vulkan_compute = gpu != nullptr;
    net_.set_vulkan_device(gpu);
    load_model(net_, param);
    if (net_.input_indexes().size() != 1 || net_.output_indexes().size() != 1)
        throw std::runtime_error("the model should have one input and one output");
    if (!gpu) return;
    net_.opt.blob_vkallocator = gpu->acquire_blob_allocator();
    compile(from_pixels_, kFromPixelsShader, net_.opt, {});
    compile(to_pixels_, kToPixelsShader, net_.opt, {{kind.scale}, {kind.border}, {kind.gives_difference ? 1 : 0}});
}

ncnn::Mat Upscaler::enlarge(const ncnn::Mat& picture, int tile_side, int threads,
                            const std::function<void(double)>& progress) const {
    const int side = even(tile_side);
    const int columns = (picture.w + side - 1) / side, tiles = columns * ((picture.h + side - 1) / side);
    ncnn::Mat result = new_picture(picture.w * kind_.scale, picture.h * kind_.scale);
    std::atomic<int> next = 0;
    std::mutex mutex;
    int finished = 0;
    const auto work = [&] {
        for (int i = next++; i < tiles; i = next++) {
            const int left = i % columns * side, top = i / columns * side;
            const int w = even(std::min(side, picture.w - left)), h = even(std::min(side, picture.h - top));
            const int border = kind_.border;
            const ncnn::Mat tile = cut(picture, left - border, top - border, w + 2 * border, h + 2 * border);
            paste(gpu_ ? enlarge_on_gpu(tile) : enlarge_on_cpu(tile), result, left * kind_.scale, top * kind_.scale);
            const std::scoped_lock lock(mutex);
            if (progress) progress(static_cast<double>(++finished) / tiles);
        }
    };
    std::vector<std::future<void>> workers(threads);
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) worker.get();
    return result;
}

/// Only bytes cross the bus. A command that fails is reported by `extract` or `submit_and_wait`.
ncnn::Mat Upscaler::enlarge_on_gpu(const ncnn::Mat& tile) const {
    const ncnn::Option& opt = net_.opt;
    ncnn::VkCompute commands(gpu_);
    ncnn::VkMat small;
    commands.record_clone(tile, small, opt);
    const size_t number_bytes = opt.use_fp16_storage ? 2 : 4;
    const ncnn::VkMat input(tile.w, tile.h, 3, number_bytes, opt.blob_vkallocator);
    if (input.empty()) throw std::bad_alloc();
    commands.record_pipeline(&from_pixels_, {small, input}, {{input.w}, {input.h}, {static_cast<int>(input.cstep)}},
                             small);

    ncnn::Extractor extractor = net_.create_extractor();
    ncnn::VkMat output;
    check(extractor.input(net_.input_indexes()[0], input));
    check(extractor.extract(net_.output_indexes()[0], output, commands));
    check_result(output.w, output.h, output.c * output.elempack, tile);

    const ncnn::VkMat large(output.w, output.h, kPixelBytes, opt.blob_vkallocator);
    commands.record_pipeline(&to_pixels_, {output, small, large},
                             {{output.w}, {output.h}, {static_cast<int>(output.cstep)}, {small.w}}, large);
    ncnn::Mat result;
    commands.record_clone(large, result, opt);
    check(commands.submit_and_wait());
    return result;
}

ncnn::Mat Upscaler::enlarge_on_cpu(const ncnn::Mat& tile) const {
    ncnn::Mat input = ncnn::Mat::from_pixels(tile.row<uint8_t>(0), ncnn::Mat::PIXEL_RGBA2RGB, tile.w, tile.h);
    const float to_fraction[] = {1 / 255.0F, 1 / 255.0F, 1 / 255.0F};
    input.substract_mean_normalize(nullptr, to_fraction);
    ncnn::Mat output = infer(net_, input);
    check_result(output.w, output.h, output.c, tile);

    for (int c = 0; c < 3; c++) {
        for (int y = 0; y < output.h; y++) {
            const float* small = input.channel(c).row(y / kind_.scale + kind_.border) + kind_.border;
            float* row = output.channel(c).row(y);
            // `to_pixels` rounds down.
            for (int x = 0; x < output.w; x++)
                row[x] = (row[x] + (kind_.gives_difference ? small[x / kind_.scale] : 0)) * 255 + 0.5F;
        }
    }
    ncnn::Mat result = new_picture(output.w, output.h);
    output.to_pixels(result.row<uint8_t>(0), ncnn::Mat::PIXEL_RGB2RGBA);
    return result;
}

void Upscaler::check_result(int w, int h, int channels, const ncnn::Mat& tile) const {
    const auto enlarged = [&](int side) { return (side - 2 * kind_.border) * kind_.scale; };
    if (w != enlarged(tile.w) || h != enlarged(tile.h) || channels != 3)
        throw std::runtime_error("the model's result has the wrong size; is it of another kind?");
}
