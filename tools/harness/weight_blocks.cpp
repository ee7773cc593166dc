#include "harness/weight_blocks.h"

#include <bit>
#include <cmath>
#include <sstream>
#include <utility>

#include "core/sample.h"
#include "format/bin_reader.h"

namespace tessera::harness {
namespace {

constexpr int kFormatId = 18, kTransposeBId = 3;

bool is_gemm(const LayerRecord& layer) { return type_name(layer) == "Gemm"; }

bool has_block_form(const LayerRecord& layer) {
    const auto is_set = [&](int id) { return layer.params.get_int(id) != 0; };
    if (!is_gemm(layer)) return type_name(layer) == "MultiHeadAttention" && !is_set(kFormatId);
    // B is the only constant matrix, and neither A nor the output is rearranged.
    return is_set(5) && std::ranges::none_of(std::array{2, 4, 11, 12, 14, kFormatId}, is_set);
}

std::string with_pair(std::string_view line, int id, int value) {
    std::string result;
    for (std::string_view token; !(token = take_token(line)).empty();)
        if (!token.starts_with(text(id, "="))) result += text(token, " ");
    return text(result, id, "=", value);
}

/// Notes each array that a layer reads, and the bytes that it came from.
class Recorder final : public WeightReader {
public:
    struct Array {
        Tensor values;
        bool is_matrix;
        std::string_view bytes;
    };

    Recorder(std::string_view file, const std::string& name) : file_(file), source_(named(file, name)) {}

    Tensor tagged(const Dims& shape, Role role) override {
        return note(reader_.tagged(shape, role), role == Role::Matrix);
    }
    Tensor raw(const Dims& shape, Role role) override { return note(reader_.raw(shape, role), false); }
    bool last_was_int8() const override { return reader_.last_was_int8(); }
    void finish() override { reader_.finish(); }

    std::vector<Array> take_arrays() { return std::exchange(arrays_, {}); }

private:
    static MemorySource named(std::string_view file, const std::string& name) {
        MemorySource source(file);
        source.name = name;
        source.is_whole_file = true;
        return source;
    }

    Tensor note(const Tensor& values, bool is_matrix) {
        arrays_.push_back({values, is_matrix, file_.substr(noted_, source_.position() - noted_)});
        noted_ = source_.position();
        return values;
    }

    std::string_view file_;
    MemorySource source_;
    BinReader reader_{source_};
    size_t noted_ = 0;
    std::vector<Array> arrays_;
};

/// A matrix [outputs, depth] in blocks.
struct PackedMatrix {
    std::string fields;
    std::vector<float> scales;
    Tensor restored;

    PackedMatrix(const Tensor& matrix, BlockFormat format) : restored(Tensor::allocate(matrix.shape)) {
        const int64_t depth = matrix.shape[1], row_bytes = ceil_div(depth * format.bits, 8);
        // 8 bits do without -128, as ncnn's int8 does everywhere.
        const int most = (1 << (format.bits - 1)) - 1, least = std::max(-most - 1, -127);
        fields.resize(round_up(matrix.shape[0] * row_bytes, 4));
        for (int64_t row = 0; row < matrix.shape[0]; row++) {
            const std::span<const float> weights(matrix.data.get() + row * depth, depth);
            for (int64_t k = 0; k < depth; k++) {
                if (k % format.size == 0)
                    scales.push_back(scale_of(weights.subspan(k, std::min<int64_t>(format.size, depth - k)), least));
                require(std::isfinite(weights[k]), "a weight is ", weights[k]);
                const int integer = std::clamp(static_cast<int>(std::lround(weights[k] * scales.back())), least, most);
                restored.data.get()[row * depth + k] = static_cast<float>(integer) / scales.back();
                put(row * row_bytes * 8 + k * format.bits, format.bits, integer);
            }
        }
    }

private:
    /// The largest magnitude lands on `least`, whatever its sign, since the negative side has one more value.
    static float scale_of(std::span<const float> block, int least) {
        const float scale =
            static_cast<float>(least) / std::ranges::max(block, {}, [](float x) { return std::abs(x); });
        return std::isfinite(scale) ? scale : 1;
    }

    void put(int64_t first_bit, int bits, int integer) {
        unsigned field = (integer & ((1U << bits) - 1)) << first_bit % 8;
        for (int64_t at = first_bit / 8; field != 0; at++, field >>= 8)
            fields[at] = static_cast<char>(fields[at] | field);
    }
};

/// Matrices keep their places, and their scales follow the layer's other arrays.
void append_layer(const LayerRecord& layer, const std::vector<Recorder::Array>& arrays, BlockFormat format,
                  QuantizedWeights& result) {
    std::vector<float> scales;
    for (const auto& [values, is_matrix, bytes] : arrays) {
        if (!is_matrix || !has_block_form(layer)) {
            result.bytes += bytes;
            continue;
        }
        const bool by_columns = is_gemm(layer) && layer.params.get_int(kTransposeBId) == 0;
        const Tensor matrix =
            by_columns ? values.reshaped({values.shape[1], values.shape[0]}).permuted({1, 0}).dense() : values;
        const PackedMatrix packed(matrix, format);
        result.bytes += packed.fields;
        scales.insert(scales.end(), packed.scales.begin(), packed.scales.end());
        result.matrices.push_back({layer.name, matrix.shape, relative_error(packed.restored, matrix)});
    }
    result.bytes.append(reinterpret_cast<const char*>(scales.data()), scales.size() * sizeof(float));
}

}  // namespace

std::string param_with_blocks(const Workload& workload, BlockFormat format) {
    std::vector<std::string> lines;
    std::istringstream stream(workload.param_text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line.substr(0, line.find('\r')));

    const int code = 100 * format.bits + std::countr_zero(static_cast<unsigned>(format.size / 32));
    const std::shared_ptr<const Model> model = workload.parse();
    const std::vector<LayerRecord>& layers = model->file().layers;
    require(std::ranges::any_of(layers, has_block_form),
            "only Gemm and MultiHeadAttention layers with float weights have a block form, and there is none");
    for (const LayerRecord& layer : layers) {
        if (!has_block_form(layer)) continue;
        require(layer.line <= std::ssize(lines), "expected a line feed after each layer");
        std::string& line = lines[layer.line - 1];
        if (is_gemm(layer)) line = with_pair(line, kTransposeBId, 1);
        line = with_pair(line, kFormatId, code);
    }

    Workload changed{workload.name};
    for (const std::string& line : lines) changed.param_text += line + '\n';
    require(std::ranges::none_of(changed.parse()->file().layers, has_block_form),
            "expected each layer on a line of its own");
    return changed.param_text;
}

QuantizedWeights weights_with_blocks(const Workload& workload, BlockFormat format) {
    const std::string file = read_file(workload.weights);
    Recorder recorder(file, workload.weights.string());
    const std::shared_ptr<const Model> model = workload.parse();
    QuantizedWeights result;
    for (int i = 0; i < model->layer_count(); i++) try {
            if (model->layer(i)) model->layer(i)->load_weights(recorder);
            append_layer(model->record(i), recorder.take_arrays(), format, result);
        } catch (const Error& error) {
            throw error.at(model->place(i));
        }
    recorder.finish();
    return result;
}

}  // namespace tessera::harness
