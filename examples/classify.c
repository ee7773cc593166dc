/* Prints a photo's likeliest ImageNet class, by SqueezeNet 1.1 on the GPU, through the C API.
 * The photo comes as raw BGR bytes:  convert cat.png -depth 8 bgr:- | classify_c MODEL.param MODEL.bin 451 300 */

#include <stdio.h>
#include <stdlib.h>

#include "c_api.h"

enum { kSide = 227, kLargestSide = 16384 };

/* Null if standard input does not hold exactly such a picture. */
static ncnn_mat_t read_input(long w, long h) {
    if (w < 1 || h < 1 || w > kLargestSide || h > kLargestSide) return NULL;
    const size_t size = (size_t)w * (size_t)h * 3;
    unsigned char* pixels = malloc(size);
    ncnn_mat_t input = NULL;
    if (pixels && fread(pixels, 1, size, stdin) == size && getchar() == EOF) {
        const float training_means[] = {104, 117, 123};
        input = ncnn_mat_from_pixels_resize(pixels, NCNN_MAT_PIXEL_BGR, (int)w, (int)h, (int)w * 3, kSide, kSide, NULL);
        ncnn_mat_substract_mean_normalize(input, training_means, NULL);
    }
    free(pixels);
    return input;
}

/* Null on failure, of which the library has logged the cause. */
static ncnn_mat_t infer(ncnn_net_t net, ncnn_mat_t input) {
    ncnn_mat_t output = NULL, scores = NULL;
    ncnn_extractor_t extractor = ncnn_extractor_create(net);
    if (ncnn_extractor_input_index(extractor, ncnn_net_get_input_index(net, 0), input) == 0 &&
        ncnn_extractor_extract_index(extractor, ncnn_net_get_output_index(net, 0), &output) == 0)
        ncnn_flatten(output, &scores, ncnn_net_get_option(net));
    ncnn_mat_destroy(output);
    ncnn_extractor_destroy(extractor);
    return scores;
}

int main(int argc, char** argv) {
    ncnn_mat_t input = argc == 5 ? read_input(strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10)) : NULL;
    if (!input) {
        fputs("usage: classify_c MODEL.param MODEL.bin WIDTH HEIGHT < WIDTH*HEIGHT*3 bytes of BGR\n", stderr);
        return 2;
    }
    ncnn_net_t net = ncnn_net_create();
    ncnn_option_set_use_vulkan_compute(ncnn_net_get_option(net), 1);
    const int loaded = ncnn_net_load_param(net, argv[1]) == 0 && ncnn_net_load_model(net, argv[2]) == 0;
    ncnn_mat_t scores = loaded ? infer(net, input) : NULL;
    const int status = scores ? 0 : 1;
    if (scores) {
        const float* score = ncnn_mat_get_data(scores);
        int best = 0;
        for (int i = 1; i < ncnn_mat_get_w(scores); i++)
            if (score[i] > score[best]) best = i;
        printf("%d = %.4f\n", best, score[best]);
    }
    ncnn_mat_destroy(scores);
    ncnn_mat_destroy(input);
    ncnn_net_destroy(net);
    return status;
}
