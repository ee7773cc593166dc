// Times language models' prompts and single tokens, and checks their logits against the CPU.

#include <sstream>

#include "../benchncnn_arguments.h"
#include "api/benchmark.h"
#include "api/internal/mat_tensor.h"
#include "core/sample.h"
#include "decoder.h"
#include "harness/report.h"
#include "harness/weight_blocks.h"

namespace tessera::harness {
namespace {

constexpr const char* kUsage = R"(usage: benchncnn_llm [LOOPS [THREADS [POWERSAVE [GPU [COOL_DOWN]]]]] [KEY=VALUE]...

Times language models from embeddings on the host to the last token's logits on the host. On a GPU the KV cache stays
there, and the logits are checked against the CPU. The defaults are benchncnn's.

  models=DIR     its NAME_decoder.ncnn.param and NAME_proj_out.ncnn.param; without .bin files, weights are made up
  only=NAME,...  just these of the built-in or found models
  prompts=N,...  the prompt lengths, of which each may be a range such as 1-600 [256]
  past=N         the length of the prompt after which tokens are generated one by one, or 0 for none [256]
  bits=4|6|8     make up weights in blocks of 32
  fp16=, matrices=, subgroups=, tolerance=, json=   as for benchncnn
)";
constexpr int kLongestSequence = 8192, kLongestRun = 128;

int length(std::string_view word, int least) {
    const int value = parse_whole<int>(word).value_or(-1);
    require(least <= value && value <= kLongestSequence, "expected a length from ", least, " to ", kLongestSequence,
            ", found ", in_quotes(word));
    return value;
}

/// What the command line says beyond benchncnn's.
struct Sweep {
    std::set<int> prompts{256};
    int past = 256;
    int bits = 0;

    /// Returns whether the word is one of these.
    bool read(const std::string& word) {
        const std::string value = word.substr(word.find('=') + 1);
        if (word.starts_with("past=")) {
            past = length(value, 0);
        } else if (word.starts_with("bits=")) {
            require(value == "4" || value == "6" || value == "8", "expected 4, 6 or 8 bits, found ", in_quotes(value));
            bits = value[0] - '0';
        } else if (word.starts_with("prompts=")) {
            read_prompts(value);
        } else {
            return false;
        }
        return true;
    }

    void read_prompts(const std::string& list) {
        prompts.clear();
        std::istringstream ranges(list);
        for (std::string range; std::getline(ranges, range, ',');) {
            const size_t dash = range.find('-');
            const int first = length(range.substr(0, dash), 1), last = length(range.substr(dash + 1), first);
            for (int count = first; count <= last; count++) prompts.insert(count);
        }
        require(!prompts.empty(), "expected a prompt length");
    }
};

/// Prints and checks one model's results.
struct Scorer {
    const std::string& model;
    const BenchncnnArguments& arguments;
    std::ofstream& json;
    std::map<int, Tensor> reference;  ///< by position; empty on the CPU
    bool all_right = true;

