#include "layers/trial.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include "core/sample.h"
#include "format/random_weights.h"
#include "runtime/session.h"
#include "support/tensors.h"

namespace tessera::test {
namespace {

int from_environment(const char* name, int fallback) {
    const char* value = std::getenv(name);
    return value ? std::stoi(value) : fallback;
}

Tensor draw_values(const Draft::Input& input, Draft& draft, int batch) {
    Dims shape = input.shape;
    shape.insert(0, batch);
    Tensor values = random_tensor(shape, draft.seed(), input.low, input.high);
    int64_t position = 0;
    for (float& value : std::span(values.data.get(), values.size())) {
        if (input.adjust) value = input.adjust(position++, value);
        if (input.is_int32) value = std::bit_cast<float>(static_cast<int32_t>(value));
    }
    return values;
}

/// Not too large, and more than the rounding noise that normalising a constant gives.
bool is_worth_comparing(const Tensor& blob) {
    if (blob.empty() || blob.size() > 20'000) return false;
    return std::ranges::any_of(values(blob), [](float value) { return std::abs(value) > 1e-3F; });
}

/// The layers that real graphs are mostly made of, which get fused with each other.
const Recipe& common_recipe(Dice& dice) {
    const auto type = dice.pick<std::string>({"Convolution", "Convolution", "ConvolutionDepthWise", "Pooling",
                                              "BinaryOp", "BinaryOp", "ReLU", "Swish", "BatchNorm", "Concat", "Slice",
                                              "Padding", "ShuffleChannel", "Interp", "Permute", "Reshape", "Crop"});
    return *std::ranges::find(recipes(), type, &Recipe::type);
}

}  // namespace

void Trial::add(const std::string& type, Draft& draft, const std::string& first, int batch) {
    const auto new_blob = [&] { return text("b", blob_count++); };
    std::string blobs = first.empty() ? "" : " " + first;
    for (size_t i = first.empty() ? 0 : 1; i < draft.inputs.size(); i++) {
        const std::string blob = new_blob();
        lines.push_back(text("Input in_", blob, " 0 1 ", blob));
        blobs += " " + blob;
        const bool is_shared = i > 0 && i + 2 >= draft.inputs.size() && draft.outputs == 1 && draft.one_in(3);
        if (!draft.inputs[i].shape.empty())
            inputs.push_back(
                {blob, draw_values(draft.inputs[i], draft, is_shared || !draft.takes_batches ? 1 : batch)});
    }
    for (int i = 0; i < draft.outputs; i++) blobs += " " + outputs.emplace_back(new_blob());
    lines.push_back(
        text(type, " layer", lines.size(), " ", draft.inputs.size(), " ", draft.outputs, blobs, draft.params));
    quantises |= draft.quantises;
    is_list |= draft.is_list;
    has_integers |= std::ranges::any_of(draft.inputs, &Draft::Input::is_int32);
    has_oracle &= draft.has_oracle;
    takes_batches &= draft.takes_batches;
}

Trial Trial::of_layer(const Recipe& recipe, unsigned seed, int batch) {
    Trial trial{seed};
    Draft draft(seed);
    recipe.draw(draft);
    trial.add(recipe.type, draft, {}, batch);
    return trial;
}

Trial Trial::of_graph(unsigned seed) {
    Trial trial{seed, {"Input in_b0 0 1 b0"}, 1, {}, {"b0"}};
    Draft dice(seed);
    trial.inputs.push_back({"b0", random_tensor({1, dice.extent(), dice.between(5, 14), dice.between(5, 14)}, seed)});
    std::vector<Tensor> ends{trial.inputs[0].values};
    for (int left = dice.between(3, 8); left > 0;) {
        const Recipe& recipe =
            dice.one_in(3) ? recipes()[dice.between(0, std::ssize(recipes()) - 1)] : common_recipe(dice);
        const int end = dice.between(0, std::ssize(ends) - 1);
        Draft draft(dice.seed(), {ends[end].shape.begin() + 1, ends[end].shape.end()});
        try {
            recipe.draw(draft);
        } catch (const Draft::Unfit&) {
            continue;
        }
        if (draft.jumps || draft.quantises || draft.inputs.empty()) continue;

        Trial longer = trial;
        longer.outputs.erase(longer.outputs.begin() + end);
        if (dice.one_in(4)) {
            // A skip connection, where the layer keeps the shape.
            Draft split(0, draft.inputs[0].shape);
            split.blob();
            split.outputs = 2;
            longer.add("Split", split, trial.outputs[end]);
            const std::string branch = longer.outputs.back();
            longer.outputs.pop_back();
            longer.add(recipe.type, draft, branch);
            longer.join_last_outputs();
        } else {
            longer.add(recipe.type, draft, trial.outputs[end]);
        }
        const std::vector<Tensor> results = longer.run_on_cpu();
        if (!std::ranges::all_of(results, is_worth_comparing)) continue;
        trial = longer;
        ends = results;
        left--;
    }
    return trial;
}

void Trial::join_last_outputs() {
    const std::vector<Tensor> results = run_on_cpu();
    if (results.back().shape != results[results.size() - 2].shape) return;
    const std::string sum = text("b", blob_count++);
    lines.push_back(
        text("BinaryOp layer", lines.size(), " 2 1 ", outputs.back(), " ", outputs[outputs.size() - 2], " ", sum));
    outputs.pop_back();
    outputs.back() = sum;
}

std::string Trial::param() const {
    std::string file = text("7767517\n", lines.size(), " ", blob_count, "\n");
    for (const std::string& line : lines) file += line + "\n";
    return file;
}

std::string Trial::describe() const {
    std::string description = text("seed ", seed, ":");
    for (const Input& input : inputs) description += text(" ", input.blob, input.values.shape);
    for (const std::string& line : lines) description += line.starts_with("Input") ? "" : "\n  " + line;
    return description;
}

std::vector<Tensor> Trial::run(const Engine::BackendMaker& backend, const Features& features,
                               WeightReader* weights) const {
    const std::string file = param();
    MemorySource source(file);
    const auto model = std::make_shared<Model>(std::make_shared<ParamFile>(read_param_text(source)), nullptr);
    RandomWeights own(seed);
    model->load_weights(weights ? *weights : own);
    Session session(std::make_shared<Engine>(model, features, backend));
    for (const Input& input : inputs) session.feed(model->blob(input.blob), input.values);
    std::vector<Tensor> results;
    for (const std::string& output : outputs) results.push_back(session.extract(model->blob(output), Tensor::allocate));
    return results;
}

std::vector<Tensor> Trial::run_on_cpu(WeightReader* weights) const {
    return run([] { return make_cpu_backend(1); }, {}, weights);
}

int rounds() { return from_environment("TESSERA_ROUNDS", 1); }

unsigned trial_seed(std::string_view type, int index) {
    std::vector<int> parts(type.begin(), type.end());
    parts.insert(parts.end(), {index, from_environment("TESSERA_SEED", 0)});
    unsigned seed = 0;
    std::seed_seq(parts.begin(), parts.end()).generate(&seed, &seed + 1);
    return seed;
}

void expect_close(const Trial& trial, const std::vector<Tensor>& actual, const std::vector<Tensor>& expected,
                  double tolerance) {
    ASSERT_EQ(actual.size(), expected.size()) << trial.describe();
    for (size_t i = 0; i < actual.size(); i++) {
        if (actual[i].empty() && expected[i].empty()) continue;
        if (const double error = relative_error(actual[i], expected[i]); error >= tolerance) {
            ADD_FAILURE() << text(trial.outputs[i], actual[i].shape, " against ", expected[i].shape, " has error ",
                                  error, ", ", trial.describe());
        }
    }
}

}  // namespace tessera::test
