#include "models.h"

#include <set>
#include <sstream>

#include "harness/graph_writer.h"

namespace tessera::harness {
namespace {

namespace fs = std::filesystem;

struct LlamaSizes {
    const char* name;
    int blocks, width, heads, kv_heads, inner_width, vocabulary;
};

Feature project(GraphWriter& graph, Feature x, int channels) {
    return graph.layer("Gemm", {x}, channels, text("3=1 5=1 6=1 8=", channels, " 9=", x.channels, " 10=-1"));
}

/// Touvron et al. 2023, with grouped heads.
std::string llama_decoder(const LlamaSizes& sizes) {
    GraphWriter graph;
    Feature x = graph.input(sizes.width);
    const Feature mask = graph.input(0), cosines = graph.input(0), sines = graph.input(0);
    const auto norm = [&] { return graph.layer("RMSNorm", {x}, sizes.width, text("0=", sizes.width, " 1=1e-5 2=1")); };
    const auto swap_heads_and_rows = [&](Feature y) { return graph.layer("Permute", {y}, 0, "0=2"); };
    const auto rotate = [&](Feature y) { return graph.layer("RotaryEmbed", {y, cosines, sines}, 0); };
    const auto heads = [&, head_width = sizes.width / sizes.heads](Feature y, int count) {
        const Feature rows = project(graph, y, count * head_width);
        return swap_heads_and_rows(graph.layer("Reshape", {rows}, 0, text("0=", head_width, " 1=", count, " 2=-1")));
    };
    for (int block = 0; block < sizes.blocks; block++) {
        Feature y = norm();
        y = graph.layer("SDPA",
                        {rotate(heads(y, sizes.heads)), rotate(heads(y, sizes.kv_heads)), heads(y, sizes.kv_heads),
                         mask, graph.input(0), graph.input(0)},
                        0, "5=1 7=1", 3);
        y = graph.layer("Reshape", {swap_heads_and_rows(y)}, sizes.width, text("0=", sizes.width, " 1=-1"));
        x = graph.add(x, project(graph, y, sizes.width));

        y = norm();
        const Feature gate = graph.activate(project(graph, y, sizes.inner_width), Activation::Swish);
        x = graph.add(x, project(graph, graph.multiply(gate, project(graph, y, sizes.inner_width)), sizes.width));
    }
    norm();
    return graph.param_text();
}

LanguageModel llama(const LlamaSizes& sizes) {
    GraphWriter head;
    project(head, head.input(sizes.width), sizes.vocabulary);
    return {sizes.name, {"decoder", llama_decoder(sizes)}, {"proj_out", head.param_text()}};
}

void add_folder(const fs::path& folder, std::vector<LanguageModel>& models) {
    constexpr std::string_view kEnding = "decoder.ncnn.param";
    require(fs::is_directory(folder), folder.string(), " is not a folder");
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
        std::string prefix = path.filename().string();
        if (!prefix.ends_with(kEnding)) continue;
        prefix.resize(prefix.size() - kEnding.size());
        const std::vector<Workload> parts =
            find_workloads({{path.string(), (folder / (prefix + "proj_out.ncnn.param")).string()}});
        const std::string name = prefix.substr(0, prefix.find_last_not_of("_.-") + 1);
        models.push_back({name.empty() ? fs::canonical(folder).filename().string() : name, parts[0], parts[1]});
    }
}

}  // namespace

std::vector<LanguageModel> find_language_models(const Selection& selection) {
    std::vector<LanguageModel> models;
    for (const std::string& folder : selection.sources) add_folder(folder, models);
    if (selection.sources.empty())
        models = {llama({"smollm2_135m", 30, 576, 9, 3, 1536, 49152}),
                  llama({"llama3.2_1b", 16, 2048, 32, 8, 8192, 128256})};
    require(!models.empty(), "found no NAME_decoder.ncnn.param");
    if (selection.only.empty()) return models;

    std::string known;
    for (const LanguageModel& model : models) known += text(" ", model.name);
    std::vector<LanguageModel> chosen;
    std::istringstream names(selection.only);
    for (std::string name; std::getline(names, name, ',');) {
        const auto found = std::ranges::find(models, name, &LanguageModel::name);
        require(found != models.end(), "found no model ", in_quotes(name), "; the names are", known);
        chosen.push_back(*found);
    }
    return chosen;
}

}  // namespace tessera::harness
