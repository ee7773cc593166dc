#include "picture.h"

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <stdexcept>

namespace {

/// Lays a picture on white, or on black if what it shows is light. Merely dropping alpha would turn black ink on a
/// transparent ground into a black square.
cv::Mat without_transparency(const cv::Mat& bgra) {
    cv::Mat alpha, bgr;
    cv::extractChannel(bgra, alpha, 3);
    cv::cvtColor(bgra, bgr, cv::COLOR_BGRA2BGR);
    const bool light = cv::sum(cv::mean(bgr, alpha > 0))[0] > 3 * 128;
    alpha.convertTo(alpha, CV_32F, 1.0 / 255);
    cv::blendLinear(bgr, cv::Mat(bgr.size(), CV_8UC3, cv::Scalar::all(light ? 0 : 255)), alpha, 1 - alpha, bgr);
    return bgr;
}

}  // namespace

cv::Mat read_picture(const std::string& path) {
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_ERROR);
    std::vector<int> kinds;
    std::vector<cv::Mat> metadata;
    const cv::Mat stored = cv::imreadWithMetadata(path, kinds, metadata, cv::IMREAD_UNCHANGED);
    if (stored.empty()) throw std::runtime_error(path + " is missing, or is not a picture");
    if (stored.channels() != 4 && stored.depth() == CV_8U) return cv::imread(path);

    cv::Mat bytes;
    stored.convertTo(bytes, CV_8U, stored.depth() == CV_16U ? 1.0 / 257 : stored.depth() >= CV_32F ? 255 : 1);
    // OpenCV applies the EXIF orientation only while it decodes a picture into opaque bytes.
    std::vector<uchar> opaque;
    cv::imencodeWithMetadata(".png", bytes.channels() == 4 ? without_transparency(bytes) : bytes, kinds, metadata,
                             opaque);
    return cv::imdecode(opaque, cv::IMREAD_COLOR);
}

void write_picture(const std::string& path, const cv::Mat& bgr) {
    if (!cv::haveImageWriter(path) || !cv::imwrite(path, bgr))
        throw std::runtime_error("cannot write the picture " + path);
}
