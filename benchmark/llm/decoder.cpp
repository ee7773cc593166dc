#include "decoder.h"

#include <cmath>

#include "api/internal/mat_tensor.h"
#include "core/sample.h"

namespace tessera::harness {
namespace {

constexpr const char* kLastRow =
    "7767517\n2 2\nInput in 0 1 rows\nCrop last 1 1 rows row -23309=1,-1 -23310=1,-233 -23311=1,0\n";

const LayerRecord& first_layer(const Model& model, std::string_view type) {
    const auto found = std::ranges::find(model.file().layers, type, type_name);
    require(found != model.file().layers.end(), "expected a ", type, " layer in ", model.file().name);
    return *found;
}

/// As the Reshape before the first rotation gives it.
int head_width(const Model& decoder) {
    const LayerRecord* layer = &first_layer(decoder, "RotaryEmbed");
    while (type_name(*layer) != "Reshape") {
        require(!decoder.is_source(layer->inputs[0]), "expected a Reshape into heads before the first RotaryEmbed");
        layer = &decoder.record(decoder.producer(layer->inputs[0]));
    }
    return layer->params.get_int(0);
}

template <class Output, class Input, class... Commands>
Output apply(const ncnn::Net& net, const Input& input, Commands&... commands) {
    ncnn::Extractor extractor = net.create_extractor();
    Output output;
    succeed(extractor.input(net.input_indexes()[0], input));
    succeed(extractor.extract(net.output_indexes()[0], output, commands...));
    return output;
}

}  // namespace

Decoder::Decoder(const LanguageModel& model, const Target& target) : on_gpu_(target.gpu != Target::kCpu) {
    const std::shared_ptr<const Model> graph = model.decoder.parse();
    require(graph->inputs().size() >= Inputs().size(), "expected inputs for embeddings, a mask, cosines and sines");
    width_ = first_layer(*model.proj_out.parse(), "Gemm").params.get_int(9);
    rotated_pairs_ = head_width(*graph) / 2;
    for (const LayerRecord& layer : graph->file().layers) {
        if (type_name(layer) != "SDPA" || layer.outputs.size() != 3) continue;
        cache_inputs_.insert(cache_inputs_.end(), layer.inputs.end() - 2, layer.inputs.end());
        cache_outputs_.insert(cache_outputs_.end(), layer.outputs.end() - 2, layer.outputs.end());
    }
    require(!cache_inputs_.empty(), "expected SDPA layers with a KV cache");
    for (const int blob : graph->outputs())
        if (std::ranges::count(cache_outputs_, blob) == 0) output_ = blob;

    load(decoder_, model.decoder, target);
    load(last_row_, {"last_row", kLastRow}, target);
    load(proj_out_, model.proj_out, target);
}

Decoder::Inputs Decoder::inputs(int first, int count) const {
    ncnn::Mat embeddings(width_, count), mask(first + count, count);
    ncnn::Mat cosines(rotated_pairs_, count), sines(rotated_pairs_, count);
    for (int row = 0; row < count; row++) {
        const int position = first + row;
        std::copy_n(random_tensor({width_}, position + 1).data.get(), width_, embeddings.row(row));
        for (int seen = 0; seen < mask.w; seen++) mask.row(row)[seen] = seen <= position ? 0 : -INFINITY;
        for (int pair = 0; pair < rotated_pairs_; pair++) {
            const double angle = position * std::pow(10000.0, -1.0 * pair / rotated_pairs_);
            cosines.row(row)[pair] = static_cast<float>(std::cos(angle));
            sines.row(row)[pair] = static_cast<float>(std::sin(angle));
        }
    }
    return {embeddings, mask, cosines, sines};
}

Decoder::Inputs Decoder::first_tokens(const Inputs& prompt, int count) {
    const auto& [embeddings, whole_mask, cosines, sines] = prompt;
    ncnn::Mat mask(count, count);
    for (int row = 0; row < count; row++) std::copy_n(whole_mask.row(row), count, mask.row(row));
    return {embeddings.row_range(0, count), mask, cosines.row_range(0, count), sines.row_range(0, count)};
}

template <class AnyMat, class... Commands>
AnyMat Decoder::decode(const Inputs& inputs, std::vector<AnyMat>& cache, Commands&... commands) const {
    ncnn::Extractor extractor = decoder_.create_extractor();
    for (size_t i = 0; i < inputs.size(); i++) succeed(extractor.input(decoder_.input_indexes()[i], inputs[i]));
    for (size_t i = 0; i < cache.size(); i++) succeed(extractor.input(cache_inputs_[i], cache[i]));
    cache.resize(cache_outputs_.size());
    for (size_t i = 0; i < cache.size(); i++) succeed(extractor.extract(cache_outputs_[i], cache[i], commands...));
    AnyMat output;
    succeed(extractor.extract(output_, output, commands...));
    return output;
}

ncnn::Mat Decoder::step(const Inputs& inputs, Cache& cache) const {
    const auto logits_of = [&]<class AnyMat>(const AnyMat& rows, auto&... commands) {
        return apply<ncnn::Mat>(proj_out_, inputs[0].h > 1 ? apply<AnyMat>(last_row_, rows, commands...) : rows);
    };
    if (!on_gpu_) return logits_of(decode(inputs, cache.on_host));

    ncnn::VkCompute commands(decoder_.vulkan_device());
    ncnn::Mat logits = logits_of(decode(inputs, cache.on_gpu, commands), commands);
    succeed(commands.submit_and_wait());
    return logits;
}

std::map<int, Tensor> Decoder::logits_at(const std::set<int>& positions) const {
    std::vector<ncnn::Mat> cache;
    const ncnn::Mat rows = decode(inputs(0, *positions.rbegin() + 1), cache);
    ncnn::Mat chosen(width_, static_cast<int>(positions.size()));
    for (int row = 0; const int position : positions) std::copy_n(rows.row(position), width_, chosen.row(row++));

    const Tensor all = tensor_of(apply<ncnn::Mat>(proj_out_, chosen));
    std::map<int, Tensor> logits;
    for (int row = 0; const int position : positions) logits[position] = all.sliced(1, row++, 1);
    return logits;
}

}  // namespace tessera::harness
