#include "format/bin_reader.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace tessera {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are read without swapping bytes");

enum Tag : uint32_t { kFloat32 = 0, kFloat32Too = 0x0002C056, kFloat16 = 0x01306B47, kInt8 = kInt8Tag };

/// The most that is set aside for a source of unknown size before it has delivered anything.
constexpr uint64_t kFirstPiece = 32 << 20;

template <class T>
T load(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <class Stored, class Convert>
Tensor widened(const unsigned char* bytes, const Dims& shape, const Convert& convert) {
    Tensor tensor = Tensor::allocate(shape);
    float* values = tensor.data.get();
    for (int64_t i = 0, count = tensor.size(); i < count; i++)
        values[i] = convert(load<Stored>(bytes + i * sizeof(Stored)));
    return tensor;
}

/// A version field, then a producer's name.
bool starts_like_onnx(std::string_view head) {
    return head.size() > 4 && head[0] == '\x08' && (head[1] & 0xF0) == 0 && head[2] == '\x12' &&
           (head[3] & 0xE0) == 0 && head[4] >= 'A';
}

}  // namespace

bool starts_with_weight_tag(std::string_view head) {
    if (head.size() < 4) return false;
    const auto tag = load<uint32_t>(head.data());
    return tag == kFloat32 || tag == kFloat32Too || tag == kFloat16 || tag == kInt8;
}

BinReader::BinReader(ByteSource& source) : source_(source) {
    const std::string head = source.peek(64);
    const std::string_view found =
        starts_like_onnx(head) ? "an ONNX model (convert it with pnnx)" : identify_file(head);
    require(found.empty(), source.name, ": expected a .bin file of weights, found ", found);
}

void BinReader::require_bytes(uint64_t size, uint64_t available) const {
    require(size <= available, source_.name, " is cut short or belongs to another model: expected ", size,
            " bytes at offset ", position_, ", found ", available);
}

const unsigned char* BinReader::next_bytes(uint64_t size) {
    size = round_up(size, 4);
    require_bytes(size, source_.remaining().value_or(SIZE_MAX));
    const void* bytes = source_.borrow(size);
    for (uint64_t done = 0; !bytes;) {
        const uint64_t piece = source_.remaining() ? size : std::min(size - done, std::max(done, kFirstPiece));
        if (scratch_.size() < done + piece) scratch_.resize(done + piece);
        const size_t count = source_.read(scratch_.data() + done, piece);
        if (count != piece) require_bytes(size, done + std::min<uint64_t>(count, piece - 1));
        done += piece;
        if (done == size) bytes = scratch_.data();
    }
    position_ += size;
    return static_cast<const unsigned char*>(bytes);
}

Tensor BinReader::raw(const Dims& shape, Role /*role*/) {
    check_shape(shape);
    const uint64_t size = volume(shape) * sizeof(float);
    const bool lends_memory = source_.borrow(0) != nullptr;
    if (const auto remaining = source_.remaining(); remaining && !lends_memory) {
        require_bytes(size, *remaining);
        Tensor tensor = Tensor::allocate(shape);
        require_bytes(size, source_.read(tensor.data.get(), size));
        position_ += size;
        return tensor;
    }
    const unsigned char* bytes = next_bytes(size);
    if (bytes == scratch_.data() || reinterpret_cast<uintptr_t>(bytes) % alignof(float) != 0)
        return widened<float>(bytes, shape, [](float value) { return value; });
    // Nothing writes to weights.
    return {{reinterpret_cast<float*>(const_cast<unsigned char*>(bytes)), [](float*) {}}, shape, dense_strides(shape)};
}

Tensor BinReader::from_table(const Dims& shape, uint32_t tag) {
    const uint64_t start = position_ - sizeof tag;
    using Table = std::array<float, 256>;
    const auto table = load<Table>(next_bytes(sizeof(Table)));
    return widened<uint8_t>(next_bytes(volume(shape)), shape, [&](uint8_t index) {
        require(std::isfinite(table[index]), source_.name,
                " is damaged or belongs to another model: expected a number ", "type at offset ", start, ", found ",
                tag);
        return table[index];
    });
}

Tensor BinReader::untagged_bytes(const Dims& shape, uint32_t first_word) {
    const int64_t count = volume(shape);
    const auto head = std::bit_cast<std::array<int8_t, 4>>(first_word);
    const auto* rest = count > 4 ? reinterpret_cast<const int8_t*>(next_bytes(count - 4)) : nullptr;
    Tensor tensor = Tensor::allocate(shape);
    float* const next = std::copy_n(head.begin(), std::min<int64_t>(count, 4), tensor.data.get());
    std::copy_n(rest, std::max<int64_t>(count - 4, 0), next);
    return tensor;
}

Tensor BinReader::tagged(const Dims& shape, Role role) {
    check_shape(shape);
    const auto tag = load<uint32_t>(next_bytes(4));
    last_was_int8_ = tag == kInt8 || role == Role::Packed;
    if (role == Role::Packed && tag != kInt8) return untagged_bytes(shape, tag);
    switch (tag) {
        case kFloat32:
        case kFloat32Too: return raw(shape, role);
        case kFloat16:
            return widened<uint16_t>(next_bytes(volume(shape) * 2), shape, [](uint16_t bits) {
                return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
            });
        case kInt8:
            return widened<int8_t>(next_bytes(volume(shape)), shape,
                                   [](int8_t value) { return static_cast<float>(value); });
        default: return from_table(shape, tag);
    }
}

void BinReader::finish() {
    const uint64_t left = source_.is_whole_file ? source_.remaining().value_or(0) : 0;
    require(left == 0, source_.name, " belongs to another model: expected ", position_, " bytes of weights, found ",
            position_ + left, " (if layers were cut from the graph on purpose, load it from a FILE)");
}

}  // namespace tessera
