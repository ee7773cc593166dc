#pragma once

#include <opencv2/core.hpp>
#include <string>

/// An upright 8-bit BGR picture, whatever the file holds. Throws if it is no picture.
cv::Mat read_picture(const std::string& path);

void write_picture(const std::string& path, const cv::Mat& bgr);
