#include "format/param_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "format/bin_reader.h"

namespace tessera {
namespace {

constexpr int kMagic = 7767517;

[[noreturn]] void refuse_file(std::string_view head, std::string_view expected) {
    std::string found(identify_file(head));
    if (head.empty()) {
        found = "nothing";
    } else if (found.empty() && head[0] == '\x08') {
        found = "an ONNX model (convert it with pnnx)";
    } else if (found.empty() && starts_with_weight_tag(head)) {
        found = "a .bin file of weights (are the paths swapped?)";
    } else if (found.empty()) {
        found = in_quotes(head.substr(0, 24));
    }
    fail("expected ", expected, ", which starts with ", kMagic, ", found ", found);
}

void check_counts(int64_t layers, int64_t blobs) {
    require(layers > 0 && layers <= kMaxLayers, "expected 1 to ", kMaxLayers, " layers, found ", layers);
    require(blobs > 0 && blobs <= kMaxBlobs, "expected 1 to ", kMaxBlobs, " blobs, found ", blobs);
}

class TextReader {
public:
    explicit TextReader(ByteSource& source) : source_(source) { file_.name = source.name; }

    ParamFile read() {
        try {
            read_header();
            while (next_token()) {
                // Some published graphs end with a Noop that the header does not count, and that ncnn never reads.
                if (std::ssize(file_.layers) == layer_count_ && token_ == "Noop") {
                    token_ = line_ = {};
                    continue;
                }
                require(std::ssize(file_.layers) < layer_count_, "the header declares ", layer_count_,
                        " layers, but there are more, starting with ", in_quotes(token_));
                read_layer();
            }
            require(std::ssize(file_.layers) == layer_count_, "the header declares ", layer_count_,
                    " layers, but the file ends after ", file_.layers.size());
        } catch (const Error& error) {
            throw error.at(in_layer_
                               ? text(file_.name, ":", line_number_, ": layer ", in_quotes(file_.layers.back().name))
                               : text(file_.name, ":", std::max(line_number_, 1)));
        }
        return std::move(file_);
    }

private:
    /// After the last layer, a stream may go on with its weights or another model, which must stay unread.
    bool more_text_follows() {
        const std::string ahead = source_.peek(4096);
        std::string_view line = ahead;
        line.remove_prefix(std::min(line.find_first_not_of(" \t\r\n"), line.size()));
        line = line.substr(0, line.find_first_of("\r\n"));
        if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; })) return false;
        const bool is_pair = line.find('=') < line.find_first_not_of("-0123456789=") && !line.starts_with('=');
        int words = 0;
        while (!take_token(line).empty()) words++;
        return is_pair || words >= 5;
    }

    bool next_line() {
        if (unread_.empty()) {
            if (layer_count_ == std::ssize(file_.layers) && !more_text_follows()) return false;
            buffer_.clear();
            source_.read_line(buffer_, kMaxLineBytes);
            if (buffer_.empty()) return false;
            // Text that was copied from a web page has no-break spaces.
            for (size_t at = 0; (at = buffer_.find("\xC2\xA0", at)) != buffer_.npos;) buffer_.replace(at, 2, "  ");
            unread_ = buffer_;
        }
        line_number_++;
        if (line_number_ == 1 && unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
        if (buffer_.size() > kMaxLineBytes && layer_count_ >= 0) {
            in_layer_ = false;  // the last layer was only looking ahead for more parameters
            fail("the line is past the limit of ", kMaxLineBytes, " bytes");
        }
        // A C string's terminator and the DOS end-of-file mark count as line ends.
        line_ = unread_.substr(0, unread_.find_first_of(std::string_view("\r\n\0\x1A", 4)));
        unread_.remove_prefix(line_.size());
        unread_.remove_prefix(unread_.starts_with("\r\n") ? 2 : std::min<size_t>(1, unread_.size()));
        return true;
    }

    /// Leaves `token_` on the next word that has not been used, on this line or a later one.
    bool next_token() {
        while (token_.empty()) {
            token_ = take_token(line_);
            if (token_.empty() && !next_line()) return false;
        }
        return true;
    }

    std::string_view word_on_line(std::string_view what) {
        const std::string_view word = token_.empty() ? take_token(line_) : std::exchange(token_, {});
        require(!word.empty(), "expected ", what, ", found the end of the line");
        require(word.size() <= kMaxNameBytes, what, " is past the limit of ", kMaxNameBytes, " bytes");
        return word;
    }

    int64_t count_on_line(std::string_view what) {
        const std::string_view word = word_on_line(what);
        const auto count = parse_whole<int64_t>(word);
        if (!count || *count < 0) fail("expected ", what, ", found ", in_quotes(word));
        return *count;
    }

    void read_header() {
        const std::string head = source_.peek(64);
        if (!next_token() || token_ != text(kMagic)) refuse_file(head.empty() ? buffer_ : head, "a text .param file");
        token_ = {};
        next_token();
        const int64_t layers = count_on_line("the layer count");
        next_token();
        blob_count_ = count_on_line("the blob count");
        check_counts(layers, blob_count_);
        layer_count_ = layers;
    }

    /// Removing a layer by hand leaves the header's blob count too high, which is harmless.
    int read_blob(std::string_view what) {
        const std::string_view name = word_on_line(what);
        const size_t equals = name.find('=');
        if (equals != name.npos && parse_whole<int>(name.substr(0, equals)))
            fail("expected ", what, ", found the parameter ", in_quotes(name));
        const auto [found, is_new] = blob_indices_.emplace(name, static_cast<int>(file_.blobs.size()));
        if (is_new) file_.blobs.emplace_back(name);
        require(std::ssize(file_.blobs) <= blob_count_, "the header declares ", blob_count_,
                " blobs, but there are more");
        return found->second;
    }

    bool at_parameter() {
        if (!next_token()) return false;
        const bool starts_like_id = token_[0] == '-' || (token_[0] >= '0' && token_[0] <= '9');
        if (starts_like_id || token_.find('=') != token_.npos) return true;
        // Another layer may share the line, but then its name and counts must follow.
        std::string_view rest = line_;
        take_token(rest);
        return line_number_ == file_.layers.back().line && !parse_whole<int>(take_token(rest));
    }

    void read_layer() {
        LayerRecord declared{.type = std::string(word_on_line("a layer type")), .line = line_number_};
        require(!declared.type.starts_with("pnnx."), "this is pnnx's own graph; load the .ncnn.param written with it");
        declared.name = word_on_line("a layer name");
        LayerRecord& layer = file_.layers.emplace_back(std::move(declared));
        in_layer_ = true;
        const int64_t inputs = count_on_line("the number of inputs");
        const int64_t outputs = count_on_line("the number of outputs");
        for (int64_t i = 0; i < inputs; i++) layer.inputs.push_back(read_blob("an input's name"));
        for (int64_t i = 0; i < outputs; i++) layer.outputs.push_back(read_blob("an output's name"));
        while (at_parameter()) layer.params.set_pair(std::exchange(token_, {}));
        in_layer_ = false;
    }

    ByteSource& source_;
    ParamFile file_;
    std::unordered_map<std::string, int> blob_indices_;
    int64_t layer_count_ = -1;
    int64_t blob_count_ = 0;
    std::string buffer_;
    std::string_view unread_, line_, token_;  ///< what is left of the buffer, and of its current line
    int line_number_ = 0;
    bool in_layer_ = false;
};

