/* Runs a small model on the GPU through the C API. */

#include "c_api.h"

int main(void) {
    static const float weights[] = {0, 3, 4};
    float values[] = {1, 2};

    ncnn_net_t net = ncnn_net_create();
    ncnn_option_t opt = ncnn_net_get_option(net);
    ncnn_option_set_use_vulkan_compute(opt, 1);
    if (ncnn_net_load_param_memory(net, "7767517\n2 2\nInput in 0 1 x\nInnerProduct dot 1 1 x y 0=1 2=2\n") != 0 ||
        ncnn_net_load_model_memory(net, (const unsigned char*)weights) == 0)
        return 1;

    ncnn_mat_t input = ncnn_mat_create_external_1d(2, values, NULL); /* NOLINT(modernize-use-nullptr): C99 */
    ncnn_mat_t output;
    ncnn_extractor_t extractor = ncnn_extractor_create(net);
    if (ncnn_extractor_input(extractor, "x", input) != 0 || ncnn_extractor_extract(extractor, "y", &output) != 0)
        return 1;
    const int is_right = *(float*)ncnn_mat_get_data(output) == 11 && ncnn_option_get_use_vulkan_compute(opt);

    ncnn_extractor_destroy(extractor);
    ncnn_mat_destroy(input);
    ncnn_mat_destroy(output);
    ncnn_net_destroy(net);
    return is_right ? 0 : 1;
}
