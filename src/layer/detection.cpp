#include <array>
#include <cmath>
#include <cstring>

#include "layer/boxes.h"
#include "layer/factories.h"

namespace tessera::layers {
namespace {

using Detections = std::vector<Detection>;
using Reduction = op::Reduce::Kind;

/// The values of one item of a dense blob, which may be shared by all items.
const float* item_of(const Tensor& blob, int64_t item) {
    return blob.data.get() + item % blob.shape[0] * blob.strides[0];
}

/// A layer that turns each item's dense predictions into a list.
class Detector : public Layer {
public:
    bool finishes_on_host() const final { return true; }

    std::vector<Tensor> finish_on_host(std::span<const Tensor> expanded) const final {
        int64_t batch = 1;
        for (const Tensor& blob : expanded) {
            require(batch == 1 || blob.shape[0] == 1 || blob.shape[0] == batch, "the inputs' batches differ");
            batch = std::max(batch, blob.shape[0]);
        }
        std::vector<Detections> lists(batch);
        size_t longest = 0;
        for (int64_t item = 0; item < batch; item++) {
            lists[item] = detect(expanded, item);
            longest = std::max(longest, lists[item].size());
        }
        if (longest == 0) return outputs({});

        // Shorter lists end in rows of zeros.
        Tensor table = Tensor::allocate({batch, static_cast<int64_t>(longest), sizeof(Detection) / sizeof(float)});
        for (int64_t item = 0; item < batch; item++) {
            lists[item].resize(longest);
            std::memcpy(table.sliced(0, item, 1).data.get(), lists[item].data(), longest * sizeof(Detection));
        }
        return outputs(table);
    }

private:
    virtual Detections detect(std::span<const Tensor> expanded, int64_t item) const = 0;
    /// From rows of label, score, left, top, right and bottom. The table is empty if nothing was found.
    virtual std::vector<Tensor> outputs(const Tensor& table) const { return {table}; }
};

/// Moves an anchor by a share of its size, and scales it by an exponential.
Box adjust(const Box& anchor, std::array<float, 4> change) {
    return Box::around((anchor.left + anchor.right) / 2 + change[0] * anchor.width(),
                       (anchor.top + anchor.bottom) / 2 + change[1] * anchor.height(),
                       std::exp(change[2]) * anchor.width(), std::exp(change[3]) * anchor.height());
}

size_t limit_of(int count) { return count < 0 ? SIZE_MAX : count; }

/// SSD. The inputs are the boxes' changes, the classes' scores and the prior boxes. Class 0 is the background.
class DetectionOutput final : public Detector {
public:
    explicit DetectionOutput(const LayerDeclaration& layer) {
        check_counts(layer, 3);
        const Params& params = layer.params;
        is_mxnet_ = params.get_int(0) == kUnset;
        classes_ = is_mxnet_ ? 0 : positive(params, 0);
        overlap_threshold_ = params.get_float(1, 0.05F);
        class_limit_ = limit_of(params.get_int(2, 300));
        limit_ = limit_of(params.get_int(3, 100));
        score_threshold_ = params.get_float(4, 0.5F);
        variances_ = {params.get_float(5, 0.1F), params.get_float(6, 0.1F), params.get_float(7, 0.2F),
                      params.get_float(8, 0.2F)};
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const Value priors = flatten(builder, inputs[2]);
        const int64_t count = exact_quotient(priors.shape[1], is_mxnet_ ? 4 : 8, "the size of the prior boxes");
        const int64_t batch = inputs[1].shape[0];
        const Value scores =
            is_mxnet_ ? transpose(builder, builder.reshape(inputs[1], {batch, Extents(inputs[1].shape).h, count}))
                      : builder.reshape(inputs[1], {batch, count, classes_});
        const Value best = builder.reduce(builder.slice(scores, 2, 1, scores.shape[2] - 1), {Reduction::Max, 1U << 2});
        return {builder.reshape(inputs[0], {inputs[0].shape[0], 4 * count}), scores, priors, flatten(builder, best)};
    }

private:
    struct Candidate {
        float score;
        int prior, label;
    };

