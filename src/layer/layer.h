#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/builder.h"

namespace tessera {

class Params;
class Stream;
class WeightReader;

/// One of a model's layers: its parameters, its weights, and the operations that it stands for.
///
/// A blob's shape is its batch followed by ncnn's axes, outermost first: [n, w], [n, h, w], [n, c, h, w] or
/// [n, c, d, h, w].
class Layer {
public:
    virtual ~Layer() = default;

    virtual void load_weights(WeightReader& /*weights*/) {}

    /// Appends the layer's operations for these input shapes and returns its outputs. Throws if the inputs do not
    /// suit the layer. It runs for every new shape, so it must not copy weights.
    virtual std::vector<Value> expand(Builder& builder, std::span<const Value> inputs) const = 0;

    /// Whether this input may be left unfed, as a KV cache is on the first step. It is then not `present()`.
    virtual bool is_optional(int /*input*/) const { return false; }
    /// Whether any input may be an empty blob, which is then not `present()` either.
    virtual bool takes_empty_inputs() const { return false; }

    /// Whether it expands alike for every length of a KV cache, if this input is such a cache or a mask over one.
    virtual bool takes_any_length(int /*input*/) const { return false; }

    /// True for layers whose output size depends on the data, and for custom layers. The values that `expand`
    /// returns then go through `finish_on_host`, which returns the outputs. An empty tensor is an empty blob.
    virtual bool finishes_on_host() const { return false; }
    virtual std::vector<Tensor> finish_on_host(std::span<const Tensor> /*expanded*/) const { return {}; }

    /// True for an app's Vulkan layer. In a run that has a stream, `finish_in` then takes the place of
    /// `finish_on_host`, and tensors may be resident.
    virtual bool finishes_on_device() const { return false; }
    virtual std::vector<Tensor> finish_in(Stream& /*stream*/, std::span<const Tensor> /*expanded*/) const { return {}; }
};

/// What a line of a `.param` file says of a layer.
struct LayerDeclaration {
    const Params& params;
    int input_count;
    int output_count;
};

struct LayerType {
    std::string_view name;
    /// Null for a type that has no implementation. Throws if a parameter or a blob count is out of range.
    std::unique_ptr<Layer> (*create)(const LayerDeclaration&);
};

/// The built-in types. A type's position is its index in `.param.bin` files.
std::span<const LayerType> layer_types();

}  // namespace tessera
