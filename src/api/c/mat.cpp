#include "api/c/handles.h"

using namespace tessera::c_api;
using ncnn::Mat;

namespace {

class AllocatorInC final : public __ncnn_allocator_t, public ncnn::Allocator {
public:
    AllocatorInC() : __ncnn_allocator_t{static_cast<Allocator*>(this), pool_malloc, pool_free} {}

    void* fastMalloc(size_t size) override { return fast_malloc(this, size); }
    void fastFree(void* pointer) override { fast_free(this, pointer); }

private:
    static ncnn::PoolAllocator& pool(ncnn_allocator_t self) { return static_cast<AllocatorInC*>(self)->pool_; }
    static void* pool_malloc(ncnn_allocator_t self, size_t bytes) { return pool(self).fastMalloc(bytes); }
    static void pool_free(ncnn_allocator_t self, void* memory) { pool(self).fastFree(memory); }

    ncnn::PoolAllocator pool_;
};

}  // namespace

ncnn_allocator_t ncnn_allocator_create_pool_allocator() { return make<AllocatorInC>(); }
ncnn_allocator_t ncnn_allocator_create_unlocked_pool_allocator() { return make<AllocatorInC>(); }
void ncnn_allocator_destroy(ncnn_allocator_t allocator) { delete static_cast<AllocatorInC*>(allocator); }

ncnn_mat_t ncnn_mat_create() { return new_mat({}); }
void ncnn_mat_destroy(ncnn_mat_t m) { delete reinterpret_cast<Mat*>(m); }
ncnn_mat_t ncnn_mat_clone(ncnn_mat_t m, ncnn_allocator_t from) { return new_mat(object(m).clone(allocator_of(from))); }
void ncnn_mat_fill_float(ncnn_mat_t m, float value) { object(m).fill(value); }

#define LIST(...) __VA_ARGS__
#define DEFINE(axes, parameters, extents)                                                                     \
    ncnn_mat_t ncnn_mat_create_##axes(LIST parameters, ncnn_allocator_t from) {                               \
        return new_mat(Mat(LIST extents, sizeof(float), allocator_of(from)));                                 \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_create_##axes##_batch(LIST parameters, int n, ncnn_allocator_t from) {                \
        return new_mat(Mat(LIST extents, sizeof(float), 1, n, allocator_of(from)));                           \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_create_##axes##_elem(LIST parameters, size_t size, int pack, ncnn_allocator_t from) { \
        return new_mat(Mat(LIST extents, size, pack, allocator_of(from)));                                    \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_create_##axes##_elem_batch(LIST parameters, size_t size, int pack, int n,             \
                                                   ncnn_allocator_t from) {                                   \
        return new_mat(Mat(LIST extents, size, pack, n, allocator_of(from)));                                 \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_create_external_##axes(LIST parameters, void* data, ncnn_allocator_t from) {          \
        return new_mat(Mat(LIST extents, data, sizeof(float), allocator_of(from)));                           \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_create_external_##axes##_elem(LIST parameters, void* data, size_t size, int pack,     \
                                                      ncnn_allocator_t from) {                                \
        return new_mat(Mat(LIST extents, data, size, pack, allocator_of(from)));                              \
    }                                                                                                         \
    ncnn_mat_t ncnn_mat_reshape_##axes(ncnn_mat_t m, LIST parameters, ncnn_allocator_t from) {                \
        return new_mat(object(m).reshape(LIST extents, allocator_of(from)));                                  \
    }
DEFINE(1d, (int w), (w))
DEFINE(2d, (int w, int h), (w, h))
DEFINE(3d, (int w, int h, int c), (w, h, c))
DEFINE(4d, (int w, int h, int d, int c), (w, h, d, c))
#undef DEFINE

#define DEFINE(Type, field) \
    Type ncnn_mat_get_##field(ncnn_mat_t m) { return object(m).field; }
TESSERA_MAT_FIELDS(DEFINE)
#undef DEFINE
void* ncnn_mat_get_batch_data(ncnn_mat_t m, int item) { return object(m).batch(item).data; }
void* ncnn_mat_get_channel_data(ncnn_mat_t m, int channel) { return object(m).channel(channel).data; }

