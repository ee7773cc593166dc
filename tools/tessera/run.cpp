#include <numeric>

#include "harness/npy.h"
#include "tessera/commands.h"

namespace tessera::harness {
namespace {

namespace fs = std::filesystem;

/// Each argument is `BLOB=FILE`, or a file for the model's input at the same position.
Blobs read_inputs(const Model& model, const Request& request) {
    Blobs inputs;
    for (const std::string& argument : request.inputs) {
        const size_t equals = fs::exists(argument) ? std::string::npos : argument.find('=');
        const bool named = equals != std::string::npos;
        require(named || inputs.size() < model.inputs().size(), "the model has no input left for ", argument);
        const int blob = named ? model.blob(argument.substr(0, equals)) : model.inputs()[inputs.size()];

        const Tensor array = read_npy(named ? argument.substr(equals + 1) : argument);
        Dims shape = array.shape;
        if (!request.batched) shape.insert(0, 1);
        require(shape.size() >= 2 && shape.size() <= 5, argument, ": expected one to four axes",
                request.batched ? " after the batch" : "", ", found ", array.shape);
        require(inputs.emplace(blob, array.reshaped(shape)).second, "the blob ", in_quotes(model.file().blobs[blob]),
                " is fed twice");
    }
    return inputs;
}

/// Blob names may hold slashes and the like.
std::string file_name(std::string blob) {
    std::ranges::replace_if(
        blob, [](char c) { return std::string_view("/\\:*?\"<>|").find(c) != std::string_view::npos; }, '_');
    return blob + ".npy";
}

Record statistics(const Tensor& tensor) {
    if (tensor.empty()) return {{"shape", "empty"}, {"min", ""}, {"max", ""}, {"mean", ""}};
    const Tensor dense = tensor.dense();
    const std::span values(dense.data.get(), dense.size());
    const auto [least, most] = std::ranges::minmax(values);
    return {{"shape", text(dense.shape)},
            {"min", least},
            {"max", most},
            {"mean", std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size())}};
}

}  // namespace

bool run(const Request& request) {
    const Workload workload = request.trained_model();
    const std::shared_ptr<const Model> model = workload.load();
    const Blobs inputs = read_inputs(*model, request);
    Runner runner(model, inputs, request.target);

    std::set<int> wanted = request.outputs.empty() ? runner.outputs() : std::set<int>();
    for (const std::string& name : request.outputs) wanted.insert(model->blob(name));

    Table table{"outputs"};
    std::set<fs::path> written;
    for (auto [blob, value] : runner.run(wanted)) {
        if (!value.empty() && !request.batched && value.shape[0] == 1)
            value = value.reshaped({value.shape.begin() + 1, value.shape.end()});
        Record& row = table.rows.emplace_back(statistics(value));
        row.insert(row.begin(), {"blob", model->file().blobs[blob]});
        if (request.folder.empty()) continue;

        fs::create_directories(request.folder);
        fs::path path = fs::path(request.folder) / file_name(model->file().blobs[blob]);
        if (!written.insert(path).second) path.replace_extension(text(blob, ".npy"));
        write_npy(path, value);
        row.push_back({"file", path.string()});
    }
    request.print({describe(workload, inputs, request.target), {table}});
    return true;
}

}  // namespace tessera::harness
