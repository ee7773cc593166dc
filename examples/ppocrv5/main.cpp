// Reads the text in pictures with PP-OCRv5.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>
#include <sstream>

#include "../common.h"
#include "../picture.h"
#include "ocr.h"

namespace {

namespace fs = std::filesystem;

struct Arguments {
    std::vector<std::string> pictures;
    std::string models = ".", dictionary, drawing;
    int gpu = -1, threads = 4, max_side = 960;
    bool cpu = false, server = false, json = false, fp32 = false, no_matrices = false, no_subgroup_ops = false;
};

void describe(CLI::App& app, Arguments& arguments) {
    app.add_option("IMAGE", arguments.pictures)->required();
    app.add_option("--models", arguments.models, "The folder with PP_OCRv5_mobile_det.ncnn.param and the rest")
        ->type_name("DIR");
    app.add_flag("--server", arguments.server, "Take the server models where the folder has the mobile ones too");
    app.add_option("--dictionary", arguments.dictionary,
                   "The characters [ppocrv5_dict.txt, or ncnn's ppocrv5_dict.h, in DIR]")
        ->type_name("FILE");
    app.add_flag("--json", arguments.json, "Print one JSON object for each picture");
    app.add_option("--draw", arguments.drawing, "Write the picture with its boxes")->type_name("OUT.png");
    app.add_option("--max-side", arguments.max_side, "Search a copy of at most this size; raise it for small print")
        ->check(CLI::Range(32, 4096))
        ->capture_default_str();
    app.add_option("--threads", arguments.threads, "Lines to read at once")
        ->check(CLI::Range(1, 64))
        ->capture_default_str();
    CLI::Option* gpu =
        app.add_option("--gpu", arguments.gpu, "The device's number in `tessera info`")->check(CLI::NonNegativeNumber);
    app.add_flag("--cpu", arguments.cpu, "Use no GPU")->excludes(gpu);
    app.add_flag("--fp32", arguments.fp32, "Use no fp16");
    app.add_flag("--no-matrices", arguments.no_matrices, "Use no cooperative matrices");
    app.add_flag("--no-subgroup-ops", arguments.no_subgroup_ops, "Use no subgroup operations");
}

std::string existing(const fs::path& path) {
    if (fs::exists(path)) return path.string();
    throw std::runtime_error(path.string() +
                             " is missing. `./dev ocr IMAGE` gets the models and their dictionary; --models and "
                             "--dictionary name your own.");
}

/// `stage` is "det" or "rec".
void load(ncnn::Net& net, const Arguments& arguments, const std::string& stage) {
    net.opt.use_vulkan_compute = !arguments.cpu;
    net.opt.vulkan_device_index = arguments.gpu;
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = !arguments.fp32;
    net.opt.use_cooperative_matrix = !arguments.no_matrices;
    net.opt.use_subgroup_ops = !arguments.no_subgroup_ops;

    const auto param = [&](const std::string& size) {
        return fs::path(arguments.models) / ("PP_OCRv5_" + size + "_" + stage + ".ncnn.param");
    };
    const bool server = arguments.server || (!fs::exists(param("mobile")) && fs::exists(param("server")));
    load_model(net, existing(param(server ? "server" : "mobile")));
}

/// From a text file with a character on each line, or from the header of ncnn's example with a string on each.
std::vector<std::string> read_dictionary(const Arguments& arguments) {
    const fs::path header = fs::path(arguments.models) / "ppocrv5_dict.h";
    fs::path path = arguments.dictionary;
    if (path.empty()) path = fs::exists(header) ? header : fs::path(header).replace_extension(".txt");
    std::vector<std::string> lines = read_lines(existing(path));
    if (path.extension() != ".h") return lines;

    std::vector<std::string> entries;
    for (const std::string& line : lines)
        if (std::istringstream words(line); (words >> std::ws).peek() == '"')
            words >> std::quoted(entries.emplace_back());
    return entries;
}

/// As in ncnn's example, a horizontal line is at 90 degrees and a vertical one at 0.
void print_text(const std::vector<TextLine>& lines) {
    for (const TextLine& line : lines) {
        const cv::Point2f axis = line.is_vertical() ? -line.across() : line.across();
        std::printf("%c %.5f at %.2f %.2f %.2f x %.2f  @ %.2f  =  %s\n", line.is_vertical() ? 'V' : 'H', line.box_score,
                    line.centre.x, line.centre.y, line.thickness, line.length, std::atan2(axis.y, axis.x) * 180 / CV_PI,
                    line.text.c_str());
    }
}

void print_json(const std::string& path, const std::vector<TextLine>& lines) {
    using Json = nlohmann::ordered_json;
    Json page = {{"image", path}, {"lines", Json::array()}};
    for (const TextLine& line : lines) {
        Json corners;
        for (const cv::Point corner : line.corners()) corners.push_back({corner.x, corner.y});
        page["lines"].push_back({{"text", line.text},
                                 {"text_score", line.text_score},
                                 {"box_score", line.box_score},
                                 {"vertical", line.is_vertical()},
                                 {"corners", corners}});
    }
    std::puts(page.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
}

void draw(const std::string& path, cv::Mat picture, const std::vector<TextLine>& lines) {
    for (const TextLine& line : lines) {
        const std::vector<cv::Point2f> corners = line.corners();
        cv::polylines(picture, std::vector<cv::Point>(corners.begin(), corners.end()), true, {0, 200, 0}, 2,
                      cv::LINE_AA);
    }
    write_picture(path, picture);
}

int complain(const std::exception& error) {
    std::fprintf(stderr, "ppocrv5: %s\n", error.what());
    return 1;
}

}  // namespace

int main(int argc, char** argv) try {
    Arguments arguments;
    CLI::App app("Prints the lines of text in pictures.", "ppocrv5");
    describe(app, arguments);
    CLI11_PARSE(app, argc, argv);
    if (!arguments.drawing.empty() && arguments.pictures.size() > 1)
        throw std::runtime_error("--draw takes one picture");
    if (!arguments.drawing.empty() && fs::exists(arguments.drawing) &&
        fs::equivalent(arguments.drawing, arguments.pictures[0]))
        throw std::runtime_error("--draw would overwrite the picture itself");

    ncnn::Net detector, recogniser;
    // Lines share out the cores among themselves.
    recogniser.opt.num_threads = std::max(1, ncnn::get_cpu_count() / arguments.threads);
    load(detector, arguments, "det");
    load(recogniser, arguments, "rec");
    const std::vector<std::string> dictionary = read_dictionary(arguments);

    int status = 0;
    for (const std::string& path : arguments.pictures) try {
            const cv::Mat picture = read_picture(path);
            std::vector<TextLine> lines = detect_lines(detector, picture, arguments.max_side);
            recognise_lines(recogniser, dictionary, picture, arguments.threads, lines);
            sort_in_reading_order(lines);

            if (!arguments.json && arguments.pictures.size() > 1) std::printf("# %s\n", path.c_str());
            arguments.json ? print_json(path, lines) : print_text(lines);
            std::fflush(stdout);
            if (!arguments.drawing.empty()) draw(arguments.drawing, picture, lines);
        } catch (const std::exception& error) {
            status = complain(error);
        }
    return status;
} catch (const std::exception& error) {
    return complain(error);
}
