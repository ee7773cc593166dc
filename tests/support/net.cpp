#include "support/net.h"

#include <fstream>
#include <mutex>
#include <random>

#include "api/internal/mat_tensor.h"
#include "api/internal/net_state.h"
#include "format/random_weights.h"
#include "support/tensors.h"

namespace tessera::test {

std::string param_text(std::string_view layers) {
    // Too high a blob count is harmless.
    return text("7767517\n", std::ranges::count(layers, '\n'), " ", std::ranges::count(layers, ' '), "\n", layers);
}

ncnn::Mat mat(const Floats& values) {
    return ncnn::Mat(static_cast<int>(values.size()), const_cast<float*>(values.data())).clone();
}

ncnn::Mat random_mat(int w, int h, int c, unsigned seed, int n) { return mat_of(random_tensor({n, c, h, w}, seed)); }

Floats values(const ncnn::Mat& mat) { return mat.empty() ? Floats{} : values(tensor_of(mat)); }

std::string bytes_of(const Floats& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

NetFixture::NetFixture(bool on_gpu)
    : folder_(std::filesystem::temp_directory_path() / text("tessera_test_", std::random_device()())) {
    net->opt.use_vulkan_compute = on_gpu;
    net->opt.use_fp16_storage = net->opt.use_fp16_packed = net->opt.use_fp16_arithmetic = false;
    net->opt.num_threads = 1;
    const auto keep = [](const char* line, void* lines) {
        static std::mutex mutex;
        const std::scoped_lock lock(mutex);
        static_cast<std::vector<std::string>*>(lines)->emplace_back(line);
    };
    ncnn::set_log_callback(keep, &log);
}

NetFixture::~NetFixture() {
    ncnn::set_log_callback(nullptr);
    EXPECT_THAT(log, testing::Not(testing::Contains(testing::HasSubstr("on the CPU"))));
    std::filesystem::remove_all(folder_);
}

void NetFixture::load(std::string_view layers) {
    ASSERT_EQ(net->load_param_mem(param_text(layers).c_str()), 0) << ncnn::get_last_error();
    RandomWeights weights;
    net->state().load_weights(weights);
}

Floats NetFixture::run(const ncnn::Mat& x, const char* blob) {
    ncnn::Extractor extractor = net->create_extractor();
    ncnn::Mat result;
    EXPECT_EQ(extractor.input("x", x), 0) << ncnn::get_last_error();
    EXPECT_EQ(extractor.extract(blob, result), 0) << ncnn::get_last_error();
    return values(result);
}

std::string NetFixture::refusal(const ncnn::Mat& x, const char* blob) {
    ncnn::Extractor extractor = net->create_extractor();
    ncnn::Mat result = mat({1});
    extractor.input("x", x);
    EXPECT_NE(extractor.extract(blob, result), 0);
    EXPECT_TRUE(result.empty());
    return ncnn::get_last_error();
}

std::string NetFixture::file(const std::string& name, std::string_view bytes) {
    std::filesystem::create_directories(folder_);
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return (folder_ / name).string();
}

}  // namespace tessera::test
