// Measures the time and memory that it takes to refuse input past each limit, and fails at a second or 100 MB.

#include <filesystem>
#include <fstream>
#include <random>

#include "api/benchmark.h"
#include "api/internal/guard.h"
#include "format/param_file.h"
#include "process_memory.h"
#include "residual_net.h"

namespace tessera {
namespace {

/// A text model: `start`, then `repeats` times `piece`, then `end`. It is never whole in memory.
struct Case {
    const char* limit;
    std::string start;
    std::string piece;
    int64_t repeats = 0;
    std::string end;
};

std::vector<Case> cases() {
    const std::string one_layer = "7767517\n2 2\nInput in 0 1 x\n";
    return {
        {"layers", text("7767517\n", kMaxLayers + 1, " 1\n"), "Noop n 0 0\n", kMaxLayers + 1},
        {"blobs", text("7767517\n1 ", kMaxBlobs + 1, "\nInput in 0 ", kMaxBlobs + 1), " x", kMaxBlobs + 1},
        {"name", one_layer + "ReLU ", "n", 1 << 20, " 1 1 x y\n"},
        {"line", one_layer + "Slice s 1 1 x y 0=", "1,2,3,4,", 1 << 24, "\n"},
        {"weights", one_layer + "MemoryData m 0 1 y 0=100000 1=100000\n"},
        {"tensor", one_layer + "Interp i 1 1 x y 0=1 3=100000 4=100000\n"},
        {"rank", one_layer + "Reshape r 1 1 x y 6=\"-1", ",1", 1000, "\"\n"},
        {"expression", one_layer + "Reshape r 1 1 x y 6=\"", "neg(", 1 << 22, "1\"\n"},
        {"window", one_layer + "Pooling p 1 1 x y 1=2000000000\n"},
        {"transform", one_layer + "Spectrogram s 1 1 x y 0=1000000\n"},
    };
}

bool is_refused(const std::filesystem::path& model) {
    ncnn::Net net;
    if (net.load_param(model.string().c_str()) != 0 || net.load_model(nullptr, 0) != 0) return true;
    ncnn::Extractor extractor = net.create_extractor();
    ncnn::Mat y;
    return extractor.input("x", random_picture(4, 4)) != 0 || extractor.extract("y", y) != 0;
}

void measure(const Case& past, const std::filesystem::path& model) {
    {
        std::ofstream file(model, std::ios::binary);
        file << past.start;
        for (int64_t i = 0; i < past.repeats; i++) file << past.piece;
        file << past.end;
    }
    const double start = ncnn::get_current_time();
    const bool refused = is_refused(model);
    const double milliseconds = ncnn::get_current_time() - start;
    std::filesystem::remove(model);
    printf("%-10s %8.1f %9.1f  ", past.limit, milliseconds, peak_megabytes());
    require(refused && milliseconds < 1000 && peak_megabytes() < 100, "not refused, or not cheaply");
    printf("%s\n", ncnn::get_last_error());
}

}  // namespace
}  // namespace tessera

int main() {
    using namespace tessera;
    ncnn::set_log_callback([](const char*, void*) {});
    const int status = guarded([] {
        const auto model = std::filesystem::temp_directory_path() / text(std::random_device()(), ".param");
        printf("limit      time, ms  peak, MB  message\n");
        for (const Case& past : cases()) measure(past, model);
    });
    if (status != 0) puts(ncnn::get_last_error());
    return status == 0 ? 0 : 1;
}
