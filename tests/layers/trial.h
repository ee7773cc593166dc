#pragma once

#include <string>
#include <vector>

#include "format/weight_reader.h"
#include "layers/draft.h"
#include "runtime/engine.h"

namespace tessera::test {

/// A model with made-up weights, and inputs for it. Blobs are named b0, b1 and so on.
struct Trial {
    struct Input {
        std::string blob;
        Tensor values;
    };

    /// One layer. With a batch, every input but some of the later ones has that many items.
    static Trial of_layer(const Recipe& recipe, unsigned seed, int batch = 1);
    /// Several layers, each reading an earlier one's output.
    static Trial of_graph(unsigned seed);

    /// The text of its `.param` file.
    std::string param() const;
    /// Enough to tell what a failure was about.
    std::string describe() const;

    /// `weights` replaces the trial's own.
    std::vector<Tensor> run(const Engine::BackendMaker& backend, const Features& features = {},
                            WeightReader* weights = nullptr) const;
    std::vector<Tensor> run_on_cpu(WeightReader* weights = nullptr) const;

    /// Adds a layer, and Inputs for it. It reads `first` first, unless that is empty. Its outputs join `outputs`.
    void add(const std::string& type, Draft& draft, const std::string& first = {}, int batch = 1);

    /// Adds the last two outputs together if they have one shape.
    void join_last_outputs();

    unsigned seed = 0;
    std::vector<std::string> lines;
    int blob_count = 0;
    std::vector<Input> inputs;
    std::vector<std::string> outputs;
    /// As in `Draft`.
    bool quantises = false, is_list = false, has_oracle = true, takes_batches = true;
    bool has_integers = false;
};

/// One flipped rounding moves a value by 1/127 of its range, and a small output has few values.
inline constexpr double kInt8Tolerance = 2e-2;

/// How many times the usual number of trials to run: TESSERA_ROUNDS, or 1.
int rounds();
/// The seed of trial number `index`, which TESSERA_SEED shifts.
unsigned trial_seed(std::string_view type, int index);

/// Fails the running test unless each of the trial's outputs is within `tolerance` of the expected one.
void expect_close(const Trial& trial, const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                  double tolerance);

}  // namespace tessera::test
