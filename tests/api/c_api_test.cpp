#include "api/c_api.h"

#include "support/net.h"

namespace tessera::test {
namespace {

using testing::ElementsAre;

/// Destroys the Mat.
Floats take_values(ncnn_mat_t mat) {
    const auto* data = static_cast<const float*>(ncnn_mat_get_data(mat));
    const Floats taken(data, data + static_cast<size_t>(ncnn_mat_get_w(mat)) * ncnn_mat_get_h(mat));
    ncnn_mat_destroy(mat);
    return taken;
}

/// Scales by parameter 0 and adds one weight.
ncnn_layer_t create_affine(void* /*userdata*/) {
    static float gain, offset;
    ncnn_layer_t layer = ncnn_layer_create();
    ncnn_layer_set_one_blob_only(layer, 1);
    layer->load_param = [](ncnn_layer_t, ncnn_paramdict_t params) {
        return gain = ncnn_paramdict_get_float(params, 0, 1), 0;
    };
    layer->load_model = [](ncnn_layer_t, ncnn_modelbin_t bin) {
        return offset = take_values(bin->load_1d(bin, 1, 1))[0], 0;
    };
    layer->forward_1 = [](ncnn_layer_t, ncnn_mat_t input, ncnn_mat_t* output, ncnn_option_t) {
        *output = ncnn_mat_create_1d(1, nullptr);
        ncnn_mat_fill_float(*output, gain * *static_cast<float*>(ncnn_mat_get_data(input)) + offset);
        return 0;
    };
    return layer;
}

using CApi = OnBothDevices;
INSTANTIATE_ON_BOTH_DEVICES(CApi);

TEST_P(CApi, RunsAModelWithALayerAndAnAllocatorOfItsOwn) {
    static int allocations;
    static void* (*pool_malloc)(ncnn_allocator_t, size_t);
    allocations = 0;
    ncnn_allocator_t allocator = ncnn_allocator_create_pool_allocator();
    pool_malloc = std::exchange(allocator->fast_malloc, [](ncnn_allocator_t self, size_t bytes) {
        return allocations++, pool_malloc(self, bytes);
    });

    ncnn_net_t c_net = ncnn_net_create();
    ncnn_option_t options = ncnn_option_create();
    ncnn_option_set_use_vulkan_compute(options, GetParam());
    ncnn_option_set_blob_allocator(options, allocator);
    ncnn_net_set_option(c_net, options);
    ncnn_option_destroy(options);
    ncnn_net_register_custom_layer_by_type(c_net, "Affine", create_affine, nullptr, nullptr);

    const std::string model =
        param_text("Input in 0 1 x\nAffine own 1 1 x a 0=3\nAbsVal abs 1 1 a y\n") + bytes_of({1});
    const auto* cursor = reinterpret_cast<const unsigned char*>(model.c_str());
    ncnn_datareader_t reader = ncnn_datareader_create_from_memory(&cursor);
    EXPECT_EQ(ncnn_net_load_param_datareader(c_net, reader), 0) << ncnn_get_last_error();
    EXPECT_EQ(ncnn_net_load_model_datareader(c_net, reader), 0) << ncnn_get_last_error();
    ncnn_datareader_destroy(reader);
    EXPECT_STREQ(ncnn_net_get_output_name(c_net, 0), "y");
    EXPECT_EQ(ncnn_net_get_output_name(c_net, 1), nullptr);

    ncnn_extractor_t extractor = ncnn_extractor_create(c_net);
    ncnn_net_destroy(c_net);
    float value = -2;
    ncnn_mat_t x = ncnn_mat_create_external_1d(1, &value, nullptr), y = nullptr;
    EXPECT_EQ(ncnn_extractor_input(extractor, "x", x), 0);
    EXPECT_EQ(ncnn_extractor_extract(extractor, "y", &y), 0) << ncnn_get_last_error();
    EXPECT_THAT(take_values(y), ElementsAre(5));
    EXPECT_EQ(allocations, 1);
    EXPECT_EQ(ncnn_extractor_extract(extractor, "why", &y), -1);
    EXPECT_THAT(ncnn_get_last_error(), Says("'why'"));
    EXPECT_THAT(take_values(y), ElementsAre());
    ncnn_mat_destroy(x);
    ncnn_extractor_destroy(extractor);
    ncnn_allocator_destroy(allocator);
}

TEST(CApiLayer, RunsABuiltInLayerOnItsOwn) {
    float numbers[] = {3, 4};
    ncnn_mat_t x = ncnn_mat_create_external_1d(2, numbers, nullptr), y = nullptr;
    ncnn_paramdict_t params = ncnn_paramdict_create();
    ncnn_paramdict_set_int(params, 0, 1);
    ncnn_paramdict_set_int(params, 2, 2);
    ncnn_modelbin_t weights = ncnn_modelbin_create_from_mat_array(&x, 1);
    ncnn_layer_t layer = ncnn_layer_create_by_type("InnerProduct");
    EXPECT_EQ(layer->load_param(layer, params), 0);
    EXPECT_EQ(layer->load_model(layer, weights), 0);
    EXPECT_EQ(layer->forward_n(layer, &x, 1, &y, 1, nullptr), 0);
    EXPECT_THAT(take_values(y), ElementsAre(25));
    EXPECT_EQ(ncnn_layer_create_by_type("Nothing"), nullptr);
    ncnn_layer_destroy(layer);
    ncnn_modelbin_destroy(weights);
    ncnn_paramdict_destroy(params);
    ncnn_mat_destroy(x);
}

TEST(CApiMat, HasShapesPixelsAndBorders) {
    ncnn_mat_t batch = ncnn_mat_create_4d_elem_batch(2, 3, 4, 5, 16, 4, 6, nullptr);
    EXPECT_EQ((std::vector{ncnn_mat_get_w(batch), ncnn_mat_get_h(batch), ncnn_mat_get_d(batch), ncnn_mat_get_c(batch),
                           ncnn_mat_get_elempack(batch), ncnn_mat_get_n(batch)}),
              (std::vector{2, 3, 4, 5, 4, 6}));
    ncnn_mat_destroy(batch);

    const unsigned char pixels[] = {1, 2, 3, 4, 5, 6};
    ncnn_mat_t picture =
        ncnn_mat_from_pixels(pixels, NCNN_MAT_PIXEL_X2Y(NCNN_MAT_PIXEL_BGR, NCNN_MAT_PIXEL_RGB), 2, 1, 6, nullptr);
    ncnn_mat_t framed = ncnn_mat_create();
    ncnn_copy_make_border(picture, framed, 0, 0, 1, 0, NCNN_BORDER_CONSTANT, 9, nullptr);
    EXPECT_THAT(take_values(framed), ElementsAre(9, 3, 6));
    ncnn_mat_destroy(picture);
}

}  // namespace
}  // namespace tessera::test