void ncnn_mat_substract_mean_normalize(ncnn_mat_t m, const float* means, const float* scales) {
    object(m).substract_mean_normalize(means, scales);
}

void ncnn_convert_packing(ncnn_mat_t in, ncnn_mat_t* out, int pack, ncnn_option_t options) {
    Mat packed;
    convert_packing(object(in), packed, pack, options_or_default(options));
    *out = new_mat(packed);
}

void ncnn_flatten(ncnn_mat_t in, ncnn_mat_t* out, ncnn_option_t options) {
    Mat flat;
    flatten(object(in), flat, options_or_default(options));
    *out = new_mat(flat);
}

void ncnn_copy_make_border(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right, int border,
                           float value, ncnn_option_t options) {
    copy_make_border(object(in), object(out), top, bottom, left, right, border, value, options_or_default(options));
}

void ncnn_copy_make_border_3d(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right, int front,
                              int back, int border, float value, ncnn_option_t options) {
    copy_make_border_3d(object(in), object(out), top, bottom, left, right, front, back, border, value,
                        options_or_default(options));
}

void ncnn_copy_cut_border(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right,
                          ncnn_option_t options) {
    copy_cut_border(object(in), object(out), top, bottom, left, right, options_or_default(options));
}

void ncnn_copy_cut_border_3d(ncnn_mat_t in, ncnn_mat_t out, int top, int bottom, int left, int right, int front,
                             int back, ncnn_option_t options) {
    copy_cut_border_3d(object(in), object(out), top, bottom, left, right, front, back, options_or_default(options));
}

ncnn_mat_t ncnn_mat_from_pixels(const unsigned char* in, int type, int w, int h, int stride, ncnn_allocator_t from) {
    return new_mat(Mat::from_pixels(in, type, w, h, stride, allocator_of(from)));
}

ncnn_mat_t ncnn_mat_from_pixels_resize(const unsigned char* in, int type, int w, int h, int stride, int new_w,
                                       int new_h, ncnn_allocator_t from) {
    return new_mat(Mat::from_pixels_resize(in, type, w, h, stride, new_w, new_h, allocator_of(from)));
}

ncnn_mat_t ncnn_mat_from_pixels_roi(const unsigned char* in, int type, int w, int h, int stride, int left, int top,
                                    int width, int height, ncnn_allocator_t from) {
    return new_mat(Mat::from_pixels_roi(in, type, w, h, stride, left, top, width, height, allocator_of(from)));
}

ncnn_mat_t ncnn_mat_from_pixels_roi_resize(const unsigned char* in, int type, int w, int h, int stride, int left,
                                           int top, int width, int height, int new_w, int new_h,
                                           ncnn_allocator_t from) {
    return new_mat(Mat::from_pixels_roi_resize(in, type, w, h, stride, left, top, width, height, new_w, new_h,
                                               allocator_of(from)));
}

void ncnn_mat_to_pixels(ncnn_mat_t m, unsigned char* out, int type, int stride) {
    object(m).to_pixels(out, type, stride);
}

void ncnn_mat_to_pixels_resize(ncnn_mat_t m, unsigned char* out, int type, int new_w, int new_h, int stride) {
    object(m).to_pixels_resize(out, type, new_w, new_h, stride);
}

#define DEFINE(N)                                                                                               \
    void ncnn_draw_rectangle_c##N(unsigned char* out, int w, int h, int left, int top, int width, int height,   \
                                  unsigned colour, int thickness) {                                             \
        ncnn::draw_rectangle_c##N(out, w, h, left, top, width, height, colour, thickness);                      \
    }                                                                                                           \
    void ncnn_draw_circle_c##N(unsigned char* out, int w, int h, int x, int y, int radius, unsigned colour,     \
                               int thickness) {                                                                 \
        ncnn::draw_circle_c##N(out, w, h, x, y, radius, colour, thickness);                                     \
    }                                                                                                           \
    void ncnn_draw_line_c##N(unsigned char* out, int w, int h, int x0, int y0, int x1, int y1, unsigned colour, \
                             int thickness) {                                                                   \
        ncnn::draw_line_c##N(out, w, h, x0, y0, x1, y1, colour, thickness);                                     \
    }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
