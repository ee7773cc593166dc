// Times one inference through the C++ and the C API, for bindings.py.

#include "api/c_api.h"
#include "api/net.h"
#include "harness/runner.h"

int main(int argc, char** argv) try {
    using tessera::require;
    require(argc == 3, "usage: bench_bindings MODEL.param MODEL.bin");
    constexpr int kSide = 224, kLoops = 5000;

    ncnn::Net net;
    require(net.load_param(argv[1]) == 0 && net.load_model(argv[2]) == 0, "cannot load the model");
    ncnn::Mat input(kSide, kSide, 3);
    input.fill(1.0F);
    const double cpp =
        tessera::harness::time_calls(kLoops, [&] {
            ncnn::Extractor extractor = net.create_extractor();
            ncnn::Mat output;
            require(extractor.input("x", input) == 0 && extractor.extract("y", output) == 0, "cannot run the model");
        }).median;

    ncnn_net_t c_net = ncnn_net_create();
    require(ncnn_net_load_param(c_net, argv[1]) == 0 && ncnn_net_load_model(c_net, argv[2]) == 0,
            "cannot load the model");
    ncnn_mat_t c_input = ncnn_mat_create_external_3d(kSide, kSide, 3, input.data, nullptr);
    const double c = tessera::harness::time_calls(kLoops, [&] {
                         ncnn_extractor_t extractor = ncnn_extractor_create(c_net);
                         ncnn_mat_t output = nullptr;
                         require(ncnn_extractor_input(extractor, "x", c_input) == 0 &&
                                     ncnn_extractor_extract(extractor, "y", &output) == 0,
                                 "cannot run the model");
                         ncnn_mat_destroy(output);
                         ncnn_extractor_destroy(extractor);
                     }).median;
    ncnn_mat_destroy(c_input);
    ncnn_net_destroy(c_net);

    std::printf("%f %f\n", cpp, c);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_bindings: %s\n", error.what());
    return 1;
}