    std::vector<Candidate> candidates(const Tensor& all_scores, const Tensor& all_best, int64_t item) const {
        const float* scores = item_of(all_scores, item);
        const float* best = item_of(all_best, item);
        const int64_t classes = all_scores.shape[2];
        std::vector<Candidate> found;
        for (int prior = 0; prior < all_scores.shape[1]; prior++, scores += classes) {
            if (best[prior] <= score_threshold_) continue;
            for (int label = 1; label < classes; label++) {
                if (scores[label] > score_threshold_) found.push_back({scores[label], prior, label});
            }
        }
        return found;
    }

    /// Takes the candidates of all classes from one heap, so that it decodes and compares only until the list is full.
    Detections detect(std::span<const Tensor> expanded, int64_t item) const override {
        std::vector<Candidate> heap = candidates(expanded[1], expanded[3], item);
        std::ranges::make_heap(heap, {}, &Candidate::score);
        struct Class {
            size_t seen = 0;
            std::vector<Box> kept;
        };
        std::vector<Class> classes(expanded[1].shape[2]);
        Detections detections;
        for (; !heap.empty() && detections.size() < limit_; heap.pop_back()) {
            std::ranges::pop_heap(heap, {}, &Candidate::score);
            const Candidate candidate = heap.back();
            Class& own = classes[candidate.label];
            if (own.seen++ >= class_limit_) continue;

            const int64_t offset = int64_t{4} * candidate.prior;
            const float* change = item_of(expanded[0], item) + offset;
            const float* prior = item_of(expanded[2], item) + offset;
            const float* scale = is_mxnet_ ? variances_.data() : prior + expanded[0].shape[1];
            const Box box =
                adjust({prior[0], prior[1], prior[2], prior[3]},
                       {change[0] * scale[0], change[1] * scale[1], change[2] * scale[2], change[3] * scale[3]});
            if (std::ranges::any_of(own.kept, [&](const Box& kept) { return overlap(box, kept, overlap_threshold_); }))
                continue;
            own.kept.push_back(box);
            detections.push_back({static_cast<float>(candidate.label), candidate.score, box});
        }
        return detections;
    }

    bool is_mxnet_;
    int classes_;
    float overlap_threshold_, score_threshold_;
    size_t class_limit_, limit_;
    std::array<float, 4> variances_;
};

/// Each input is a head whose channels hold, for each anchor, x, y, width, height, objectness and the classes.
class YoloDetectionOutput final : public Detector {
public:
    YoloDetectionOutput(const LayerDeclaration& layer, bool is_v3)
        : is_v3_(is_v3),
          classes_(positive(layer.params, 0, 20)),
          anchors_(positive(layer.params, 1, 5)),
          score_threshold_(layer.params.get_float(2, 0.01F)),
          overlap_threshold_(layer.params.get_float(3, 0.45F)) {
        check_counts(layer, {1, INT_MAX});
        const std::vector<float> sizes = layer.params.get_floats(4);
        const std::vector<float> mask = layer.params.get_floats_from_bits(5);
        strides_ = is_v3 ? layer.params.get_floats(6) : std::vector<float>(layer.input_count, 1);
        const int64_t total = int64_t{anchors_} * layer.input_count;
        require(std::ssize(strides_) >= layer.input_count && (!is_v3 || std::ssize(mask) >= total),
                "expected a scale for each input, and a mask entry for each of its anchors");
        for (int64_t i = 0; i < total; i++) {
            const double index = is_v3 ? mask[i] : static_cast<double>(i % anchors_);
            require(index >= 0 && 2 * index + 2 <= static_cast<double>(sizes.size()),
                    "parameter 4 has no anchor number ", index);
            const size_t first = 2 * static_cast<size_t>(index);
            anchor_sizes_.push_back({sizes[first], sizes[first + 1]});
        }
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        Outputs outputs;
        for (const Value& input : inputs) {
            const Extents head(with_dims(builder, input, 3).shape);
            const int64_t fields = int64_t{classes_} + 5;
            require(head.c == anchors_ * fields, "expected ", anchors_, " anchors of ", fields,
                    " channels, found shape ", input.shape);
            const Value x = builder.reshape(input, {head.n, anchors_, fields, head.h, head.w});
            const Value objectness = builder.slice(x, 2, 4, 1);
            const Value classes = builder.slice(x, 2, 5, classes_);
            outputs.push_back(score(builder, objectness, classes));
            outputs.push_back(builder.reduce(classes, {Reduction::ArgMax, 1U << 2}));
            outputs.push_back(builder.map(Op::sigmoid, {builder.slice(x, 2, 0, 2)}));
            outputs.push_back(builder.map(Op::exp, {builder.slice(x, 2, 2, 2)}));
        }
        return outputs;
    }

private:
    enum Part : uint8_t { kScores, kLabels, kCentres, kSizes, kPartCount };