    /// `logits` are those at `position`, after a step of `tokens`.
    void add(const std::string& row, int tokens, const Timing& ms, int position, const ncnn::Mat& logits) {
        const double rate = tokens * 1000 / ms.mean;
        std::fprintf(stderr, "%30s  min = %7.3f  max = %7.3f  avg = %7.3f  tps = %7.2f  median = %7.3f",
                     text(model, "_", row).c_str(), ms.min, ms.max, ms.mean, rate, ms.median);
        Record record{{"model", model},     {"case", row},      {"device", arguments.target.device_name()},
                      {"tokens", tokens},   {"min_ms", ms.min}, {"median_ms", ms.median},
                      {"mean_ms", ms.mean}, {"max_ms", ms.max}, {"tps", rate}};
        if (!reference.empty()) {
            const double error = relative_error(tensor_of(logits), reference.at(position));
            const bool right = error <= arguments.tolerance;
            std::fprintf(stderr, "  error = %.1e%s", error, right ? "" : "  FAILED: it differs from the CPU");
            record.emplace_back("error", error);
            all_right &= right;
        }
        std::fputc('\n', stderr);
        if (json.is_open())
            require((json << Report{record}.to_json() << std::flush).good(), "cannot write ", arguments.json);
    }
};

/// In several passes over all lengths, so that a slow moment of the machine does not look like a slow length.
void time_prompts(const Decoder& decoder, const std::set<int>& lengths, int loops, Scorer& scorer) {
    const int passes = std::min(loops, 3);
    const Decoder::Inputs longest = decoder.inputs(0, *lengths.rbegin());
    std::map<int, std::vector<double>> times;
    for (int pass = 0; pass < passes; pass++) {
        for (const int tokens : lengths) {
            const Decoder::Inputs inputs = Decoder::first_tokens(longest, tokens);
            ncnn::Mat logits;
            const auto prefill = [&] {
                Decoder::Cache cache;
                logits = decoder.step(inputs, cache);
            };
            std::vector<double>& own = times[tokens];
            for (const double ms : call_times((loops + pass) / passes, prefill)) own.push_back(ms);
            if (pass == passes - 1) scorer.add(text(tokens, "_prefill"), tokens, Timing::of(own), tokens - 1, logits);
        }
    }
}

/// As in real generation, each step has a longer past than the one before. The first two warm up.
void time_generation(const Decoder& decoder, int past, int steps, Scorer& scorer) {
    Decoder::Cache cache;
    ncnn::Mat logits = decoder.step(decoder.inputs(0, past), cache);
    std::vector<double> times;
    for (int i = 0; i < steps; i++) {
        const Decoder::Inputs inputs = decoder.inputs(past + i, 1);
        const double start = ncnn::get_current_time();
        logits = decoder.step(inputs, cache);
        if (i >= 2) times.push_back(ncnn::get_current_time() - start);
    }
    scorer.add(text(past, "_decode"), 1, Timing::of(times), past + steps - 1, logits);
}

bool benchmark(LanguageModel model, const Sweep& sweep, const BenchncnnArguments& arguments, std::ofstream& json) {
    for (Workload* part : {&model.decoder, &model.proj_out}) {
        if (sweep.bits == 0) break;
        require(part->weights.empty(), "bits= is for made-up weights; `tessera quantize` converts real ones");
        part->param_text = param_with_blocks(*part, {sweep.bits});
    }
    const int steps = 2 + std::min(arguments.loops, kLongestRun);
    Scorer scorer{model.name, arguments, json};
    if (arguments.target.gpu != Target::kCpu) {
        // No token sees a later one, so the longest sequence holds the answer to every shorter one.
        std::set<int> positions;
        for (const int tokens : sweep.prompts) positions.insert(tokens - 1);
        if (sweep.past > 0) positions.insert(sweep.past + steps - 1);
        scorer.reference = Decoder(model, reference_target(1)).logits_at(positions);
    }

    const Decoder decoder(model, arguments.target);
    arguments.pause();
    time_prompts(decoder, sweep.prompts, arguments.loops, scorer);
    if (sweep.past > 0) time_generation(decoder, sweep.past, steps, scorer);
    return scorer.all_right;
}

}  // namespace
}  // namespace tessera::harness

int main(int argc, char** argv) try {
    using namespace tessera::harness;
    std::vector<std::string> words(argv + 1, argv + argc);
    if (std::ranges::any_of(words, [](const std::string& word) { return word == "-h" || word == "--help"; }))
        return std::fputs(kUsage, stdout) < 0;
    Sweep sweep;
    std::erase_if(words, [&](const std::string& word) { return sweep.read(word); });
    const BenchncnnArguments arguments(words);
    tessera::require(
        arguments.selection.shapes.empty() && arguments.selection.batch == 1 && arguments.export_folder.empty(),
        "shape=, batch= and export= are only benchncnn's");
    const std::vector<LanguageModel> models = find_language_models(arguments.selection);
    std::ofstream json = arguments.begin_report();

    bool all_well = true;
    for (const LanguageModel& model : models) try {
            all_well &= benchmark(model, sweep, arguments, json);
        } catch (const std::exception& error) {
            std::fprintf(stderr, "%30s  FAILED: %s\n", model.name.c_str(), error.what());
            all_well = false;
        }
    return all_well ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "benchncnn_llm: %s\n", error.what());
    return 1;
}
