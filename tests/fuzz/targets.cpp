#include "fuzz/targets.h"

#include <filesystem>
#include <fstream>

#include "api/internal/guard.h"
#include "api/internal/net_state.h"
#include "fuzz/small_run.h"
#include "gpu/cache.h"

namespace tessera::test {
namespace {

std::vector<std::string> corpus_lines(const char* file) {
    std::ifstream in(std::filesystem::path(FUZZ_CORPUS) / file);
    std::vector<std::string> lines;
    for (std::string line; std::getline(in, line);) {
        if (!line.empty() && line[0] != '#') lines.push_back(line);
    }
    return lines;
}

std::string model_text(std::string layers) {
    std::ranges::replace(layers, ';', '\n');
    return text("7767517\n", std::ranges::count(layers, '\n') + 1, " 99\n", layers, "\n");
}

std::vector<std::string> text_models() {
    std::vector<std::string> models = corpus_lines("models.txt");
    std::ranges::transform(models, models.begin(), model_text);
    return models;
}

std::string to_binary(const std::string& model) {
    MemorySource source(model);
    const ParamFile file = read_param_text(source);
    std::vector<int64_t> words{7767517, std::ssize(file.layers), std::ssize(file.blobs)};
    for (const LayerRecord& layer : file.layers) {
        words.insert(words.end(), {find_layer_type(layer), std::ssize(layer.inputs), std::ssize(layer.outputs)});
        words.insert(words.end(), layer.inputs.begin(), layer.inputs.end());
        words.insert(words.end(), layer.outputs.begin(), layer.outputs.end());
        for (int id = 0; id < Params::kIdCount; id++) {
            const Params::Entry* entry = layer.params.find(id);
            if (!entry) continue;
            if (entry->form == Params::Entry::Form::Scalar) words.push_back(id);
            if (entry->form == Params::Entry::Form::Array)
                words.insert(words.end(), {-23300 - id, std::ssize(entry->numbers)});
            if (entry->form == Params::Entry::Form::String)
                words.insert(words.end(), {-23400 - id, std::ssize(entry->string)});
            for (const Params::Number& number : entry->numbers) words.push_back(number.bits);
            for (size_t at = 0; at < entry->string.size(); at += 4)
                entry->string.copy(reinterpret_cast<char*>(&words.emplace_back()), 4, at);
        }
        words.push_back(-233);
    }
    return std::string(as_chars(std::vector<uint32_t>(words.begin(), words.end())));
}

std::vector<std::string> binary_models() {
    std::vector<std::string> models = text_models();
    std::ranges::transform(models, models.begin(), to_binary);
    return models;
}

template <ParamFile (*read)(ByteSource&)>
bool run_graph(std::string_view bytes) {
    SmallRun small;
    MemorySource source(bytes);
    const int status = guarded([&] { small.net.state().load_graph(std::make_shared<ParamFile>(read(source))); });
    return SmallRun::succeeded(status) && small.load_made_up_weights() && small.run();
}

/// The first byte picks one of the corpus's models, and the others are its weights.
bool run_weights(std::string_view bytes) {
    static const std::vector<std::string> models = text_models();
    if (bytes.empty()) return false;
    SmallRun small;
    small.net.load_param_mem(models[static_cast<uint8_t>(bytes[0]) % models.size()].c_str());
    const int status = small.net.load_model(reinterpret_cast<const unsigned char*>(bytes.data() + 1), bytes.size() - 1);
    return SmallRun::succeeded(status) && small.run();
}

std::vector<std::string> weight_files() {
    std::vector<std::string> files;
    int index = 0;
    for (const std::string& model : text_models()) {
        ncnn::Net net;
        net.load_param_mem(model.c_str());
        char* bytes = nullptr;
        size_t size = 0;
        std::FILE* stream = open_memstream(&bytes, &size);
        RandomWeights random;
        WeightWriter writer(random, stream);
        net.state().load_weights(writer);
        std::fclose(stream);
        if (size > 0) files.push_back(static_cast<char>(index) + std::string(bytes, size));
        std::free(bytes);
        index++;
    }
    return files;
}

/// Each layer that takes an expression gets it.
bool run_expression(std::string_view bytes) {
    bool any = false;
    for (const std::string_view layer :
         {"Reshape r 2 1 x other y 6=", "Interp i 2 1 x other y 0=1 9=", "Crop c 2 1 x other y 19=\"0\" 21=\"0\" 20="})
        any |= run_graph<read_param_text>(text("7767517\n2 3\nInput in 0 2 x other\n", layer, "\"", bytes, "\"\n"));
    return any;
}

/// As a block that an app hands over, and with a right checksum, which a fuzzer would never guess.
bool run_cache(std::string_view bytes) {
    const SmallRun quiet;
    Cache cache({});
    guarded([&] { cache.unpack(bytes); });
    const std::string sealed = text(as_chars(digest_of({"Tessera cache 1", bytes})), bytes);
    return SmallRun::succeeded(guarded([&] { cache.unpack(sealed); })) && !cache.pack().empty();
}

std::vector<std::string> cache_blocks() {
    Cache cache({});
    for (const char* value : {"", "a shader", "a tuned tile"}) cache.store(digest_of({value}), value);
    return {cache.pack().substr(sizeof(Digest))};
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
    static constexpr FuzzTarget kTargets[] = {
        {"param", run_graph<read_param_text>, text_models},
        {"param_bin", run_graph<read_param_binary>, binary_models},
        {"bin", run_weights, weight_files},
        {"expression", run_expression, [] { return corpus_lines("expressions.txt"); }},
        {"cache", run_cache, cache_blocks},
    };
    return kTargets;
}

}  // namespace tessera::test
