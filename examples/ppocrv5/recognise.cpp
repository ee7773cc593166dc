// Text recognition: each line is cut out, straightened, run at its own width, and decoded.

#include <algorithm>
#include <atomic>
#include <future>
#include <opencv2/imgproc.hpp>

#include "../common.h"
#include "ocr.h"

namespace {

constexpr int kLineHeight = 48;
constexpr int kLeastWidth = 16;
/// A line that reads worse than this may be upside down. It is turned round if it then reads clearly better.
constexpr float kSureScore = 0.9F;
constexpr float kClearlyBetter = 0.1F;
/// What reads worse than this is mostly icons and patterns.
constexpr float kLeastScore = 0.5F;

cv::Mat straightened(const cv::Mat& picture, const TextLine& line) {
    const cv::Point2f across = line.across();
    const cv::Point2f first = line.corners()[0] + (line.along + across) / 2 - cv::Point2f(0.5F, 0.5F);
    const cv::Matx23f to_picture(line.along.x, across.x, first.x, line.along.y, across.y, first.y);
    cv::Mat strip;
    cv::warpAffine(picture, strip, to_picture, {cvCeil(line.length), cvCeil(line.thickness)},
                   cv::INTER_CUBIC | cv::WARP_INVERSE_MAP, cv::BORDER_REPLICATE);
    const int width = std::max(kLeastWidth, strip.cols * kLineHeight / strip.rows);
    cv::resize(strip, strip, {width, kLineHeight}, 0, 0, strip.rows > kLineHeight ? cv::INTER_AREA : cv::INTER_LINEAR);
    return strip;
}

/// Greedy CTC decoding. Each row scores the blank, the dictionary's entries and a space, in that order.
void decode(const ncnn::Mat& scores, const std::vector<std::string>& dictionary, TextLine& line) {
    const int space = static_cast<int>(dictionary.size()) + 1;
    if (scores.w != space + 1)
        throw std::runtime_error("the recognition model has " + std::to_string(scores.w - 2) +
                                 " characters, but the dictionary has " + std::to_string(dictionary.size()));

    std::string text;
    float total = 0, count = 0;
    for (int step = 0, previous = 0; step < scores.h; step++) {
        const float* row = scores.row(step);
        const int best = static_cast<int>(std::max_element(row, row + scores.w) - row);
        if (best != previous && best != 0) {
            text += best == space ? " " : dictionary[best - 1];
            total += row[best];
            count++;
        }
        previous = best;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    line.text = text.erase(0, text.find_first_not_of(' '));
    line.text_score = line.text.empty() ? 0 : total / count;
}

}  // namespace

void recognise_lines(const ncnn::Net& recogniser, const std::vector<std::string>& dictionary, const cv::Mat& picture,
                     int threads, std::vector<TextLine>& lines) {
    const auto read = [&](TextLine& line) {
        const cv::Mat strip = straightened(picture, line);
        ncnn::Mat input = ncnn::Mat::from_pixels(strip.data, ncnn::Mat::PIXEL_BGR, strip.cols, strip.rows);
        const float means[] = {127.5F, 127.5F, 127.5F}, scales[] = {1 / 127.5F, 1 / 127.5F, 1 / 127.5F};
        input.substract_mean_normalize(means, scales);
        decode(infer(recogniser, input), dictionary, line);
    };
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t i = next++; i < lines.size(); i = next++) {
            read(lines[i]);
            if (lines[i].text_score >= kSureScore) continue;
            TextLine turned = lines[i];
            turned.along = -turned.along;
            read(turned);
            if (turned.text_score > lines[i].text_score + kClearlyBetter) lines[i] = turned;
        }
    };
    std::vector<std::future<void>> workers(std::min<size_t>(threads, lines.size()));
    for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
    for (std::future<void>& worker : workers) worker.get();
    std::erase_if(lines, [](const TextLine& line) { return line.text_score < kLeastScore; });
}
