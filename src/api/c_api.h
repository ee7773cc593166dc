/* The C API. Each function does what its namesake in the C++ headers does.
 *
 * Whatever a function creates or returns as a handle is the caller's to destroy, unless its comment says otherwise. It
 * is NULL if there was no memory for it. Allocators and options may be NULL, for the default. */

#pragma once

#include "platform.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct __ncnn_allocator_t* ncnn_allocator_t;
typedef struct __ncnn_blob_t* ncnn_blob_t;
typedef struct __ncnn_datareader_t* ncnn_datareader_t;
typedef struct __ncnn_extractor_t* ncnn_extractor_t;
typedef struct __ncnn_layer_t* ncnn_layer_t;
typedef struct __ncnn_mat_t* ncnn_mat_t;
typedef struct __ncnn_modelbin_t* ncnn_modelbin_t;
typedef struct __ncnn_net_t* ncnn_net_t;
typedef struct __ncnn_option_t* ncnn_option_t;
typedef struct __ncnn_paramdict_t* ncnn_paramdict_t;
typedef struct __ncnn_pipelinecache_t* ncnn_pipelinecache_t;

NCNN_EXPORT const char* ncnn_version(void);
NCNN_EXPORT int ncnn_version_number(void);
NCNN_EXPORT const char* ncnn_get_last_error(void);
NCNN_EXPORT void ncnn_set_log_callback(void (*callback)(const char* line, void* user_data), void* user_data);

/* Net */

NCNN_EXPORT ncnn_net_t ncnn_net_create(void);
NCNN_EXPORT void ncnn_net_destroy(ncnn_net_t net);
NCNN_EXPORT void ncnn_net_clear(ncnn_net_t net);
/* The Net's own options, not a copy. */
NCNN_EXPORT ncnn_option_t ncnn_net_get_option(ncnn_net_t net);
NCNN_EXPORT void ncnn_net_set_option(ncnn_net_t net, ncnn_option_t options);
NCNN_EXPORT void ncnn_net_set_vulkan_device(ncnn_net_t net, int index);

NCNN_EXPORT int ncnn_net_load_param(ncnn_net_t net, const char* file);
NCNN_EXPORT int ncnn_net_load_param_memory(ncnn_net_t net, const char* text);
NCNN_EXPORT int ncnn_net_load_param_datareader(ncnn_net_t net, ncnn_datareader_t reader);
NCNN_EXPORT int ncnn_net_load_param_bin(ncnn_net_t net, const char* file);
NCNN_EXPORT size_t ncnn_net_load_param_bin_memory(ncnn_net_t net, const unsigned char* bytes);
NCNN_EXPORT int ncnn_net_load_param_bin_datareader(ncnn_net_t net, ncnn_datareader_t reader);
NCNN_EXPORT int ncnn_net_load_model(ncnn_net_t net, const char* file);
NCNN_EXPORT size_t ncnn_net_load_model_memory(ncnn_net_t net, const unsigned char* bytes);
NCNN_EXPORT int ncnn_net_load_model_datareader(ncnn_net_t net, ncnn_datareader_t reader);
#ifdef _WIN32
NCNN_EXPORT int ncnn_net_load_param_w(ncnn_net_t net, const wchar_t* file);
NCNN_EXPORT int ncnn_net_load_param_bin_w(ncnn_net_t net, const wchar_t* file);
NCNN_EXPORT int ncnn_net_load_model_w(ncnn_net_t net, const wchar_t* file);
#endif

/* A position out of range gives NULL or -1. */
NCNN_EXPORT int ncnn_net_get_input_count(ncnn_net_t net);
NCNN_EXPORT const char* ncnn_net_get_input_name(ncnn_net_t net, int position);
NCNN_EXPORT int ncnn_net_get_input_index(ncnn_net_t net, int position);
NCNN_EXPORT int ncnn_net_get_output_count(ncnn_net_t net);
NCNN_EXPORT const char* ncnn_net_get_output_name(ncnn_net_t net, int position);
NCNN_EXPORT int ncnn_net_get_output_index(ncnn_net_t net, int position);

/* Extractor. `*result` is a new Mat, which is empty if the call fails. */

