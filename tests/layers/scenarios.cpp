#include "layers/scenarios.h"

#include "core/sample.h"

namespace tessera::test {
namespace {

/// Writes a trial whose blobs have names.
class Script : public Dice {
public:
    explicit Script(unsigned seed) : Dice(seed), trial{seed} {}

    /// With no shape, the input stays unfed.
    void input(const std::string& blob, Dims shape = {}) {
        layer("Input", "", blob);
        if (shape.empty()) return;
        shape.insert(0, 1);
        trial.inputs.push_back({blob, random_tensor(shape, seed())});
    }

    /// Blob names are separated by spaces.
    void layer(const std::string& type, const std::string& inputs, const std::string& outputs,
               const std::string& params = "") {
        const auto count = [](const std::string& names) {
            return names.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(names, ' '));
        };
        trial.lines.push_back(text(type, " layer", trial.lines.size(), " ", count(inputs), " ", count(outputs), " ",
                                   inputs, " ", outputs, " ", params));
        trial.blob_count += count(outputs);
    }

    Trial finish(const std::vector<std::string>& outputs) {
        trial.outputs = outputs;
        return trial;
    }

    Trial trial;
};

Trial int8_chain(Script s, int64_t channels) {
    const auto convolution = [&](int64_t inputs, int size, int int8) {
        return text("0=", channels, " 1=", size, " 4=", size / 2, " 5=1 6=", channels * inputs * size * size,
                    " 8=", int8, " 9=1");
    };
    s.input("x", {3, s.between(6, 15), s.between(6, 15)});
    s.layer("Convolution", "x", "a", convolution(3, 3, 102));
    s.layer("ConvolutionDepthWise", "a", "b", text(convolution(1, 3, 101), " 7=", channels));
    s.layer("Convolution", "b", "c", convolution(channels, 1, 102));
    s.layer("Split", "c", "c0 c1");
    s.layer("Convolution", "c0", "narrow", convolution(channels, 1, 2));
    s.layer("Convolution", "c1", "wide", convolution(channels, 3, 2));
    s.layer("Eltwise", "narrow wide", "sum", "0=1");
    s.layer("Split", "sum", "sum0 sum1");
    s.layer("Pooling", "sum0", "pooled", "1=3 3=1");
    s.layer("Convolution", "pooled", "d", convolution(channels, 3, 2));
    s.layer("Concat", "d sum1", "joined");
    s.layer("Convolution", "joined", "y", convolution(2 * channels, 1, 2));
    s.trial.quantises = true;
    return s.finish({"y"});
}

// In the trials with caches, a second layer takes the first one's, so that their layout does not matter.

Trial continued_sdpa(Script s) {
    const int64_t kv_heads = s.between(1, 3);
    const int64_t heads = kv_heads * s.between(1, 3);
    const int64_t depth = s.pick({6, 16, 32});
    const int64_t width = s.pick<int64_t>({depth, 5});
    s.input("keys0");
    s.input("values0");
    for (int64_t step = 0, total = 0; step < 3; step++) {
        const int64_t count = step == 2 ? 1 : s.between(1, 20);
        total += count;
        s.input(text("q", step), {heads, count, depth});
        s.input(text("k", step), {kv_heads, count, depth});
        s.input(text("v", step), {kv_heads, count, width});
        s.input(text("mask", step), {count, total});
        s.layer("SDPA", text("q", step, " k", step, " v", step, " mask", step, " keys", step, " values", step),
                text("y", step, " keys", step + 1, " values", step + 1), "5=1 7=1");
    }
    return s.finish({"y0", "y1", "y2"});
}

Trial continued_multi_head_attention(Script s, bool crosses) {
    const int64_t heads = s.between(1, 4);
    const int64_t width = heads * s.pick({3, 8, 16});
    s.input("keys0");
    s.input("values0");
    for (const int step : {0, 1}) {
        s.input(text("x", step), {s.between(1, 9), width});
        if (crosses) s.input(text("memory", step), {11, width});
        s.layer("MultiHeadAttention",
                text("x", step, crosses ? text(" memory", step) : "", " keys", step, " values", step),
                text("y", step, " keys", step + 1, " values", step + 1),
                text("0=", width, " 1=", heads, " 2=", width * width, " 7=1"));
    }
    return s.finish({"y0", "y1"});
}

/// As pnnx writes a Llama block, with the key and value heads repeated by Tile.
Trial decoder_block(Script s) {
    const int64_t tokens = s.pick({1, 5, 33});
    const int64_t depth = s.pick({16, 32});
    const int64_t width = 4 * depth;
    const int weight_format = s.pick({0, 400, 601});
    const auto linear = [&](const std::string& from, const std::string& to, int64_t inputs, int64_t outputs) {
        s.layer("Gemm", from, to, text("3=1 5=1 6=1 8=", outputs, " 9=", inputs, " 10=-1 18=", weight_format));
    };
    const auto heads = [&](const std::string& name, int64_t count) {
        linear(name + "_in", name + "_flat", width, count * depth);
        s.layer("Reshape", name + "_flat", name + "_split", text("0=", depth, " 1=", count, " 2=-1"));
        s.layer("Permute", name + "_split", name, "0=2");
    };
    const auto repeat = [&](const std::string& name) {
        s.layer("ExpandDims", name, name + "_once", "3=1,");
        s.layer("Tile", name + "_once", name + "_twice", "2=1,2,1,1");
        s.layer("Reshape", name + "_twice", name + "_repeated", text("0=", depth, " 1=-1 2=4"));
    };
    const std::string norm = text("0=", width, " 1=1e-6");
    s.input("x", {tokens, width});
    s.input("mask", {tokens, tokens});
    for (const std::string table : {"cos", "sin"}) {
        s.input(table, {tokens, depth / 2});
        s.layer("Split", table, text("q_", table, " k_", table));
    }
    s.layer("Split", "x", "x0 x1");
    s.layer("RMSNorm", "x0", "normed", norm);
    s.layer("Split", "normed", "q_in k_in v_in");
    heads("q", 4);
    heads("k", 2);
    heads("v", 2);
    const std::string pairing = text("0=", s.coin());
    s.layer("RotaryEmbed", "q q_cos q_sin", "q_turned", pairing);
    s.layer("RotaryEmbed", "k k_cos k_sin", "k_turned", pairing);
    repeat("k_turned");
    repeat("v");
    s.layer("SDPA", "q_turned k_turned_repeated v_repeated mask", "attended", "5=1");
    s.layer("Permute", "attended", "by_token", "0=2");
    s.layer("Reshape", "by_token", "joined", text("0=", width, " 1=-1"));
    linear("joined", "projected", width, width);
    s.layer("BinaryOp", "x1 projected", "h", "0=0");
    s.layer("Split", "h", "h0 h1");
    s.layer("RMSNorm", "h0", "h_normed", norm);
    s.layer("Split", "h_normed", "gate_in up_in");
    linear("gate_in", "gate", width, 2 * width);
    linear("up_in", "up", width, 2 * width);
    s.layer("Swish", "gate", "opened");
    s.layer("BinaryOp", "opened up", "gated", "0=2");
    linear("gated", "down", 2 * width, width);
    s.layer("BinaryOp", "h1 down", "y", "0=0");
    return s.finish({"y"});
}

}  // namespace

Trial int8_network(unsigned seed, int64_t channels) { return int8_chain(Script(seed), channels); }

std::vector<Trial> scenarios(unsigned seed) {
    return {int8_network(seed, 8L * (1 + seed % 3)), continued_sdpa(Script(seed)),
            continued_multi_head_attention(Script(seed), false), continued_multi_head_attention(Script(seed), true),
            decoder_block(Script(seed))};
}

}  // namespace tessera::test
