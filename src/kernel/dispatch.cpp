#include "kernel/dispatch.h"

#include <bit>
#include <numeric>

namespace tessera {

int TensorRef::alignment(const Dims& axes) const {
    const Layout::Factors run = layout.factors_of(axes);
    if (std::all_of(run.begin(), run.end(), [](const Layout::Factor& factor) { return factor.stride == 0; })) return 0;
    if (run.back().stride != 1) return 1;

    int64_t bits = 8 | layout.offset() | (run.size() > 1 ? run.back().extent : 0);
    for (int i = 0; i + 1 < run.size(); i++) bits |= run[i].stride;
    for (const Layout::Factor& factor : layout.factors()) {
        if (std::find(axes.begin(), axes.end(), factor.axis) == axes.end()) bits |= factor.stride;
    }
    return static_cast<int>(bits & -bits);
}

DispatchBuilder::DispatchBuilder(const Capabilities& device, std::string_view file, int threads, int max_operands)
    : device_(device), max_operands_(max_operands), max_words_(std::min(device.push_constant_bytes / 4, 64)) {
    dispatch_.file = file;
    dispatch_.preamble.reserve(2048);
    dispatch_.by_address = uses_addresses(device);
    if (dispatch_.by_address) {
        for (int i = 0; i < 2 * max_operands; i++) dispatch_.words.push_back(0);
        constant("USE_ADDRESSES", 1);
    }
    constant("THREADS", threads);
    // `finish` fills this word in.
    write("#define WORKGROUPS WORD(", dispatch_.words.size(), ")\n");
    dispatch_.words.push_back(0);
}

void DispatchBuilder::write_number(uint32_t value, bool fixed) {
    if (fixed || !has_room(1)) {
        write(value, "u");
    } else {
        write("WORD(", dispatch_.words.size(), ")");
        dispatch_.words.push_back(value);
    }
}

void DispatchBuilder::write_quotient(int64_t divisor, bool fixed) {
    if (fixed || !has_room(2)) {
        write("((i) / ", divisor, "u)");
        return;
    }
    const auto d = static_cast<uint64_t>(divisor);
    const auto shift = static_cast<uint32_t>(std::bit_width(d - 1));
    write("quotient(i, ");
    write_number(static_cast<uint32_t>((((uint64_t{1} << shift) - d) << 32) / d + 1), false);
    write(", ");
    write_number(shift, false);
    write(")");
}

// The sum over factors of (i / inner) % extent * stride, rearranged so that it needs no remainders: each quotient
// corrects, modulo 2^32, for what the factor inside it ran past its extent.
void DispatchBuilder::write_index(const Layout::Factors& factors, bool fixed) {
    write("(0u");
    int64_t inner = 1;
    int64_t overrun = 0;
    for (int i = factors.size() - 1; i >= 0; i--) {
        const int64_t step = factors[i].stride - overrun;
        if (step != 0) {
            write(" + ");
            if (inner == 1) {
                write("(i)");
            } else {
                write_quotient(inner, fixed);
            }
            write(" * ");
            write_number(static_cast<uint32_t>(step), fixed || step == 1);
        }
        inner *= factors[i].extent;
        overrun = int64_t{factors[i].extent} * factors[i].stride;
    }
    write(")\n");
}

void DispatchBuilder::argument(std::string_view name, int64_t value, bool fixed) {
    write("#define ", name, " ");
    write_number(static_cast<uint32_t>(value), fixed);
    write("\n");
}

void DispatchBuilder::argument(std::string_view name, float value) {
    write("#define ", name, " uintBitsToFloat(");
    write_number(std::bit_cast<uint32_t>(value), false);
    write(")\n");
}

void DispatchBuilder::divisor(std::string_view name, int64_t value, bool fixed) {
    write("#define ", name, "_VALUE ");
    write_number(static_cast<uint32_t>(value), fixed);
    write("\n#define ", name, "_DIVIDE(i) ");
    write_quotient(value, fixed);
    write("\n");
}

void DispatchBuilder::index(std::string_view name, const Layout::Factors& factors) {
    write("#define ", name, "(i) ");
    write_index(factors, false);
}

void DispatchBuilder::buffer(std::string_view name, int storage, bool written, int64_t byte_offset) {
    const int slot = dispatch_.operands.size();
    const int limit = dispatch_.by_address ? max_operands_ : device_.max_bindings;
    require(slot < limit, dispatch_.file, " needs more than the ", limit, " storage buffers that it can have");
    dispatch_.operands.push_back({storage, byte_offset, written});
    if (dispatch_.by_address) {
        write("#define ", name, "_ADDRESS ADDRESS(", slot, ")\n");
    } else {
        write("#define ", name, "_BINDING ", slot, "\n");
    }
}

void DispatchBuilder::tensor(std::string_view name, const TensorRef& tensor, Access access,
                             std::initializer_list<Index> indices, int64_t col_granule) {
    const bool written = access == Access::Write || access == Access::Update;
    const int64_t base = dispatch_.by_address ? tensor.layout.begin() / 8 * 8 : 0;
    buffer(name, tensor.storage, written, base * bytes_of(tensor.type));
    if (!written) dispatch_.level = std::max(dispatch_.level, tensor.ready);

    double bytes = bytes_of(tensor.type);
    for (const Layout::Factor& factor : tensor.layout.factors()) bytes *= factor.stride == 0 ? 1 : factor.extent;
    bytes_touched_ += bytes;

    const int alignment = tensor.alignment(std::prev(indices.end())->axes);
    const bool half = tensor.type == NumberType::F16;
    dispatch_.halves |= bytes_of(tensor.type) == 2;
    write("#define ", name, "_TRAITS(pick) pick(", name, ", ",
          alignment == 0 ? 0 : std::gcd<int64_t>(alignment, col_granule), ", ",
          half                              ? "FP16"
          : tensor.type == NumberType::BF16 ? "BF16"
                                            : "FP32",
          ", ",
          access == Access::Update ? "READ_AND_WRITTEN"
          : written                ? "WRITTEN"
                                   : "READ",
          ")\n");
    write("#define ", name, "_START ");
    write_number(static_cast<uint32_t>(tensor.layout.offset() - base), tensor.layout.offset() == base);
    write("\n");
    for (const Index& index : indices) {
        write("#define ", name, "_", index.name, "(i) ");
        write_index(tensor.layout.factors_of(index.axes), access == Access::ReadConstant);
    }
}

void DispatchBuilder::use_subgroups() {
    dispatch_.full_subgroups = true;
    constant("SUBGROUP_SIZE", device_.subgroup_size);
}

void DispatchBuilder::use_shuffles() {
    use_subgroups();
    dispatch_.shuffles = true;
    constant("USE_SHUFFLES", 1);
    if (device_.shuffle_needs_barriers) constant("SHUFFLE_NEEDS_BARRIERS", 1);
}

Dispatch DispatchBuilder::finish(int64_t workgroups) {
    require(workgroups <= Dispatch::kWorkgroupsPerRow * device_.max_workgroup_count && workgroups <= kMaxElements,
            "the work is too large for one dispatch");
    dispatch_.workgroups = workgroups;
    dispatch_.words[dispatch_.by_address ? 2 * max_operands_ : 0] = static_cast<uint32_t>(workgroups);
    if (dispatch_.halves) constant("USE_FP16_STORAGE", 1);
    constant("WORD_COUNT", dispatch_.words.size());
    return std::move(dispatch_);
}

}  // namespace tessera
