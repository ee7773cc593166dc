#include "harness/npy.h"

#include <algorithm>
#include <cstring>

#include "api/mat_operations.h"
#include "harness/workload.h"

namespace tessera::harness {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

template <class T>
T number_at(const char* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

/// What stands between `open` and `close` after `key`, in the Python dictionary that is the header.
std::string_view entry(std::string_view header, std::string_view key, char open, char close) {
    const size_t at = header.find(text("'", key, "'"));
    const size_t first = at == std::string_view::npos ? at : header.find(open, at + key.size() + 2);
    require(first != std::string_view::npos, "its header has no ", key);
    return header.substr(first + 1, header.find(close, first + 1) - first - 1);
}

Dims parse_shape(std::string extents) {
    std::ranges::replace(extents, ',', ' ');
    Dims shape;
    for (std::string_view rest = extents, word; !(word = take_token(rest)).empty();)
        shape.push_back(parse_whole<int64_t>(word).value_or(0));
    if (shape.empty()) shape.push_back(1);
    check_shape(shape);
    return shape;
}

Tensor parse_npy(std::string_view bytes) {
    require(bytes.starts_with(kMagic) && bytes.size() > 12, "this is not a .npy file; numpy.save writes one");
    const bool is_version_1 = bytes[6] == 1;
    const size_t start =
        is_version_1 ? 10 + size_t{number_at<uint16_t>(&bytes[8])} : 12 + size_t{number_at<uint32_t>(&bytes[8])};
    const std::string_view header = bytes.substr(0, start), data = bytes.substr(header.size());

    const std::string_view type = entry(header, "descr", '\'', '\'');
    require(type == "<f2" || type == "<f4" || type == "<f8", "expected little-endian floats, found ", in_quotes(type),
            "; save it after .astype('float32')");
    const size_t width = type[2] - '0';
    const Dims shape = parse_shape(std::string(entry(header, "shape", '(', ')')));
    require(data.size() == volume(shape) * width, "expected ", volume(shape) * width, " bytes of data, found ",
            data.size());

    Dims stored_order;
    const bool is_fortran = entry(header, "fortran_order", ':', ',').ends_with("True");
    for (int axis = 0; axis < shape.size(); axis++) stored_order.insert(is_fortran ? 0 : axis, axis);
    const Tensor tensor = Tensor::allocate(permuted(shape, stored_order));
    float* value = tensor.data.get();
    for (const char* at = data.data(); at != data.data() + data.size(); at += width)
        *value++ = width == 4   ? number_at<float>(at)
                   : width == 8 ? static_cast<float>(number_at<double>(at))
                                : ncnn::float16_to_float32(number_at<uint16_t>(at));
    return tensor.permuted(stored_order).dense();
}

}  // namespace

Tensor read_npy(const std::filesystem::path& path) {
    const std::string bytes = read_file(path);
    try {
        return parse_npy(bytes);
    } catch (const Error& error) {
        throw error.at(path.string());
    }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
    std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    for (const int64_t extent : tensor.empty() ? Dims{0} : tensor.shape) header += text(extent, ",");
    header += ")}";
    // The data start at a multiple of 64 bytes.
    header.resize(round_up(header.size() + 11, 64) - 11, ' ');
    header += '\n';
    std::string bytes = text(kMagic, std::string{1, 0, static_cast<char>(header.size()), 0}, header);
    if (!tensor.empty())
        bytes.append(reinterpret_cast<const char*>(tensor.dense().data.get()), tensor.size() * sizeof(float));
    write_file(path, bytes);
}

}  // namespace tessera::harness
