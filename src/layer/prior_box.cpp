#include <algorithm>
#include <array>
#include <cmath>

#include "layer/factories.h"

namespace tessera::layers {
namespace {

/// SSD's default boxes, as corners relative to the image. They depend on the inputs' shapes alone.
class PriorBox final : public Layer {
public:
    explicit PriorBox(const LayerDeclaration& layer) {
        check_counts(layer, {1, 2});
        const Params& params = layer.params;
        min_sizes_ = params.get_floats(0);
        max_sizes_ = params.get_floats(1);
        ratios_ = params.get_floats(2);
        variances_ = {params.get_float(3, 0.1F), params.get_float(4, 0.1F), params.get_float(5, 0.2F),
                      params.get_float(6, 0.2F)};
        flips_ = flag(params, 7, true);
        clips_ = flag(params, 8);
        image_ = {params.get_int(9), params.get_int(10)};
        steps_ = {params.get_float(11, kUnset), params.get_float(12, kUnset)};
        offset_ = params.get_float(13);
        rounds_steps_ = flag(params, 14);
        centres_on_pixels_ = flag(params, 15);

        is_mxnet_ = layer.input_count == 1 && image_ == std::array{kUnset, kUnset} && max_sizes_.empty();
        require(!min_sizes_.empty() && (max_sizes_.empty() || max_sizes_.size() == min_sizes_.size()),
                "expected least sizes, and as many greatest sizes or none");
        for (const int extent : image_) {
            require(is_mxnet_ || extent > 0 || (extent == kUnset && layer.input_count == 2),
                    "expected the image's size, or the image as a second input");
        }
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Extents cells(inputs[0].shape);
        Extents image(inputs.back().shape);
        if (image_[0] != kUnset) image.w = image_[0];
        if (image_[1] != kUnset) image.h = image_[1];
        if (is_mxnet_) image.w = image.h = 1;
        const Tensor boxes = cache_.get({cells.w, cells.h, image.w, image.h}, [&] { return make_boxes(cells, image); });
        return {with_batch(builder, builder.constant(boxes), cells.n)};
    }

private:
    using Pair = std::array<float, 2>;  ///< x, y

    std::vector<Pair> sizes(const Extents& cells) const {
        std::vector<Pair> result;
        if (is_mxnet_) {
            const float aspect = static_cast<float>(cells.h) / static_cast<float>(cells.w);
            for (const float size : min_sizes_) result.push_back({size * aspect, size});
            for (size_t i = 1; i < ratios_.size(); i++)
                result.push_back(
                    {min_sizes_[0] * aspect * std::sqrt(ratios_[i]), min_sizes_[0] / std::sqrt(ratios_[i])});
            return result;
        }
        for (size_t i = 0; i < min_sizes_.size(); i++) {
            const float size = min_sizes_[i];
            result.push_back({size, size});
            if (!max_sizes_.empty())
                result.push_back({std::sqrt(size * max_sizes_[i]), std::sqrt(size * max_sizes_[i])});
            for (const float ratio : ratios_) {
                result.push_back({size * std::sqrt(ratio), size / std::sqrt(ratio)});
                if (flips_) result.push_back({size / std::sqrt(ratio), size * std::sqrt(ratio)});
            }
        }
        return result;
    }

    /// A row of corners and, except in MXNet's form, a row of variances.
    Tensor make_boxes(const Extents& cells, const Extents& image) const {
        const Pair extent{static_cast<float>(image.w), static_cast<float>(image.h)};
        Pair step = steps_;
        for (const int axis : {0, 1}) {
            if (step[axis] != kUnset) continue;
            step[axis] = extent[axis] / static_cast<float>(axis == 0 ? cells.w : cells.h);
            if (rounds_steps_ && !is_mxnet_) step[axis] = std::ceil(step[axis]);
        }
        const std::vector<Pair> boxes = sizes(cells);
        const int64_t count = std::ssize(boxes);
        const int64_t length = 4 * count * cells.w * cells.h;
        return tabulate(is_mxnet_ ? Dims{1, length} : Dims{1, 2, length}, [&](int64_t i) {
            if (i >= length) return variances_[i % 4];
            const int64_t axis = i % 2;
            const int64_t cell = i / 4 / count;
            const float first = offset_ * (centres_on_pixels_ && !is_mxnet_ ? step[axis] - 1 : step[axis]);
            const float centre = first + step[axis] * static_cast<float>(axis == 0 ? cell % cells.w : cell / cells.w);
            const float corner = (centre + boxes[i / 4 % count][axis] * (i % 4 < 2 ? -0.5F : 0.5F)) / extent[axis];
            return clips_ ? std::clamp(corner, 0.F, 1.F) : corner;
        });
    }

    std::vector<float> min_sizes_, max_sizes_, ratios_;
    std::array<float, 4> variances_;
    std::array<int, 2> image_;
    Pair steps_;
    float offset_;
    bool flips_, clips_, rounds_steps_, centres_on_pixels_, is_mxnet_;
    ConstantCache cache_;
};

}  // namespace

LayerPtr make_prior_box(const LayerDeclaration& layer) { return std::make_unique<PriorBox>(layer); }

}  // namespace tessera::layers
