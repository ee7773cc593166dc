// Finds objects with YOLOv8 or YOLO11 on the GPU, prints them, and draws their boxes.
// The model is what `yolo export model=yolo11n.pt format=ncnn` writes.

#include <algorithm>
#include <cstdio>
#include <opencv2/imgproc.hpp>

#include "common.h"
#include "picture.h"

namespace {

constexpr int kSide = 640;
constexpr float kLeastScore = 0.25F;
constexpr float kMostOverlap = 0.45F;

struct Object {
    cv::Rect2f box;
    int kind;
    float score;
};

/// `predictions` has a column for each anchor: the box's centre and size, then a score for each class.
std::vector<Object> candidates(const ncnn::Mat& predictions) {
    if (predictions.dims != 2 || predictions.h <= 4 || predictions.w <= predictions.h)
        throw std::runtime_error("the model's output is not that of an Ultralytics detection export");
    std::vector<Object> found;
    for (int anchor = 0; anchor < predictions.w; anchor++) {
        const auto at = [&](int row) { return predictions.row(row)[anchor]; };
        int best = 4;
        for (int row = 5; row < predictions.h; row++)
            if (at(row) > at(best)) best = row;
        if (at(best) >= kLeastScore)
            found.push_back({{at(0) - at(2) / 2, at(1) - at(3) / 2, at(2), at(3)}, best - 4, at(best)});
    }
    return found;
}

/// Of the boxes of one class that overlap much, keeps the best.
std::vector<Object> without_duplicates(std::vector<Object> objects) {
    std::ranges::sort(objects, std::greater(), &Object::score);
    std::vector<Object> kept;
    for (const Object& object : objects) {
        const auto is_same = [&](const Object& other) {
            const float shared = (object.box & other.box).area();
            return object.kind == other.kind && shared > kMostOverlap * (object.box.area() + other.box.area() - shared);
        };
        if (std::ranges::none_of(kept, is_same)) kept.push_back(object);
    }
    return kept;
}

std::vector<Object> detect(const ncnn::Net& net, const cv::Mat& photo) {
    // Fit the photo into the middle of a grey square.
    const double scale = static_cast<double>(kSide) / std::max(photo.cols, photo.rows);
    const int w = std::max(1, cvRound(photo.cols * scale)), h = std::max(1, cvRound(photo.rows * scale));
    const int left = (kSide - w) / 2, top = (kSide - h) / 2;
    ncnn::Mat input = ncnn::Mat::from_pixels_resize(photo.data, ncnn::Mat::PIXEL_BGR2RGB, photo.cols, photo.rows, w, h);
    ncnn::copy_make_border(input, input, top, kSide - h - top, left, kSide - w - left, ncnn::BORDER_CONSTANT, 114);
    const float to_unit[] = {1 / 255.0F, 1 / 255.0F, 1 / 255.0F};
    input.substract_mean_normalize(nullptr, to_unit);

    std::vector<Object> objects = without_duplicates(candidates(infer(net, input)));
    const cv::Point2f margin = cv::Point(left, top);
    for (Object& object : objects)
        object.box = cv::Rect2f((object.box.tl() - margin) / scale, (object.box.br() - margin) / scale) &
                     cv::Rect2f({}, cv::Size2f(photo.size()));
    return objects;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 4 || argc > 5) {
        std::fputs("usage: yolo MODEL.param PHOTO OUT.png [CLASS_NAMES.txt]\n", stderr);
        return 2;
    }
    cv::Mat photo = read_picture(argv[2]);
    const std::vector<std::string> names = argc > 4 ? read_lines(argv[4]) : std::vector<std::string>();

    ncnn::Net net;
    net.opt.use_vulkan_compute = true;
    load_model(net, argv[1]);

    for (const Object& object : detect(net, photo)) {
        const std::string name =
            object.kind < std::ssize(names) ? names[object.kind] : "class " + std::to_string(object.kind);
        const cv::Rect box = object.box;
        std::printf("%.2f at %d %d %d x %d  %s\n", object.score, box.x, box.y, box.width, box.height, name.c_str());
        const cv::Scalar colour(object.kind * 97 % 256, 255 - object.kind * 53 % 256, object.kind * 151 % 256);
        cv::rectangle(photo, box, colour, 2);
        cv::putText(photo, name, box.tl() + cv::Point(4, 16), cv::FONT_HERSHEY_SIMPLEX, 0.5, colour);
    }
    write_picture(argv[3], photo);
} catch (const std::exception& error) {
    std::fprintf(stderr, "yolo: %s\n", error.what());
    return 1;
}
