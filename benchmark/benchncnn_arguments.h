#pragma once

#include <fstream>

#include "harness/runner.h"

namespace tessera::harness {

inline constexpr const char* kBenchncnnUsage =
    R"(usage: benchncnn [LOOPS [THREADS [POWERSAVE [GPU [COOL_DOWN]]]]] [KEY=VALUE]...

Times models from a host input to host outputs. On a GPU it also checks each one against the CPU.
The defaults are 4 loops, every core, the CPU (GPU -1), and a pause of 10 s before each model (COOL_DOWN 1).

  param=FILE     a model; without a .bin file beside it, the weights are made up
  models=DIR     the models that DIR/inputs.txt lists, each on a line such as `resnet18 224,224,3`
  only=NAME,...  just these of the built-in or listed models
  shape=[W,H,C],...  each input's extents
  batch=N        items in each input
  fp16=0, matrices=0, subgroups=0, winograd=0   do without that
  tolerance=X    the relative error allowed [0.01, or 0.0001 with fp16=0]
  json=FILE      also write one JSON object on a line for each model
  export=DIR     time nothing, but write each model with its inputs and the CPU's results, for compare.py
)";

struct BenchncnnArguments {
    int loops = 4;
    int powersave = 2;
    bool cool_down = true;
    Target target;
    Selection selection;
    double tolerance = 0;
    std::string json, export_folder;

    explicit BenchncnnArguments(std::span<const std::string> words);

    /// Prints the settings, and returns the JSON file, which is closed if none was asked for.
    std::ofstream begin_report() const;
    /// Lets the machine cool down, if that was asked for.
    void pause() const;
};

}  // namespace tessera::harness