/// Windows PowerShell and Notepad's "Unicode" save text as UTF-16.
std::string utf8_from_utf16(ByteSource& source) {
    std::u16string units;
    for (char16_t unit = 0; source.read(&unit, 2) == 2;) units += unit;
    if (units[0] == 0xFFFE) {
        for (char16_t& unit : units) unit = std::rotl<uint16_t>(unit, 8);
    }
    try {
        const std::u8string utf8 = std::filesystem::path(units).u8string();
        return {utf8.begin(), utf8.end()};
    } catch (const std::system_error&) {
        fail(source.name, ": the text is not valid UTF-16");
    }
}

class BinaryReader {
public:
    explicit BinaryReader(ByteSource& source) : source_(source) { file_.name = source.name; }

    ParamFile read() {
        try {
            read_body();
        } catch (const Error& error) {
            throw error.at(file_.layers.empty() ? file_.name : file_.place(file_.layers.back()));
        }
        require(highest_blob_ < mentions_, file_.name, ": blob index ", highest_blob_,
                " is used, but layers mention only ", mentions_, " blobs");
        for (int blob = 0; blob <= highest_blob_; blob++) file_.blobs.push_back(text("#", blob));
        return std::move(file_);
    }

private:
    static constexpr int kEndOfParams = -233;
    static constexpr int kArrayKey = -23300;
    static constexpr int kStringKey = -23400;

