#include "harness/check.h"

#include <cmath>

#include "core/sample.h"

namespace tessera::harness {
namespace {

constexpr int kWeightedLayersPerCheck = 6;

bool has_matrix(const std::string& type) {
    return type.starts_with("Convolution") || type.starts_with("Deconvolution") || type == "InnerProduct" ||
           type == "Gemm";
}

/// `blobs`, and all that they are computed from.
std::set<int> with_ancestors(const Model& model, std::set<int> blobs) {
    for (auto layer = model.order().rbegin(); layer != model.order().rend(); ++layer) {
        const LayerRecord& record = model.record(*layer);
        if (std::ranges::any_of(record.outputs, [&](int blob) { return blobs.contains(blob); }))
            blobs.insert(record.inputs.begin(), record.inputs.end());
    }
    return blobs;
}

/// The input of the softmax that writes `blob`, or -1.
int logits_of(const Model& model, int blob) {
    if (model.is_source(blob)) return -1;
    const LayerRecord& record = model.record(model.producer(blob));
    return type_name(record) == "Softmax" ? record.inputs[0] : -1;
}

}  // namespace

std::set<int> telling_blobs(const Runner& runner) {
    const Model& model = runner.model();
    const std::set<int> outputs = runner.outputs(), needed = with_ancestors(model, outputs);
    std::set<int> blobs = outputs, detections;
    int weighted = 0;
    for (const int layer : model.order()) {
        if (!model.layer(layer)) continue;
        const LayerRecord& record = model.record(layer);
        const std::string type = type_name(record);
        const bool detects = model.layer(layer)->finishes_on_host();
        if (detects || std::ranges::any_of(record.inputs, [&](int blob) { return detections.contains(blob); }))
            detections.insert(record.outputs.begin(), record.outputs.end());

        const bool flattens =
            detects || type == "Softmax" || (type == "Sigmoid" && outputs.contains(record.outputs[0]));
        if (flattens || (has_matrix(type) && ++weighted % kWeightedLayersPerCheck == 0))
            blobs.insert(record.inputs.begin(), record.inputs.end());
    }
    std::erase_if(
        blobs, [&](int blob) { return detections.contains(blob) || model.is_source(blob) || !needed.contains(blob); });
    return blobs;
}

Reference::Reference(Runner& cpu, const std::set<int>& blobs) {
    std::set<int> wanted = blobs;
    for (const int blob : blobs) wanted.insert(logits_of(cpu.model(), blob));
    wanted.erase(-1);
    const Blobs results = cpu.run(wanted);
    for (const int blob : blobs) {
        Entry& entry = entries[blob] = {results.at(blob)};
        if (const int logits = logits_of(cpu.model(), blob); logits >= 0) {
            const Tensor dense = results.at(logits).dense();
            for (const float logit : std::span(dense.data.get(), dense.size()))
                if (std::isfinite(logit)) entry.gain = std::max<double>(entry.gain, std::abs(logit));
        }
    }
}

double Reference::error(int blob, const Tensor& actual) const {
    const Entry& entry = entries.at(blob);
    if (actual.empty() || entry.value.empty()) return actual.empty() == entry.value.empty() ? 0 : HUGE_VAL;
    return relative_error(actual, entry.value) / entry.gain;
}

BlobError worst_error(const Reference& reference, const Blobs& results) {
    BlobError worst;
    for (const auto& [blob, value] : results) {
        if (!reference.entries.contains(blob)) continue;
        const double error = reference.error(blob, value);
        if (worst.blob < 0 || error > worst.error) worst = {blob, error};
    }
    return worst;
}

BlobError compare(Runner& gpu, const Reference& reference) {
    std::set<int> blobs;
    for (const auto& [blob, entry] : reference.entries) blobs.insert(blob);
    return std::ranges::max({worst_error(reference, gpu.run(blobs)), worst_error(reference, gpu.run(gpu.outputs()))},
                            {}, &BlobError::error);
}

BlobError first_divergence(Runner& cpu, Runner& gpu, BlobError wrong, double tolerance) {
    const Model& model = cpu.model();
    std::vector<int> suspects;
    for (const int layer : model.order())
        if (model.layer(layer)) std::ranges::copy(model.record(layer).outputs, std::back_inserter(suspects));

    while (true) {
        const std::set<int> causes = with_ancestors(model, {wrong.blob});
        std::erase_if(suspects, [&](int blob) { return blob == wrong.blob || !causes.contains(blob); });
        if (suspects.empty()) return wrong;

        const int probe = suspects[suspects.size() / 2];
        const BlobError found = worst_error(Reference(cpu, {probe}), gpu.run({probe}));
        if (found.error > tolerance) {
            wrong = found;
        } else {
            const std::set<int> sound = with_ancestors(model, {probe});
            std::erase_if(suspects, [&](int blob) { return sound.contains(blob); });
        }
    }
}

}  // namespace tessera::harness
