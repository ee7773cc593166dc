#include "layer/factories.h"
#include "layer/weights.h"

namespace tessera::layers {
namespace {

/// Quantize, Dequantize and Requantize: int32 to float, then float to int8, either of which may be left out.
class Rescale final : public Layer {
public:
    struct Counts {
        int input_scales = 0;
        int output_scales = 0;
        int biases = 0;
    };

    Rescale(const LayerDeclaration& layer, Counts counts, FusedActivation activation = FusedActivation({}))
        : counts_(counts), activation_(std::move(activation)) {
        check_counts(layer, 1);
    }

    void load_weights(WeightReader& weights) override {
        if (counts_.input_scales > 0) input_scales_ = weights.scales({counts_.input_scales}, 1 / kTypicalInputScale);
        if (counts_.output_scales > 0) output_scales_ = weights.scales({counts_.output_scales}, kTypicalInputScale);
        if (counts_.biases > 0) bias_ = weights.raw({counts_.biases});
    }

    Outputs expand(Builder& builder, Inputs inputs) const override {
        Value x = inputs[0];
        if (!input_scales_.empty())
            x = builder.map(Op::mul, {builder.map(Op::from_int32, {x}), along(builder, input_scales_, x, 1)});
        if (!bias_.empty()) x = builder.map(Op::add, {x, along(builder, bias_, x, 1)});
        x = activation_.apply(builder, x);
        return {output_scales_.empty() ? x : quantize(builder, x, along(builder, output_scales_, x, 1))};
    }

private:
    Counts counts_;
    FusedActivation activation_;
    Tensor input_scales_, output_scales_, bias_;
};

}  // namespace

LayerPtr make_quantize(const LayerDeclaration& layer) {
    return std::make_unique<Rescale>(layer, Rescale::Counts{.output_scales = positive(layer.params, 0, 1)});
}

LayerPtr make_dequantize(const LayerDeclaration& layer) {
    const Params& params = layer.params;
    return std::make_unique<Rescale>(layer,
                                     Rescale::Counts{positive(params, 0, 1), 0, int_in(params, 1, 0, {0, INT_MAX})});
}

LayerPtr make_requantize(const LayerDeclaration& layer) {
    const Params& params = layer.params;
    const Rescale::Counts counts{positive(params, 0, 1), positive(params, 1, 1), int_in(params, 2, 0, {0, INT_MAX})};
    return std::make_unique<Rescale>(layer, counts, FusedActivation(params, 3));
}

/// The back ends choose how tensors are stored, so a cast keeps the values as they are.
LayerPtr make_cast(const LayerDeclaration& layer) {
    constexpr int kInt8 = 3;
    const int from = int_in(layer.params, 0, 0, {0, 4});
    const int to = int_in(layer.params, 1, 0, {0, 4});
    require(to != kInt8 || from == kInt8, "cannot cast floats to int8: use a Quantize layer");
    return unary_layer(layer, [=](Builder&, const Value& x) { return Value{x.id, x.shape, to == kInt8}; });
}

}  // namespace tessera::layers
