#include "tessera/commands.h"

namespace tessera::harness {

bool quantize(const Request& request) {
    namespace fs = std::filesystem;
    const Workload workload = request.trained_model();
    const fs::path param = request.destination, bin = fs::path(param).replace_extension(".bin");
    require(param.extension() == ".param", "expected a name that ends in .param, found ", param.string());
    for (const fs::path& path : {param, bin}) require(!fs::exists(path), path.string(), " exists already");

    const std::string param_text = param_with_blocks(workload, request.blocks);
    const QuantizedWeights weights = weights_with_blocks(workload, request.blocks);
    write_file(bin, weights.bytes);
    write_file(param, param_text);

    Table table{"matrices"};
    for (const auto& [layer, shape, error] : weights.matrices)
        table.rows.push_back({{"layer", layer}, {"shape", text(shape)}, {"error", error}});
    request.print({{{"model", workload.name},
                    {"mib_before", mebibytes(fs::file_size(workload.weights))},
                    {"mib_after", mebibytes(weights.bytes.size())}},
                   {table}});
    return true;
}

}  // namespace tessera::harness
