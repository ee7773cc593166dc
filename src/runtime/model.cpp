#include "runtime/model.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace tessera {
namespace {

constexpr int kFeatureMaskId = 31;

/// Levenshtein distance over the first characters, which bounds the time for models with very many long names.
size_t edit_distance(std::string_view a, std::string_view b) {
    constexpr size_t kCompared = 64;
    a = a.substr(0, kCompared);
    b = b.substr(0, kCompared);
    std::array<size_t, kCompared + 1> row{};
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); j++) {
            const size_t replaced = diagonal + (letter == b[j] ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
        }
    }
    return row[b.size()];
}

}  // namespace

int find_layer_type(std::string_view name) {
    const auto types = layer_types();
    const auto found = std::ranges::find(types, name, &LayerType::name);
    return found == types.end() ? -1 : static_cast<int>(found - types.begin());
}

int find_layer_type(const LayerRecord& record) {
    if (record.type_index < 0) return find_layer_type(record.type);
    return record.type_index < std::ssize(layer_types()) ? record.type_index : -1;
}

std::string type_name(const LayerRecord& record) {
    if (record.type_index < 0) return record.type;
    return find_layer_type(record) < 0 ? text("#", record.type_index) : text(layer_types()[record.type_index].name);
}

int feature_mask(const LayerRecord& record) { return record.params.get_int(kFeatureMaskId); }

Model::Model(std::shared_ptr<const ParamFile> file, const LayerSupplier& supply) : file_(std::move(file)) {
    create_layers(supply);
    connect();
    sort();
}

void Model::create_layers(const LayerSupplier& supply) {
    std::set<std::string> unknown;
    std::string listed;
    std::optional<Error> first_error;
    const int input_type = find_layer_type("Input");
    for (const LayerRecord& record : file_->layers) {
        const int index = layer_count();
        std::shared_ptr<Layer>& layer = layers_.emplace_back();
        try {
            feature_masks_.push_back(feature_mask(record));
            layer = supply ? supply(index) : nullptr;
            if (layer) continue;
            const int type = find_layer_type(record);
            if (type == input_type) {
                require(record.inputs.empty(), "expected no inputs, found ", record.inputs.size());
            } else if (type >= 0 && layer_types()[type].create) {
                layer = layer_types()[type].create(
                    {record.params, static_cast<int>(record.inputs.size()), static_cast<int>(record.outputs.size())});
            } else if (unknown.insert(type_name(record)).second) {
                listed += text(listed.empty() ? "" : ", ", in_quotes(type_name(record)),
                               record.line > 0 ? text(" (line ", record.line, ")") : "");
            }
        } catch (const Error& error) {
            if (!first_error) first_error = error.at(text(file_->place(record), " (", type_name(record), ")"));
        }
    }
    require(unknown.empty(), file_->name, ": these layer types are neither built in nor registered: ", listed);
    if (first_error) throw Error(*first_error);
}

void Model::connect() {
    const std::vector<std::string>& names = file_->blobs;
    producers_.assign(names.size(), -1);
    std::vector<bool> is_read(names.size());
    for (int index = 0; index < layer_count(); index++) {
        for (const int blob : record(index).inputs) is_read[blob] = true;
        for (const int blob : record(index).outputs) {
            if (producers_[blob] >= 0) {
                fail(file_->place(record(index)), ": blob ", in_quotes(names[blob]), " is already an output of layer ",
                     in_quotes(record(producers_[blob]).name));
            }
            producers_[blob] = index;
            if (!layers_[index]) inputs_.push_back(blob);
        }
    }
    for (int blob = 0; blob < blob_count(); blob++) {
        if (producers_[blob] >= 0 && !is_read[blob]) outputs_.push_back(blob);
        blob_indices_.emplace(names[blob], blob);
    }
}

void Model::sort() {
    enum class State : uint8_t { New, Open, Done };
    struct Visit {
        int layer;
        size_t next_input = 0;
    };
    std::vector<State> states(layers_.size(), State::New);
    std::vector<Visit> path;
    for (int root = 0; root < layer_count(); root++) {
        if (states[root] == State::New) path.push_back({root});
        while (!path.empty()) {
            Visit& visit = path.back();
            const LayerRecord& current = record(visit.layer);
            states[visit.layer] = State::Open;
            if (visit.next_input == current.inputs.size()) {
                states[visit.layer] = State::Done;
                order_.push_back(visit.layer);
                path.pop_back();
                continue;
            }
            const int blob = current.inputs[visit.next_input++];
            const int source = producers_[blob];
            if (source < 0 || states[source] == State::Done) continue;
            if (states[source] == State::Open) {
                fail(file_->place(current), ": the graph has a cycle: input ", in_quotes(file_->blobs[blob]),
                     " depends on this layer's own output");
            }
            path.push_back({source});
        }
    }
}

void Model::load_weights(WeightReader& weights) {
    for (int index = 0; index < layer_count(); index++) {
        try {
            if (layers_[index]) layers_[index]->load_weights(weights);
        } catch (const Error& error) {
            throw error.at(place(index));
        }
    }
}

Features Model::features(int layer, Features allowed) const {
    const int off = feature_masks_[layer];
    // Models take a layer off Vulkan to have it computed in fp32, which needs no trip to the host.
    allowed.fp16_arithmetic &= (off & (kFp16Arithmetic | kVulkan)) == 0;
    allowed.fp16_storage &= (off & (kFp16Storage | kVulkan)) == 0;
    allowed.bf16_storage &= (off & (kBf16Storage | kVulkan)) == 0;
    allowed.winograd &= (off & kWinograd) == 0;
    allowed.threads &= (off & kThreads) == 0;
    return allowed;
}

std::string Model::place(int layer) const {
    return text("layer ", in_quotes(record(layer).name), " (", type_name(record(layer)), ")");
}

int Model::find_blob(std::string_view name) const {
    const auto found = blob_indices_.find(name);
    return found == blob_indices_.end() ? -1 : found->second;
}

int Model::blob(std::string_view name) const {
    if (const int index = find_blob(name); index >= 0) return index;
    std::string_view nearest;
    size_t least = SIZE_MAX;
    const auto consider = [&](int blob) {
        const size_t distance = edit_distance(name, file_->blobs[blob]);
        if (distance < least) nearest = file_->blobs[blob];
        least = std::min(least, distance);
    };
    // Inputs and outputs win ties.
    std::ranges::for_each(inputs_, consider);
    std::ranges::for_each(outputs_, consider);
    for (int blob = 0; blob < blob_count(); blob++) consider(blob);
    fail("there is no blob named ", in_quotes(name), "; the nearest name is ", in_quotes(nearest));
}

}  // namespace tessera
