// Prior boxes and the layers that finish on the host.

#include "layers/recipes.h"

namespace tessera::test {
namespace {

void prior_box(Draft& d) {
    d.input({2, d.extent(), d.extent()});
    const int form = d.between(0, 2);
    const bool is_mxnet = form == 0;
    if (form == 1) d.input({3, d.between(30, 60), d.between(30, 60)});
    for (const int id : {9, 10}) d.set(id, form == 2 ? d.between(30, 60) : kUnset);
    d.set_reals(0, is_mxnet ? std::vector{0.2F, 0.4F} : std::vector{8.F, 12.F});
    if (!is_mxnet && d.coin() != 0) d.set_reals(1, {12, 20});
    d.set_reals(2, d.pick<std::vector<float>>({{1}, {1, 2, 0.3F}}));
    for (const int id : {3, 4, 5, 6, 13}) d.set_real(id, d.real(0.1F, 0.5F));
    for (const int id : {7, 8, 14, 15}) d.set_coin(id);
    for (const int id : {11, 12}) d.set_real(id, d.coin() != 0 ? kUnset : is_mxnet ? 0.1F : 4);
}

void as_detector(Draft& d) {
    d.jumps = true;
    d.is_list = true;
    d.takes_batches = false;
}

void detection_output(Draft& d) {
    const bool is_mxnet = d.one_in(3);
    const int64_t priors = d.between(5, 60);
    const int64_t classes = d.between(2, 6);
    d.set(0, is_mxnet ? kUnset : classes);
    d.set_real(1, d.real(0.05F, 0.5F));
    d.set_between(2, 3, 30);
    d.set_between(3, 3, 60);
    d.set_real(4, d.real(0.2F, 0.4F));
    for (const int id : {5, 6, 7, 8}) d.set_real(id, d.real(0.1F, 0.3F));
    d.input({4 * priors});
    // The wheel leaves a box undefined if the background's score and the threshold sum past 1.
    d.input(is_mxnet ? Dims{classes, priors} : Dims{classes * priors}, 0, 0.55F);
    d.input(is_mxnet ? Dims{priors, 4} : Dims{2, 4 * priors}, 0, 0.5F);
    d.inputs.back().adjust = [](int64_t i, float corner) { return i % 4 < 2 ? corner : corner + 0.5F; };
    as_detector(d);
}

auto yolo(bool is_v3) {
    return [=](Draft& d) {
        const int64_t classes = d.set_between(0, 1, 9);
        const int64_t anchors = d.set_between(1, 1, 3);
        // With one class, the wheel's version 2 may overwrite a few positions with zeros.
        d.has_oracle = is_v3 || classes > 1;
        // Version 2 always finds something here, since the wheel would otherwise return its input.
        d.set_real(2, is_v3 ? d.real(0.1F, 0.4F) : 0.25F / static_cast<float>(classes));
        d.set_real(3, d.real(0.1F, 0.7F));
        std::vector<float> sizes(12);
        for (float& size : sizes) size = d.real(1, 4) * (is_v3 ? 16.F : 1.F);
        d.set_reals(4, sizes);
        const int heads = d.between(1, 2);
        if (is_v3) {
            std::vector<float> mask(heads * anchors);
            for (float& anchor : mask) anchor = static_cast<float>(d.between(0, 5));
            d.set_reals(5, mask);
            d.set_reals(6, heads == 1 ? std::vector{32.F} : std::vector{32.F, 16.8F});
        }
        for (int head = 0; head < heads; head++) d.input({anchors * (classes + 5), d.extent(), d.extent()});
        as_detector(d);
    };
}

void proposal(Draft& d) {
    const Dims scores = d.input({18, d.between(2, 6), d.between(2, 6)}, 0, 1);
    d.input({36, scores[1], scores[2]}, -0.3F, 0.3F);
    d.input({3}, 60, 100);
    d.inputs.back().adjust = [](int64_t i, float value) { return i % 3 < 2 ? value : value / 60; };
    d.set_between(0, 8, 16);
    d.set_between(1, 2, 6);
    d.set_between(2, 20, 200);
    d.set_between(3, 5, 50);
    d.set_real(4, d.real(0.3F, 0.8F));
    // Among boxes with no area, the wheel divides zero by zero.
    d.set_between(5, 2, 12);
    d.outputs = d.between(1, 2);
    as_detector(d);
}

}  // namespace

std::vector<Recipe> detection_recipes() {
    return {{"DetectionOutput", detection_output},
            {"PriorBox", prior_box},
            {"Proposal", proposal},
            {"YoloDetectionOutput", yolo(false)},
            {"Yolov3DetectionOutput", yolo(true)}};
}

}  // namespace tessera::test
