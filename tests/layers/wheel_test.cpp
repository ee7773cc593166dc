// Compares the CPU path with ncnn's Python package, which wheel_oracle.py runs as a black box.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "format/random_weights.h"
#include "layers/scenarios.h"

namespace tessera::test {
namespace {

namespace fs = std::filesystem;

/// A blob's file holds its rank and extents as int64, and then its values.
void save(const fs::path& path, const Tensor& dense) {
    std::ofstream file(path, std::ios::binary);
    Dims header = dense.shape;
    header.insert(0, dense.shape.size());
    file.write(reinterpret_cast<const char*>(header.begin()), header.size() * std::streamsize{sizeof(int64_t)});
    file.write(reinterpret_cast<const char*>(dense.data.get()), dense.size() * std::streamsize{sizeof(float)});
}

Tensor load(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    int64_t rank = 0;
    file.read(reinterpret_cast<char*>(&rank), sizeof rank);
    if (rank == 0) return {};
    Dims shape = Dims::filled(static_cast<int>(rank), 0);
    file.read(reinterpret_cast<char*>(shape.begin()), rank * std::streamsize{sizeof(int64_t)});
    Tensor tensor = Tensor::allocate(shape);
    file.read(reinterpret_cast<char*>(tensor.data.get()), tensor.size() * std::streamsize{sizeof(float)});
    return tensor;
}

class Wheel : public testing::Test {
protected:
    void SetUp() override {
        if (!fs::exists(script_) || run_oracle("--probe") != 0)
            GTEST_SKIP() << "needs the source tree, Python and ncnn's wheel";
        fs::create_directories(folder_);
    }
    void TearDown() override { fs::remove_all(folder_); }

    void expect_agreement(std::vector<Trial> trials) {
        std::erase_if(trials, [](const Trial& trial) { return !trial.has_oracle; });
        std::vector<std::vector<Tensor>> ours(trials.size());
        for (size_t i = 0; i < trials.size(); i++) ours[i] = export_and_run(trials[i], folder_ / text(i));
        ASSERT_EQ(run_oracle(text("\"", folder_.string(), "\"")), 0);
        for (size_t i = 0; i < trials.size(); i++) {
            std::vector<Tensor> theirs;
            for (const std::string& blob : trials[i].outputs) {
                if (const fs::path path = folder_ / text(i) / (blob + ".out"); fs::exists(path))
                    theirs.push_back(load(path));
            }
            if (theirs.size() != trials[i].outputs.size()) {
                ADD_FAILURE() << "the wheel gave no result for " << trials[i].describe();
            } else if (!ours[i].empty()) {
                expect_close(trials[i], ours[i], theirs, trials[i].quantises ? 1e-2 : 1e-4);
            }
        }
    }

private:
    int run_oracle(const std::string& argument) const {
        // NOLINTNEXTLINE(bugprone-command-processor)
        return std::system(text("python \"", script_.string(), "\" ", argument).c_str());
    }

    static std::vector<Tensor> export_and_run(const Trial& trial, const fs::path& folder) {
        fs::create_directory(folder);
        std::ofstream(folder / "model.param") << trial.param();
        std::ofstream wanted(folder / "outputs.txt");
        for (const std::string& blob : trial.outputs) wanted << blob << '\n';
        for (const Trial::Input& input : trial.inputs) save(folder / (input.blob + ".in"), input.values);
        const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
            std::fopen((folder / "model.bin").string().c_str(), "wb"), std::fclose);
        RandomWeights weights(trial.seed);
        WeightWriter writer(weights, file.get());
        try {
            return trial.run_on_cpu(&writer);
        } catch (const Error& error) {
            ADD_FAILURE() << error.what() << ", " << trial.describe();
            return {};
        }
    }

    fs::path script_ = fs::path(LAYER_TESTS_FOLDER) / "wheel_oracle.py";
    fs::path folder_ = fs::path(testing::TempDir()) / text("tessera-wheel-", std::random_device{}());
};

TEST_F(Wheel, AgreesOnSingleLayers) {
    std::vector<Trial> trials;
    for (const Recipe& recipe : recipes()) {
        for (int i = 0; i < 20 * rounds(); i++)
            trials.push_back(Trial::of_layer(recipe, trial_seed(recipe.type, i), i % 5 == 4 ? 3 : 1));
    }
    expect_agreement(trials);
}

TEST_F(Wheel, AgreesOnGraphs) {
    std::vector<Trial> trials(100L * rounds());
    for (int i = 0; i < std::ssize(trials); i++) trials[i] = Trial::of_graph(trial_seed("graph", i));
    expect_agreement(trials);
}

TEST_F(Wheel, AgreesOnScenarios) {
    std::vector<Trial> trials;
    for (int i = 0; i < 10 * rounds(); i++) {
        for (const Trial& trial : scenarios(trial_seed("scenario", i))) trials.push_back(trial);
    }
    expect_agreement(trials);
}

}  // namespace
}  // namespace tessera::test