    Value score(Builder& builder, const Value& objectness, const Value& classes) const {
        if (!is_v3_) {
            const Value shares = builder.normalize(classes, {op::Normalize::Kind::Softmax, 1U << 2});
            return builder.map(
                Op::mul, {builder.reduce(shares, {Reduction::Max, 1U << 2}), builder.map(Op::sigmoid, {objectness})});
        }
        // 1 / (1 + e^-objectness * (1 + e^-best)), on which the thresholds of existing models are tuned.
        const Value best = builder.reduce(classes, {Reduction::Max, 1U << 2});
        const Value doubt = builder.map(Op::softplus, {builder.map(Op::neg, {best})});
        return builder.map(Op::sigmoid, {builder.map(Op::sub, {objectness, doubt})});
    }

    void add_head(std::span<const Tensor> parts, size_t head, int64_t item, Detections& detections) const {
        const int64_t rows = parts[kScores].shape[3];
        const int64_t columns = parts[kScores].shape[4];
        const int64_t cells = rows * columns;
        const auto width = static_cast<float>(columns);
        const auto height = static_cast<float>(rows);
        for (int64_t anchor = 0; anchor < anchors_; anchor++) {
            const float* scores = item_of(parts[kScores], item) + anchor * cells;
            const float* labels = item_of(parts[kLabels], item) + anchor * cells;
            const float* centres = item_of(parts[kCentres], item) + 2 * anchor * cells;
            const float* sizes = item_of(parts[kSizes], item) + 2 * anchor * cells;
            const float anchor_width = anchor_sizes_[head * anchors_ + anchor][0] / std::trunc(strides_[head] * width);
            const float anchor_height =
                anchor_sizes_[head * anchors_ + anchor][1] / std::trunc(strides_[head] * height);
            for (int64_t row = 0, i = 0; row < rows; row++) {
                for (int64_t column = 0; column < columns; column++, i++) {
                    if (!(scores[i] >= score_threshold_)) continue;
                    const Box box = Box::around((static_cast<float>(column) + centres[i]) / width,
                                                (static_cast<float>(row) + centres[cells + i]) / height,
                                                sizes[i] * anchor_width, sizes[cells + i] * anchor_height);
                    detections.push_back({labels[i] + 1, scores[i], box});
                }
            }
        }
    }

    Detections detect(std::span<const Tensor> expanded, int64_t item) const override {
        Detections detections;
        for (size_t head = 0; head < expanded.size() / kPartCount; head++)
            add_head(expanded.subspan(head * kPartCount), head, item, detections);
        sort_by_score(detections);
        suppress_overlaps(detections, overlap_threshold_, SIZE_MAX);
        return detections;
    }

