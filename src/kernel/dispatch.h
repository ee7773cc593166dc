#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/capabilities.h"
#include "kernel/layout.h"

namespace tessera {

inline constexpr float kLargestHalf = 65504;

constexpr int bytes_of(NumberType type) {
    return type == NumberType::I8 ? 1 : type == NumberType::F16 || type == NumberType::BF16 ? 2 : 4;
}

/// A tensor in device memory.
struct TensorRef {
    int storage = -1;  ///< in the plan's list
    NumberType type = NumberType::F32;
    Dims shape;
    Layout layout;
    int ready = 0;  ///< the first level at which all of it has been written

    TensorRef broadcast(const Dims& to) const { return {storage, type, to, layout.broadcast(shape, to), ready}; }
    /// The largest of 8, 4, 2 and 1 such that a run of that many elements along `axes` is contiguous and aligned
    /// whenever it starts at a multiple of itself; 0 if `axes` do not move through memory.
    int alignment(const Dims& axes) const;
};

/// One run of one shader, as plain data.
struct Dispatch {
    struct Operand {
        int storage = -1;
        int64_t byte_offset = 0;  ///< added to the storage's address; 0 for a descriptor
        bool written = false;
    };
    /// Workgroups are numbered along x and y, in rows of this many, since one axis may hold too few.
    static constexpr int64_t kWorkgroupsPerRow = 32768;

    std::string_view file;
    std::string preamble;
    bool full_subgroups = false;
    /// Whether the shader shuffles, and whether it has fp16 values.
    bool shuffles = false, halves = false;
    /// Operand i is binding i or, with `by_address`, has its address in words 2i and 2i + 1.
    SmallVector<Operand, 16> operands;
    bool by_address = false;
    SmallVector<uint32_t, 64> words;
    int64_t workgroups = 1;
    /// Dispatches of one level run with no barrier between them.
    int level = 0;
};

/// Whether shaders reach buffers by address, which frees them from the limits on bindings but takes push constants.
inline bool uses_addresses(const Capabilities& device) {
    return device.buffer_addresses && device.push_constant_bytes >= 256;
}

/// Puts a dispatch together. Every name becomes a macro in the shader, which so does not know whether it is a
/// literal or a push constant. Make what the model fixes a constant and what the input fixes an argument; arguments
/// for which the push constants have no room turn into literals.
class DispatchBuilder {
public:
    /// A flat index over some axes of a tensor. The shader gets TENSOR_NAME(i), its share of an element's position.
    struct Index {
        std::string_view name;
        Dims axes;
    };
    enum class Access : uint8_t {
        Read,
        ReadConstant,  ///< the model fixes the strides
        Write,
        Update,  ///< reads some elements of an input, and writes others
    };

    DispatchBuilder(const Capabilities& device, std::string_view file, int threads, int max_operands);

    template <class Value>
    void constant(std::string_view name, const Value& value) {
        write("#define ", name, " ", value, "\n");
    }
    void argument(std::string_view name, int64_t value, bool fixed = false);
    void argument(std::string_view name, float value);
    /// For the shader's TAKE_DIGIT(index, NAME), with an index below 2^31.
    void divisor(std::string_view name, int64_t value, bool fixed = false);

    /// For shader/lib/tensor.glsl. The last index, `col`, is the one along which vectors run; the shader only starts
    /// them at multiples of `col_granule` plus multiples of their length.
    void tensor(std::string_view name, const TensorRef& tensor, Access access, std::initializer_list<Index> indices,
                int64_t col_granule = 8);
    /// Defines NAME(i), the position that these factors give an index.
    void index(std::string_view name, const Layout::Factors& factors);
    /// Only NAME_ADDRESS or NAME_BINDING, for memory that the shader declares itself.
    void buffer(std::string_view name, int storage, bool written, int64_t byte_offset = 0);
    /// The same, for a constant that is read whole.
    void constant_buffer(std::string_view name, const TensorRef& constant) {
        buffer(name, constant.storage, false);
        bytes_touched_ += static_cast<double>(volume(constant.shape) * bytes_of(constant.type));
    }

    /// Names that no earlier call gave, for the side tensors and the numbers of element-wise steps.
    std::string new_side() { return text("side", sides_++); }
    std::string new_scalar() { return text("SCALAR_", scalars_++); }

    /// Lets the shader use fp16 types even if no tensor has them.
    void use_halves() { dispatch_.halves = true; }
    /// Gives the shader full subgroups of SUBGROUP_SIZE.
    void use_subgroups();
    /// Also lets it shuffle.
    void use_shuffles();

    Dispatch finish(int64_t workgroups);
    /// The size of the tensors bound so far, each element counted once.
    double bytes_touched() const { return bytes_touched_; }

private:
    template <class... Pieces>
    void write(const Pieces&... pieces) {
        (append(dispatch_.preamble, pieces), ...);
    }
    bool has_room(int words) const { return dispatch_.words.size() + words <= max_words_; }
    void write_number(uint32_t value, bool fixed);
    void write_quotient(int64_t divisor, bool fixed);
    void write_index(const Layout::Factors& factors, bool fixed);

    const Capabilities& device_;
    Dispatch dispatch_;
    int max_operands_;
    int max_words_;
    int sides_ = 0, scalars_ = 0;
    double bytes_touched_ = 0;
};

}  // namespace tessera