NCNN_EXPORT ncnn_extractor_t ncnn_extractor_create(ncnn_net_t net);
NCNN_EXPORT void ncnn_extractor_destroy(ncnn_extractor_t extractor);
/* Takes the allocators from `options`. */
NCNN_EXPORT void ncnn_extractor_set_option(ncnn_extractor_t extractor, ncnn_option_t options);
NCNN_EXPORT int ncnn_extractor_input(ncnn_extractor_t extractor, const char* blob, ncnn_mat_t value);
NCNN_EXPORT int ncnn_extractor_input_index(ncnn_extractor_t extractor, int blob, ncnn_mat_t value);
NCNN_EXPORT int ncnn_extractor_extract(ncnn_extractor_t extractor, const char* blob, ncnn_mat_t* result);
NCNN_EXPORT int ncnn_extractor_extract_index(ncnn_extractor_t extractor, int blob, ncnn_mat_t* result);

/* Option */

NCNN_EXPORT ncnn_option_t ncnn_option_create(void);
NCNN_EXPORT void ncnn_option_destroy(ncnn_option_t options);
NCNN_EXPORT void ncnn_option_set_blob_allocator(ncnn_option_t options, ncnn_allocator_t from);
NCNN_EXPORT void ncnn_option_set_workspace_allocator(ncnn_option_t options, ncnn_allocator_t from);
NCNN_EXPORT void ncnn_option_set_pipeline_cache(ncnn_option_t options, ncnn_pipelinecache_t cache);

/* ncnn_option_get_FIELD and ncnn_option_set_FIELD for each of these. */
// clang-format off
#define TESSERA_OPTION_FIELDS(X)                                                                                  \
    X(num_threads) X(use_vulkan_compute) X(use_cooperative_matrix) X(use_winograd_convolution)                    \
    X(use_fp16_storage) X(use_fp16_packed) X(use_fp16_arithmetic) X(use_bf16_storage) X(use_bf16_packed)          \
    X(use_int8_storage) X(use_int8_packed) X(use_int8_arithmetic) X(use_int16_storage) X(use_int16_packed)        \
    X(use_packing_layout) X(use_sgemm_convolution) X(use_shader_local_memory) X(use_local_pool_allocator)
// clang-format on
#define TESSERA_DECLARE(field)                                      \
    NCNN_EXPORT int ncnn_option_get_##field(ncnn_option_t options); \
    NCNN_EXPORT void ncnn_option_set_##field(ncnn_option_t options, int value);
TESSERA_OPTION_FIELDS(TESSERA_DECLARE)
#undef TESSERA_DECLARE

/* Allocator. An app may put its own functions in this and the other structures. */

struct __ncnn_allocator_t {
    void* pthis;
    void* (*fast_malloc)(ncnn_allocator_t self, size_t bytes);
    void (*fast_free)(ncnn_allocator_t self, void* memory);
};

NCNN_EXPORT ncnn_allocator_t ncnn_allocator_create_pool_allocator(void);
NCNN_EXPORT ncnn_allocator_t ncnn_allocator_create_unlocked_pool_allocator(void);
NCNN_EXPORT void ncnn_allocator_destroy(ncnn_allocator_t allocator);

/* Mat */

NCNN_EXPORT ncnn_mat_t ncnn_mat_create(void);
NCNN_EXPORT void ncnn_mat_destroy(ncnn_mat_t m);
NCNN_EXPORT ncnn_mat_t ncnn_mat_clone(ncnn_mat_t m, ncnn_allocator_t from);
NCNN_EXPORT void ncnn_mat_fill_float(ncnn_mat_t m, float value);

/* ncnn_mat_create_1d to ncnn_mat_create_4d and their kin. `size` is the elemsize, and `pack` the elempack. */
#define TESSERA_DECLARE(axes, ...)                                                                                   \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_##axes(__VA_ARGS__, ncnn_allocator_t from);                               \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_##axes##_batch(__VA_ARGS__, int n, ncnn_allocator_t from);                \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_##axes##_elem(__VA_ARGS__, size_t size, int pack, ncnn_allocator_t from); \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_##axes##_elem_batch(__VA_ARGS__, size_t size, int pack, int n,            \
                                                               ncnn_allocator_t from);                               \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_external_##axes(__VA_ARGS__, void* data, ncnn_allocator_t from);          \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_create_external_##axes##_elem(__VA_ARGS__, void* data, size_t size, int pack,    \
                                                                  ncnn_allocator_t from);                            \
    NCNN_EXPORT ncnn_mat_t ncnn_mat_reshape_##axes(ncnn_mat_t m, __VA_ARGS__, ncnn_allocator_t from);
