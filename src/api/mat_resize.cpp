#include "api/layer.h"
#include "api/mat.h"

namespace ncnn {
namespace {

enum Interpolation { kNearest = 1, kBilinear, kBicubic };

Mat resized(const Mat& in, Interpolation interpolation, int new_w, int new_h, const Option& opt) {
    ParamDict params;
    params.set(0, interpolation);
    params.set(3, new_h);
    params.set(4, new_w);
    const std::unique_ptr<Layer> interp(create_layer_cpu("Interp"));
    Mat out;
    if (!interp || interp->load_param(params) != 0 || interp->create_pipeline(opt) != 0 ||
        interp->forward(in, out, opt) != 0)
        return {};
    return out;
}

}  // namespace

void resize_nearest(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt) {
    out = resized(in, kNearest, new_w, new_h, opt);
}
void resize_bilinear(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt) {
    out = resized(in, kBilinear, new_w, new_h, opt);
}
void resize_bicubic(const Mat& in, Mat& out, int new_w, int new_h, const Option& opt) {
    out = resized(in, kBicubic, new_w, new_h, opt);
}

}  // namespace ncnn
