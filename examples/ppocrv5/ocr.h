#pragma once

#include <opencv2/core.hpp>
#include <string>
#include <vector>

#include "net.h"

/// A line of text: a rectangle that is read along its length.
struct TextLine {
    cv::Point2f centre;
    cv::Point2f along;  ///< the reading direction, of length 1
    float length = 0, thickness = 0;
    float box_score = 0;

    std::string text;
    float text_score = 0;

    /// Where the next line lies: below a horizontal line, and left of a vertical one.
    cv::Point2f across() const { return {-along.y, along.x}; }
    bool is_vertical() const { return std::abs(along.x) < 0.5F; }
    /// Clockwise, from where reading starts.
    std::vector<cv::Point2f> corners() const {
        const cv::Point2f a = along * length / 2, b = across() * thickness / 2;
        return {centre - a - b, centre + a - b, centre + a + b, centre - a + b};
    }
};

/// Finds the lines of a BGR picture, looking at a copy whose longer side is at most `max_side`. They have no text yet.
std::vector<TextLine> detect_lines(const ncnn::Net& detector, const cv::Mat& picture, int max_side);

/// Reads the lines, `threads` at once so that they overlap on the GPU, and drops those that are no text.
void recognise_lines(const ncnn::Net& recogniser, const std::vector<std::string>& dictionary, const cv::Mat& picture,
                     int threads, std::vector<TextLine>& lines);

/// Row by row, where the longest line says which way rows run.
void sort_in_reading_order(std::vector<TextLine>& lines);
