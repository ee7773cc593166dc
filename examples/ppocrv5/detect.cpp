// Text detection by differentiable binarisation (Liao et al. 2020), with PaddleOCR's thresholds.

#include <algorithm>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "../common.h"
#include "ocr.h"

namespace {

constexpr int kSideMultiple = 32;
constexpr float kLeastPixelScore = 0.3F;
constexpr float kLeastBoxScore = 0.6F;
constexpr float kLeastThickness = 2;
constexpr float kUnclipRatio = 1.5F;
/// A box that is less long than this for its thickness does not show its direction, and is taken as horizontal.
constexpr float kLeastElongation = 1.5F;

/// For each pixel of a scaled copy, the chance that it lies in the core of a line.
cv::Mat text_map(const ncnn::Net& detector, const cv::Mat& picture, int max_side) {
    const double scale = std::min(1.0, static_cast<double>(max_side) / std::max(picture.cols, picture.rows));
    const auto side = [&](int pixels) { return std::max(1, cvRound(pixels * scale / kSideMultiple)) * kSideMultiple; };
    cv::Mat scaled;
    cv::resize(picture, scaled, {side(picture.cols), side(picture.rows)}, 0, 0,
               scale < 0.5 ? cv::INTER_AREA : cv::INTER_LINEAR);

    ncnn::Mat input = ncnn::Mat::from_pixels(scaled.data, ncnn::Mat::PIXEL_BGR, scaled.cols, scaled.rows);
    const float means[] = {123.675F, 116.28F, 103.53F}, scales[] = {1 / 58.395F, 1 / 57.12F, 1 / 57.375F};
    input.substract_mean_normalize(means, scales);
    const ncnn::Mat map = infer(detector, input);
    if (map.w != input.w || map.h != input.h) throw std::runtime_error("the detection model is not PP-OCR's");
    return cv::Mat(map.h, map.w, CV_32F, map.data).clone();
}

float mean_inside(const cv::Mat& map, const std::vector<cv::Point>& contour) {
    const cv::Rect bounds = cv::boundingRect(contour);
    cv::Mat mask = cv::Mat::zeros(bounds.size(), CV_8U);
    cv::fillPoly(mask, std::vector<std::vector<cv::Point>>{contour}, 1, cv::LINE_8, 0, -bounds.tl());
    return static_cast<float>(cv::mean(map(bounds), mask)[0]);
}

TextLine line_around(const cv::RotatedRect& core) {
    const float radians = core.angle * std::numbers::pi_v<float> / 180;
    TextLine line{core.center, {std::cos(radians), std::sin(radians)}, core.size.width, core.size.height};

    // The model is trained to mark lines shrunk by a distance that follows from their area and perimeter. Offsetting a
    // rectangle by that distance and boxing the result moves each side out by it.
    const float distance = kUnclipRatio * core.size.area() / (2 * (line.length + line.thickness));
    line.length += 2 * distance;
    line.thickness += 2 * distance;

    const bool elongated =
        std::max(line.length, line.thickness) >= kLeastElongation * std::min(line.length, line.thickness);
    if (elongated ? line.thickness > line.length : std::abs(line.along.y) > std::abs(line.along.x)) {
        line.along = line.across();
        std::swap(line.length, line.thickness);
    }
    if ((line.is_vertical() ? line.along.y : line.along.x) < 0) line.along = -line.along;
    return line;
}

}  // namespace

std::vector<TextLine> detect_lines(const ncnn::Net& detector, const cv::Mat& picture, int max_side) {
    const cv::Mat map = text_map(detector, picture, max_side);
    const cv::Matx22f to_picture = cv::Matx22d(1.0 * picture.cols / map.cols, 0, 0, 1.0 * picture.rows / map.rows);
    std::vector<std::vector<cv::Point>> contours;
    cv::findContours(map > kLeastPixelScore, contours, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);

    std::vector<TextLine> lines;
    for (const std::vector<cv::Point>& contour : contours) {
        const cv::Size2f size = cv::minAreaRect(contour).size;
        const bool is_hole = cv::contourArea(contour, true) > 0;
        if (is_hole || std::min(size.width, size.height) < kLeastThickness) continue;
        const float score = mean_inside(map, contour);
        if (score < kLeastBoxScore) continue;

        std::vector<cv::Point2f> outline;
        outline.reserve(contour.size());
        for (const cv::Point2f pixel : contour) outline.push_back(to_picture * (pixel + cv::Point2f(0.5F, 0.5F)));
        lines.push_back(line_around(cv::minAreaRect(outline)));
        lines.back().box_score = score;
    }
    return lines;
}

void sort_in_reading_order(std::vector<TextLine>& lines) {
    if (lines.empty()) return;
    const TextLine longest = std::ranges::max(lines, {}, &TextLine::length);
    const auto depth = [&](const TextLine& line) { return line.centre.dot(longest.across()); };
    std::ranges::sort(lines, {}, depth);
    for (auto row = lines.begin(); row != lines.end();) {
        const auto next_row = std::find_if(row + 1, lines.end(), [&](const TextLine& line) {
            return depth(line) - depth(*row) > std::min(line.thickness, row->thickness) / 2;
        });
        std::ranges::sort(row, next_row, {}, [&](const TextLine& line) { return line.centre.dot(longest.along); });
        row = next_row;
    }
}