    bool is_v3_;
    int classes_, anchors_;
    float score_threshold_, overlap_threshold_;
    std::vector<float> strides_;
    std::vector<std::array<float, 2>> anchor_sizes_;  ///< for each head and anchor
};

/// Faster R-CNN's regions. The inputs are the scores, the boxes' changes, and the image's height, width and scale.
class Proposal final : public Detector {
public:
    explicit Proposal(const LayerDeclaration& layer) : output_count_(layer.output_count) {
        check_counts(layer, 3, {1, 2});
        const Params& params = layer.params;
        stride_ = static_cast<float>(params.get_int(0, 16));
        candidate_limit_ = params.get_int(2, 6000) == 0 ? SIZE_MAX : limit_of(params.get_int(2, 6000));
        limit_ = limit_of(params.get_int(3, 300));
        overlap_threshold_ = params.get_float(4, 0.7F);
        least_size_ = static_cast<float>(params.get_int(5, 16));
        const auto base = static_cast<float>(positive(params, 1, 16));
        for (const float ratio : {0.5F, 1.F, 2.F}) {
            const float width = std::round(base / std::sqrt(ratio));
            for (const float scale : {8.F, 16.F, 32.F})
                anchors_.push_back(Box::around(base / 2, base / 2, width * scale, std::round(width * ratio) * scale));
        }
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        const int64_t count = std::ssize(anchors_);
        const Value scores = builder.slice(with_dims(builder, inputs[0], 3), 1, count, count);
        const Value changes =
            builder.reshape(inputs[1], {inputs[1].shape[0], 4 * count, scores.shape[2], scores.shape[3]});
        return {scores, changes, builder.slice(flatten(builder, inputs[2]), 1, 0, 3)};
    }

private:
    Detections detect(std::span<const Tensor> expanded, int64_t item) const override {
        const Extents size(expanded[0].shape);
        const int64_t cells = size.h * size.w;
        const float* scores = item_of(expanded[0], item);
        const float* changes = item_of(expanded[1], item);
        const float* image = item_of(expanded[2], item);
        const auto clip = [](float position, float extent) { return std::max(std::min(position, extent - 1), 0.F); };
        Detections detections;
        for (int64_t i = 0; i < size.c * cells; i++) {
            const Box& anchor = anchors_[i / cells];
            const int64_t row = i % cells / size.w;
            const float x = stride_ * static_cast<float>(i % size.w);
            const float y = stride_ * static_cast<float>(row);
            const float* change = changes + i / cells * 4 * cells + i % cells;
            Box box = adjust({anchor.left + x, anchor.top + y, anchor.right + x, anchor.bottom + y},
                             {change[0], change[cells], change[2 * cells], change[3 * cells]});
            box = {clip(box.left, image[1]), clip(box.top, image[0]), clip(box.right, image[1]),
                   clip(box.bottom, image[0])};
            if (std::min(box.width(), box.height()) + 1 >= least_size_ * image[2])
                detections.push_back({0, scores[i], box});
        }
        sort_by_score(detections);
        detections.resize(std::min(detections.size(), candidate_limit_));
        suppress_overlaps(detections, overlap_threshold_, limit_);
        return detections;
    }

    /// The corners and the scores, each with a channel for each region.
    std::vector<Tensor> outputs(const Tensor& table) const override {
        std::vector<Tensor> parts;
        if (!table.empty()) {
            const Tensor regions = table.reshaped({table.shape[0], table.shape[1], 1, table.shape[2]});
            parts = {regions.sliced(3, 2, 4).dense(), regions.sliced(3, 1, 1).dense()};
        }
        parts.resize(output_count_);
        return parts;
    }

    int output_count_;
    float stride_, overlap_threshold_, least_size_;
    size_t candidate_limit_, limit_;
    std::vector<Box> anchors_;
};

}  // namespace

LayerPtr make_detection_output(const LayerDeclaration& layer) { return std::make_unique<DetectionOutput>(layer); }
LayerPtr make_yolo_detection_output(const LayerDeclaration& layer) {
    return std::make_unique<YoloDetectionOutput>(layer, false);
}
LayerPtr make_yolov3_detection_output(const LayerDeclaration& layer) {
    return std::make_unique<YoloDetectionOutput>(layer, true);
}
LayerPtr make_proposal(const LayerDeclaration& layer) { return std::make_unique<Proposal>(layer); }

}  // namespace tessera::layers
