#pragma once

#include <string_view>
#include <vector>

#include "format/source.h"
#include "format/weight_reader.h"

namespace tessera {

/// Reads a `.bin` file. Aligned fp32 arrays of a source that lends its memory are used in place.
class BinReader final : public WeightReader {
public:
    /// Throws if the source is plainly something else.
    explicit BinReader(ByteSource& source);

    Tensor tagged(const Dims& shape, Role role = Role::Matrix) override;
    Tensor raw(const Dims& shape, Role role = Role::Offset) override;
    bool last_was_int8() const override { return last_was_int8_; }
    void finish() override;

private:
    /// The next `size` bytes and their padding, valid until the next call.
    const unsigned char* next_bytes(uint64_t size);
    void require_bytes(uint64_t size, uint64_t available) const;
    Tensor untagged_bytes(const Dims& shape, uint32_t first_word);
    Tensor from_table(const Dims& shape, uint32_t tag);

    ByteSource& source_;
    std::vector<unsigned char> scratch_;
    uint64_t position_ = 0;
    bool last_was_int8_ = false;
};

bool starts_with_weight_tag(std::string_view head);

}  // namespace tessera
