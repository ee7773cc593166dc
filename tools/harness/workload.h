#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "format/weight_reader.h"
#include "runtime/model.h"

/// What benchncnn and the `tessera` tool share.
namespace tessera::harness {

/// Tensors by blob index.
using Blobs = std::map<int, Tensor>;

/// A model, and the size to run it at.
struct Workload {
    std::string name;
    std::string param_text;
    std::filesystem::path weights;  ///< empty where they are made up
    /// One for each input, outermost axis first and without the batch. With none, the Input layers must give them.
    std::vector<Dims> shapes;
    int batch = 1;

    /// Calls `load` with a reader of the weights, which are the same every time.
    void read_weights(const std::function<void(WeightReader&)>& load) const;
    /// Without its weights.
    std::shared_ptr<Model> parse() const;
    std::shared_ptr<const Model> load() const;
    /// Seeded values from -1 to 1.
    Blobs make_inputs(const Model& model) const;
};

/// Which models a command line names.
struct Selection {
    /// Each is a `.param` file, a folder with an `inputs.txt`, or a built-in network's name. With none, all of those.
    std::vector<std::string> sources;
    std::string shapes;  ///< in place of the models' own, such as `[227,227,3],[10]`, innermost axis first
    std::string only;    ///< names, with commas between them
    int batch = 1;
};

std::vector<Workload> find_workloads(const Selection& selection);

/// The shapes as `Selection::shapes` spells them, each followed by any batch: `224,224,3 x8`.
std::string shapes_text(const Blobs& blobs);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tessera::harness
