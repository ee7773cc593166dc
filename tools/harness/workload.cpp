#include "harness/workload.h"

#include <fstream>
#include <sstream>

#include "core/sample.h"
#include "format/bin_reader.h"
#include "format/random_weights.h"
#include "harness/networks.h"

namespace tessera::harness {
namespace {

namespace fs = std::filesystem;

/// The non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view line, std::string_view separators) {
    std::vector<std::string> pieces;
    for (size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;
         at += pieces.back().size())
        pieces.emplace_back(line.substr(at, line.find_first_of(separators, at) - at));
    return pieces;
}

std::vector<Dims> parse_shapes(std::string_view spelling) {
    std::vector<Dims> shapes;
    for (const std::string& group : split(spelling, "[]")) {
        Dims shape;
        for (const std::string& word : split(group, ", \t")) {
            const int extent = parse_whole<int>(word).value_or(0);
            require(extent > 0 && shape.size() < 4, "expected one to four positive extents, such as 224,224,3, found ",
                    in_quotes(group));
            shape.insert(0, extent);
        }
        if (!shape.empty()) shapes.push_back(shape);
    }
    return shapes;
}

Dims declared_shape(const Model& model, int blob) {
    Dims shape;
    for (const int id : {2, 11, 1, 0})
        if (const int extent = model.record(model.producer(blob)).params.get_int(id); extent > 0)
            shape.push_back(extent);
    require(!shape.empty(), "the model gives no size for its input ", in_quotes(model.file().blobs[blob]),
            ", so give a shape, such as 224,224,3");
    return shape;
}

Workload from_file(const fs::path& param) {
    const fs::path weights = fs::path(param).replace_extension(".bin");
    return {param.stem().string(), read_file(param), fs::exists(weights) ? weights : fs::path()};
}

/// Each line of `inputs.txt` is a model's name and then its shapes, as `Selection::shapes` spells them.
void add_folder(const fs::path& folder, std::vector<Workload>& workloads) {
    const fs::path path = folder / "inputs.txt";
    std::string index = read_file(path);
    require(index.find('\0') == std::string::npos, path.string(), " is not UTF-8 text");
    if (index.starts_with("\xEF\xBB\xBF")) index.erase(0, 3);
    for (const std::string& line : split(index, "\r\n")) try {
            std::string_view rest = line;
            const std::string_view name = take_token(rest);
            if (name.empty() || name.starts_with('#')) continue;
            workloads.push_back(from_file(folder / text(name, ".param")));
            workloads.back().shapes = parse_shapes(rest);
        } catch (const Error& error) {
            throw error.at(path.string());
        }
}

std::vector<Workload> built_in_workloads() {
    std::vector<Workload> workloads;
    for (const Network& network : built_in_networks())
        workloads.push_back({network.name, network.param_text, {}, {{3, network.side, network.side}}});
    return workloads;
}

const Workload& named(const std::string& name, const std::vector<Workload>& workloads) {
    std::string known;
    for (const Workload& workload : workloads) {
        if (workload.name == name) return workload;
        known += text(known.empty() ? "" : ", ", workload.name);
    }
    fail("found no model ", in_quotes(name), "; the names are ", known);
}

}  // namespace

void Workload::read_weights(const std::function<void(WeightReader&)>& load) const {
    if (weights.empty()) {
        RandomWeights made_up;
        return load(made_up);
    }
    FileSource source(weights.c_str());
    BinReader reader(source);
    load(reader);
    reader.finish();
}

std::shared_ptr<Model> Workload::parse() const {
    MemorySource source(param_text);
    source.name = name + ".param";
    source.is_whole_file = true;
    return std::make_shared<Model>(std::make_shared<const ParamFile>(read_param_text(source)), nullptr);
}

std::shared_ptr<const Model> Workload::load() const {
    std::shared_ptr<Model> model = parse();
    read_weights([&](WeightReader& reader) { model->load_weights(reader); });
    return model;
}

Blobs Workload::make_inputs(const Model& model) const {
    const std::vector<int>& inputs = model.inputs();
    require(shapes.size() <= inputs.size(), "expected at most ", inputs.size(), " shapes, one for each input, found ",
            shapes.size());
    Blobs blobs;
    // Inputs that get no shape are left unfed, as a KV cache is at first.
    for (size_t i = 0; i < (shapes.empty() ? inputs.size() : shapes.size()); i++) {
        Dims shape = shapes.empty() ? declared_shape(model, inputs[i]) : shapes[i];
        shape.insert(0, batch);
        blobs[inputs[i]] = random_tensor(shape, i + 1);
    }
    return blobs;
}

std::vector<Workload> find_workloads(const Selection& selection) {
    std::vector<Workload> workloads = selection.sources.empty() ? built_in_workloads() : std::vector<Workload>();
    for (const fs::path source : selection.sources) {
        if (fs::is_directory(source))
            add_folder(source, workloads);
        else if (fs::exists(source) || source.has_extension() || source.has_parent_path())
            workloads.push_back(from_file(source));
        else
            workloads.push_back(named(source.string(), built_in_workloads()));
    }
    if (const std::vector<std::string> names = split(selection.only, ", "); !names.empty()) {
        for (const std::string& name : names) named(name, workloads);
        std::erase_if(workloads,
                      [&](const Workload& workload) { return std::ranges::count(names, workload.name) == 0; });
    }
    require(!workloads.empty(), "no model is listed");
    for (Workload& workload : workloads) {
        if (!selection.shapes.empty()) workload.shapes = parse_shapes(selection.shapes);
        workload.batch = selection.batch;
    }
    return workloads;
}

std::string shapes_text(const Blobs& blobs) {
    std::string spelling;
    for (const auto& [blob, value] : blobs) {
        const Dims& shape = value.shape;
        if (!spelling.empty()) spelling += ' ';
        for (int axis = shape.size() - 1; axis > 0; axis--) spelling += text(shape[axis], axis > 1 ? "," : "");
        if (shape[0] > 1) spelling += text(" x", shape[0]);
    }
    return spelling;
}

std::string read_file(const fs::path& path) {
    const std::ifstream file(path, std::ios::binary);
    require(file.is_open() && !fs::is_directory(path), "cannot read ", path.string());
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
    std::ofstream file(path, std::ios::binary);
    require((file << bytes << std::flush).good(), "cannot write ", path.string());
}

}  // namespace tessera::harness