TESSERA_DECLARE(1d, int w)
TESSERA_DECLARE(2d, int w, int h)
TESSERA_DECLARE(3d, int w, int h, int c)
TESSERA_DECLARE(4d, int w, int h, int d, int c)
#undef TESSERA_DECLARE

/* ncnn_mat_get_FIELD for each of these. */
// clang-format off
#define TESSERA_MAT_FIELDS(X)                                                      \
    X(int, dims) X(int, w) X(int, h) X(int, d) X(int, c) X(int, n) X(void*, data)  \
    X(size_t, elemsize) X(int, elempack) X(size_t, cstep) X(size_t, nstep)
// clang-format on
#define TESSERA_DECLARE(Type, field) NCNN_EXPORT Type ncnn_mat_get_##field(ncnn_mat_t m);
TESSERA_MAT_FIELDS(TESSERA_DECLARE)
#undef TESSERA_DECLARE
NCNN_EXPORT void* ncnn_mat_get_batch_data(ncnn_mat_t m, int item);
NCNN_EXPORT void* ncnn_mat_get_channel_data(ncnn_mat_t m, int channel);

NCNN_EXPORT void ncnn_mat_substract_mean_normalize(ncnn_mat_t m, const float* means, const float* scales);
NCNN_EXPORT void ncnn_convert_packing(ncnn_mat_t in, ncnn_mat_t* out, int pack, ncnn_option_t options);
NCNN_EXPORT void ncnn_flatten(ncnn_mat_t in, ncnn_mat_t* out, ncnn_option_t options);

enum { NCNN_BORDER_TRANSPARENT = -233, NCNN_BORDER_CONSTANT = 0, NCNN_BORDER_REPLICATE = 1, NCNN_BORDER_REFLECT = 2 };

NCNN_EXPORT void ncnn_copy_make_border(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right,
                                       int border, float value, ncnn_option_t options);
NCNN_EXPORT void ncnn_copy_make_border_3d(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right,
                                          int front, int back, int border, float value, ncnn_option_t options);
NCNN_EXPORT void ncnn_copy_cut_border(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right,
                                      ncnn_option_t options);
NCNN_EXPORT void ncnn_copy_cut_border_3d(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right,
                                         int front, int back, ncnn_option_t options);

/* Pixels */

enum { NCNN_MAT_PIXEL_RGB = 1, NCNN_MAT_PIXEL_BGR, NCNN_MAT_PIXEL_GRAY, NCNN_MAT_PIXEL_RGBA, NCNN_MAT_PIXEL_BGRA };
#define NCNN_MAT_PIXEL_X2Y(from, to) ((from) | ((to) << 16))

NCNN_EXPORT ncnn_mat_t ncnn_mat_from_pixels(const unsigned char* in, int type, int w, int h, int stride,
                                            ncnn_allocator_t from);
NCNN_EXPORT ncnn_mat_t ncnn_mat_from_pixels_resize(const unsigned char* in, int type, int w, int h, int stride,
                                                   int new_w, int new_h, ncnn_allocator_t from);
NCNN_EXPORT ncnn_mat_t ncnn_mat_from_pixels_roi(const unsigned char* in, int type, int w, int h, int stride, int left,
                                                int top, int width, int height, ncnn_allocator_t from);
NCNN_EXPORT ncnn_mat_t ncnn_mat_from_pixels_roi_resize(const unsigned char* in, int type, int w, int h, int stride,
                                                       int left, int top, int width, int height, int new_w, int new_h,
                                                       ncnn_allocator_t from);
NCNN_EXPORT void ncnn_mat_to_pixels(ncnn_mat_t m, unsigned char* out, int type, int stride);
NCNN_EXPORT void ncnn_mat_to_pixels_resize(ncnn_mat_t m, unsigned char* out, int type, int new_w, int new_h,
                                           int stride);

/* For pictures of 1 to 4 channels. */
#define TESSERA_DECLARE(N)                                                                                    \
    NCNN_EXPORT void ncnn_draw_rectangle_c##N(unsigned char* out, int w, int h, int left, int top, int width, \
                                              int height, unsigned colour, int thickness);                    \
    NCNN_EXPORT void ncnn_draw_circle_c##N(unsigned char* out, int w, int h, int x, int y, int radius,        \
                                           unsigned colour, int thickness);                                   \
    NCNN_EXPORT void ncnn_draw_line_c##N(unsigned char* out, int w, int h, int x0, int y0, int x1, int y1,    \
                                         unsigned colour, int thickness);