    int32_t word() {
        int32_t value = 0;
        require(source_.read(&value, 4) == 4, "the file ends early");
        return value;
    }

    int count(std::string_view what, int64_t limit) {
        const int value = word();
        require(value >= 0 && value <= limit, "expected ", what, " from 0 to ", limit, ", found ", value);
        return value;
    }

    void read_blobs(int blobs, std::vector<int>& indices) {
        for (int i = 0; i < blobs; i++) {
            indices.push_back(count("a blob index", blob_count_ - 1));
            highest_blob_ = std::max(highest_blob_, indices.back());
            mentions_++;
        }
    }

    Params::Entry read_entry(int key) {
        using Form = Params::Entry::Form;
        if (key <= kStringKey) {
            const int length = count("a string length", kMaxNameBytes);
            std::string bytes;
            while (std::ssize(bytes) < length) bytes.append(std::bit_cast<std::array<char, 4>>(word()).data(), 4);
            bytes.resize(length);
            return {kStringKey - key, Form::String, {}, bytes};
        }
        const bool is_array = key <= kArrayKey;
        Params::Entry entry{is_array ? kArrayKey - key : key, is_array ? Form::Array : Form::Scalar};
        for (int left = is_array ? count("an array length", kMaxLineBytes / 4) : 1; left > 0; left--)
            entry.numbers.push_back({static_cast<uint32_t>(word())});
        return entry;
    }

    void read_body() {
        const std::string head = source_.peek(64);
        int32_t magic = 0;
        const std::string_view start(reinterpret_cast<char*>(&magic), source_.read(&magic, 4));
        if (magic != kMagic) refuse_file(head.empty() ? start : head, "a binary .param.bin file");
        const int layer_count = word();
        blob_count_ = word();
        check_counts(layer_count, blob_count_);
        for (int index = 0; index < layer_count; index++) {
            LayerRecord& layer = file_.layers.emplace_back(LayerRecord{.name = text("#", index)});
            layer.type_index = count("a type index", INT32_MAX);
            const int inputs = count("a number of inputs", kMaxBlobs);
            const int outputs = count("a number of outputs", kMaxBlobs);
            read_blobs(inputs, layer.inputs);
            read_blobs(outputs, layer.outputs);
            for (int key = word(); key != kEndOfParams; key = word()) layer.params.set(read_entry(key));
        }
        require(!source_.is_whole_file || source_.peek(1).empty(), "the header declares ", layer_count,
                " layers, but the file goes on");
    }

    ByteSource& source_;
    ParamFile file_;
    int blob_count_ = 0;
    int highest_blob_ = -1;
    int64_t mentions_ = 0;
};

}  // namespace

std::string ParamFile::place(const LayerRecord& layer) const {
    return text(name, layer.line > 0 ? text(":", layer.line) : "", name.empty() ? "" : ": ", "layer ",
                in_quotes(layer.name));
}

ParamFile read_param_text(ByteSource& source) {
    const std::string head = source.peek(4);
    if (!head.starts_with("\xFF\xFE") && !head.starts_with("\xFE\xFF")) return TextReader(source).read();
    const std::string utf8 = utf8_from_utf16(source);
    MemorySource decoded(utf8);
    decoded.name = source.name;
    return TextReader(decoded).read();
}

ParamFile read_param_binary(ByteSource& source) { return BinaryReader(source).read(); }

}  // namespace tessera
