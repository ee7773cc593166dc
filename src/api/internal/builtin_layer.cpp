#include "api/internal/builtin_layer.h"

#include "api/internal/guard.h"
#include "api/internal/mat_tensor.h"
#include "api/internal/paramdict_state.h"
#include "api/layer_type.h"
#include "format/weight_reader.h"
#include "runtime/session.h"

namespace tessera {
namespace {

/// Reads from `kept`, after adding to it from `source` if there is one.
class KeptWeights final : public WeightReader {
public:
    KeptWeights(std::vector<ncnn::Mat> kept, const ncnn::ModelBin* source) : kept(std::move(kept)), source_(source) {}

    Tensor tagged(const Dims& shape, Role role) override {
        Tensor values = next(shape, role == Role::Packed ? 3 : 0);
        last_was_int8_ = kept[position_ - 1].elembits() == 8;
        return values;
    }
    Tensor raw(const Dims& shape, Role /*role*/) override { return next(shape, 1); }
    bool last_was_int8() const override { return last_was_int8_; }

    std::vector<ncnn::Mat> kept;

private:
    Tensor next(const Dims& shape, int type) {
        check_shape(shape);
        if (source_) kept.push_back(source_->load(static_cast<int>(volume(shape)), type));
        require(position_ < kept.size(), "the layer has weights; call load_model first");
        const Tensor values = tensor_of(kept[position_++]);
        const int64_t count = values.empty() ? 0 : values.size();
        require(count == volume(shape), "expected ", volume(shape), " weights in array ", position_ - 1, ", found ",
                count);
        return values.reshaped(shape);
    }

    const ncnn::ModelBin* source_;
    size_t position_ = 0;
    bool last_was_int8_ = false;
};

}  // namespace

BuiltinLayer::BuiltinLayer(int type_index, Params params) : type_index_(type_index), params_(std::move(params)) {
    typeindex = type_index;
    type = layer_types()[type_index].name;
    one_blob_only = support_inplace = support_batch = support_vulkan = support_vulkan_packing = true;
}

std::shared_ptr<tessera::Layer> BuiltinLayer::join_model(const LayerRecord& record) {
    if (type_index_ != ncnn::LayerType::Input) shared_ = create(Counts(record.inputs.size(), record.outputs.size()));
    engines_.clear();
    return shared_;
}

std::unique_ptr<tessera::Layer> BuiltinLayer::create(Counts counts) const {
    const auto create_layer = layer_types()[type_index_].create;
    require(create_layer, "the layer cannot run on its own");
    return create_layer({params_, counts.first, counts.second});
}

std::unique_ptr<tessera::Layer> BuiltinLayer::create_with_any_counts() const {
    constexpr int kMostInputs = 7, kMostOutputs = 8;
    std::optional<Error> first_error;
    for (int outputs = 1; outputs <= kMostOutputs; outputs++) {
        for (int inputs = 1; inputs <= kMostInputs + 1; inputs++) {
            try {
                return create({inputs % (kMostInputs + 1), outputs});
            } catch (const Error& error) {
                if (!first_error) first_error = error;
            }
        }
    }
    throw first_error->at(type);
}

int BuiltinLayer::load_param(const ncnn::ParamDict& params) {
    return guarded([&] {
        if (params.state().error) std::rethrow_exception(params.state().error);
        params_ = params.state().params;
        shared_ = nullptr;
        engines_.clear();
    });
}

int BuiltinLayer::load_model(const ncnn::ModelBin& weights) {
    return guarded([&] {
        KeptWeights reader({}, &weights);
        create_with_any_counts()->load_weights(reader);
        weights_ = std::move(reader.kept);
        shared_ = nullptr;
        engines_.clear();
    });
}

std::shared_ptr<const Model> BuiltinLayer::make_model(Counts counts) const {
    auto file = std::make_shared<ParamFile>();
    LayerRecord& record = file->layers.emplace_back(
        LayerRecord{.type_index = type_index_, .name = name.empty() ? type : name, .params = params_});
    for (int blob = 0; blob < counts.first + counts.second; blob++) {
        (blob < counts.first ? record.inputs : record.outputs).push_back(blob);
        file->blobs.push_back(text("#", blob));
    }
    const bool is_shared = shared_ && counts == Counts(bottoms.size(), tops.size());
    auto model = std::make_shared<Model>(file, [&](int) { return is_shared ? shared_ : nullptr; });
    KeptWeights weights(weights_, nullptr);
    if (!is_shared) model->load_weights(weights);
    return model;
}

std::shared_ptr<Engine> BuiltinLayer::engine(int input_count, int output_count, const ncnn::Option& opt) const {
    const Counts counts(input_count, output_count);
    const std::scoped_lock lock(mutex_);
    auto found = engines_.find(counts);
    if (found == engines_.end()) found = engines_.try_emplace(counts, make_model(counts)).first;
    return found->second.engine(opt);
}

int BuiltinLayer::forward(const std::vector<ncnn::Mat>& inputs, std::vector<ncnn::Mat>& outputs,
                          const ncnn::Option& opt) const {
    return guarded([&] {
        ncnn::Option on_cpu = opt;
        on_cpu.use_vulkan_compute = false;
        if (outputs.empty()) outputs.resize(1);
        Session session(engine(static_cast<int>(inputs.size()), static_cast<int>(outputs.size()), on_cpu));
        int blob = 0;
        for (const ncnn::Mat& input : inputs) session.feed(blob++, tensor_of(input, opt.use_bf16_storage));
        for (ncnn::Mat& output : outputs)
            output = mat_of(session.extract(blob++, mat_allocator(opt.blob_allocator)), opt.blob_allocator);
    });
}

int BuiltinLayer::forward(const ncnn::Mat& input, ncnn::Mat& output, const ncnn::Option& opt) const {
    std::vector<ncnn::Mat> outputs;
    const int status = forward({input}, outputs, opt);
    if (status == 0) output = outputs[0];
    return status;
}

int BuiltinLayer::forward_inplace(std::vector<ncnn::Mat>& blobs, const ncnn::Option& opt) const {
    std::vector<ncnn::Mat> outputs;
    if (const int status = forward(blobs, outputs, opt)) return status;
    return guarded([&] {
        require(!blobs.empty(), "expected a blob to work on, found none");
        // The blob may be a view, whose owner reads the result.
        if (blobs[0].same_shape(outputs[0])) {
            copy(tensor_of(outputs[0]), tensor_of(blobs[0]));
        } else {
            blobs[0] = outputs[0];
        }
    });
}

int BuiltinLayer::forward_inplace(ncnn::Mat& blob, const ncnn::Option& opt) const {
    std::vector<ncnn::Mat> blobs{blob};
    const int status = forward_inplace(blobs, opt);
    blob = blobs[0];
    return status;
}

}  // namespace tessera