TESSERA_DECLARE(1)
TESSERA_DECLARE(2)
TESSERA_DECLARE(3)
TESSERA_DECLARE(4)
#undef TESSERA_DECLARE

/* ParamDict */

NCNN_EXPORT ncnn_paramdict_t ncnn_paramdict_create(void);
NCNN_EXPORT void ncnn_paramdict_destroy(ncnn_paramdict_t params);
NCNN_EXPORT int ncnn_paramdict_get_type(ncnn_paramdict_t params, int id);
NCNN_EXPORT int ncnn_paramdict_get_int(ncnn_paramdict_t params, int id, int fallback);
NCNN_EXPORT float ncnn_paramdict_get_float(ncnn_paramdict_t params, int id, float fallback);
NCNN_EXPORT ncnn_mat_t ncnn_paramdict_get_array(ncnn_paramdict_t params, int id, ncnn_mat_t fallback);
NCNN_EXPORT void ncnn_paramdict_set_int(ncnn_paramdict_t params, int id, int value);
NCNN_EXPORT void ncnn_paramdict_set_float(ncnn_paramdict_t params, int id, float value);
NCNN_EXPORT void ncnn_paramdict_set_array(ncnn_paramdict_t params, int id, ncnn_mat_t values);

/* DataReader and ModelBin */

struct __ncnn_datareader_t {
    void* pthis;
    int (*scan)(ncnn_datareader_t self, const char* format, void* value);
    size_t (*read)(ncnn_datareader_t self, void* buffer, size_t bytes);
};

NCNN_EXPORT ncnn_datareader_t ncnn_datareader_create(void);
NCNN_EXPORT ncnn_datareader_t ncnn_datareader_create_from_stdio(FILE* file);
NCNN_EXPORT ncnn_datareader_t ncnn_datareader_create_from_memory(const unsigned char** cursor);
NCNN_EXPORT void ncnn_datareader_destroy(ncnn_datareader_t reader);

struct __ncnn_modelbin_t {
    void* pthis;
    ncnn_mat_t (*load_1d)(ncnn_modelbin_t self, int w, int type);
    ncnn_mat_t (*load_2d)(ncnn_modelbin_t self, int w, int h, int type);
    ncnn_mat_t (*load_3d)(ncnn_modelbin_t self, int w, int h, int c, int type);
};

NCNN_EXPORT ncnn_modelbin_t ncnn_modelbin_create_from_datareader(ncnn_datareader_t reader);
NCNN_EXPORT ncnn_modelbin_t ncnn_modelbin_create_from_mat_array(const ncnn_mat_t* mats, int count);
NCNN_EXPORT void ncnn_modelbin_destroy(ncnn_modelbin_t weights);

/* Layer. The handles that these functions are given are lent; outputs are new Mats. */

struct __ncnn_layer_t {
    void* pthis;
    int (*load_param)(ncnn_layer_t self, ncnn_paramdict_t params);
    int (*load_model)(ncnn_layer_t self, ncnn_modelbin_t weights);
    int (*create_pipeline)(ncnn_layer_t self, ncnn_option_t options);
    int (*destroy_pipeline)(ncnn_layer_t self, ncnn_option_t options);
    int (*forward_1)(ncnn_layer_t self, ncnn_mat_t input, ncnn_mat_t* output, ncnn_option_t options);
    int (*forward_n)(ncnn_layer_t self, const ncnn_mat_t* inputs, int input_count, ncnn_mat_t* outputs,
                     int output_count, ncnn_option_t options);
    int (*forward_inplace_1)(ncnn_layer_t self, ncnn_mat_t blob, ncnn_option_t options);
    int (*forward_inplace_n)(ncnn_layer_t self, ncnn_mat_t* blobs, int count, ncnn_option_t options);
};

/* A layer for the app to fill in. */
NCNN_EXPORT ncnn_layer_t ncnn_layer_create(void);
/* A built-in layer, or NULL if there is no such type. */
NCNN_EXPORT ncnn_layer_t ncnn_layer_create_by_type(const char* name);
NCNN_EXPORT ncnn_layer_t ncnn_layer_create_by_typeindex(int index);
NCNN_EXPORT void ncnn_layer_destroy(ncnn_layer_t layer);
NCNN_EXPORT int ncnn_layer_type_to_index(const char* name);

