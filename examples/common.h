#pragma once

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "net.h"

/// Loads `NAME.param`, and `NAME.bin` beside it. The library has logged the cause of any failure.
inline void load_model(ncnn::Net& net, const std::string& param) {
    const std::string bin = param.substr(0, param.rfind('.')) + ".bin";
    if (net.load_param(param.c_str()) != 0 || net.load_model(bin.c_str()) != 0)
        throw std::runtime_error("cannot load " + param);
}

/// Runs a model that has one input and one output. Several threads may do so at once.
inline ncnn::Mat infer(const ncnn::Net& net, const ncnn::Mat& input) {
    ncnn::Extractor extractor = net.create_extractor();
    ncnn::Mat output;
    if (net.input_indexes().size() != 1 || net.output_indexes().size() != 1)
        throw std::runtime_error("the model should have one input and one output");
    if (extractor.input(net.input_indexes()[0], input) != 0 || extractor.extract(net.output_indexes()[0], output) != 0)
        throw std::runtime_error("the model did not run");
    return output;
}

/// The lines of a UTF-8 file, without a byte order mark, line ends or blank lines at the end.
inline std::vector<std::string> read_lines(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error("cannot read " + path);
    std::vector<std::string> lines;
    for (std::string line; std::getline(file, line); lines.push_back(line)) {
        if (line.find('\0') != std::string::npos) throw std::runtime_error(path + " is not UTF-8 text");
        if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
        if (line.ends_with('\r')) line.pop_back();
    }
    while (!lines.empty() && lines.back().empty()) lines.pop_back();
    return lines;
}