typedef ncnn_layer_t (*ncnn_layer_creator_t)(void* userdata);
typedef void (*ncnn_layer_destroyer_t)(ncnn_layer_t layer, void* userdata);
NCNN_EXPORT void ncnn_net_register_custom_layer_by_type(ncnn_net_t net, const char* name, ncnn_layer_creator_t create,
                                                        ncnn_layer_destroyer_t destroy, void* userdata);
NCNN_EXPORT void ncnn_net_register_custom_layer_by_typeindex(ncnn_net_t net, int index, ncnn_layer_creator_t create,
                                                             ncnn_layer_destroyer_t destroy, void* userdata);

NCNN_EXPORT const char* ncnn_layer_get_name(ncnn_layer_t layer);
NCNN_EXPORT const char* ncnn_layer_get_type(ncnn_layer_t layer);
NCNN_EXPORT int ncnn_layer_get_typeindex(ncnn_layer_t layer);
NCNN_EXPORT int ncnn_layer_get_bottom_count(ncnn_layer_t layer);
NCNN_EXPORT int ncnn_layer_get_bottom(ncnn_layer_t layer, int position);
NCNN_EXPORT int ncnn_layer_get_top_count(ncnn_layer_t layer);
NCNN_EXPORT int ncnn_layer_get_top(ncnn_layer_t layer, int position);
NCNN_EXPORT void ncnn_blob_get_bottom_shape(ncnn_layer_t layer, int position, int* dims, int* w, int* h, int* c);
NCNN_EXPORT void ncnn_blob_get_top_shape(ncnn_layer_t layer, int position, int* dims, int* w, int* h, int* c);

/* ncnn_layer_get_FLAG and ncnn_layer_set_FLAG for each of these. */
// clang-format off
#define TESSERA_LAYER_FLAGS(X)                                                                     \
    X(one_blob_only) X(support_inplace) X(support_packing) X(support_any_packing)                  \
    X(support_fp16_storage) X(support_bf16_storage)                                                \
    X(support_vulkan) X(support_vulkan_packing) X(support_vulkan_any_packing)
// clang-format on
#define TESSERA_DECLARE(flag)                                  \
    NCNN_EXPORT int ncnn_layer_get_##flag(ncnn_layer_t layer); \
    NCNN_EXPORT void ncnn_layer_set_##flag(ncnn_layer_t layer, int value);
TESSERA_LAYER_FLAGS(TESSERA_DECLARE)
#undef TESSERA_DECLARE

/* Blob: the address of an ncnn::Blob. */

NCNN_EXPORT const char* ncnn_blob_get_name(ncnn_blob_t blob);
NCNN_EXPORT int ncnn_blob_get_producer(ncnn_blob_t blob);
NCNN_EXPORT int ncnn_blob_get_consumer(ncnn_blob_t blob);
NCNN_EXPORT void ncnn_blob_get_shape(ncnn_blob_t blob, int* dims, int* w, int* h, int* c);

/* PipelineCache */

/* NULL if there is no such GPU. */
NCNN_EXPORT ncnn_pipelinecache_t ncnn_pipelinecache_create(int gpu);
NCNN_EXPORT void ncnn_pipelinecache_destroy(ncnn_pipelinecache_t cache);
NCNN_EXPORT void ncnn_pipelinecache_clear(ncnn_pipelinecache_t cache);
NCNN_EXPORT size_t ncnn_pipelinecache_get_size(ncnn_pipelinecache_t cache);
NCNN_EXPORT int ncnn_pipelinecache_load(ncnn_pipelinecache_t cache, const char* file);
NCNN_EXPORT int ncnn_pipelinecache_save(ncnn_pipelinecache_t cache, const char* file);
NCNN_EXPORT int ncnn_pipelinecache_load_memory(ncnn_pipelinecache_t cache, const unsigned char* bytes, size_t count);
/* `*count` gives the room at `bytes`, and is set to what is needed. With too little room, it returns -1. */
NCNN_EXPORT int ncnn_pipelinecache_save_memory(ncnn_pipelinecache_t cache, unsigned char* bytes, size_t* count);

#ifdef __cplusplus
}
#endif
