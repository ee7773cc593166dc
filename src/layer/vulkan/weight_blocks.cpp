#include "layer/vulkan/weight_blocks.h"

#include <cstring>

#include "layer/vulkan/fragments.h"

namespace tessera {
namespace {

/// The integers come first, and then the steps.
struct Sizes {
    int64_t columns, integer_words, words;

    Sizes(const op::WeightBlocks& blocks, int64_t n, int64_t k)
        : columns(round_up(n, 32)),
          integer_words(columns * fragment_steps(k) * blocks.bits),
          words(integer_words + columns * ceil_div(k, blocks.block_size)) {}
};

/// Gives words, not numbers. Eight integers take as many bytes as one has bits, so they move as whole bytes.
Tensor pack_blocks(const Tensor& steps, const PackedConstant::Transform& transform) {
    const op::WeightBlocks& blocks = *transform.blocks;
    const int64_t n = steps.shape[0], k = transform.parameters[0], bits = blocks.bits;
    const Sizes sizes(blocks, n, k);
    const Tensor packed = Tensor::allocate({sizes.words});
    std::fill_n(packed.data.get(), sizes.words, 0.0F);

    auto* bytes = reinterpret_cast<uint8_t*>(packed.data.get());
    const int64_t row_bytes = ceil_div(k * bits, 8);
    for (int64_t column = 0; column < n; column++) {
        for (int64_t unit = 0; 8 * unit < k; unit++) {
            const int64_t matrix = (column / 32 * fragment_steps(k) + unit / 4) * 2 + column / 2 % 2;
            uint8_t* to = bytes + ((matrix * 32 + column % 32 / 4 * 4 + unit % 4) * 2 + column % 2) * bits;
            const int64_t used_bits = std::min<int64_t>(k - 8 * unit, 8) * bits;
            std::memcpy(to, &blocks.bytes[column * row_bytes + unit * bits], ceil_div(used_bits, 8));
            if (used_bits % 8 != 0) to[used_bits / 8] &= (1 << used_bits % 8) - 1;
        }
    }
    float* to_steps = packed.data.get() + sizes.integer_words;
    copy(steps, {{packed.data, to_steps}, steps.shape, {1, sizes.columns}});
    return packed;
}

}  // namespace

TensorRef upload_blocks(Lowering& lowering, const op::WeightBlocks& blocks, int64_t n, int64_t k) {
    return lowering.constant(blocks.steps, {Sizes(blocks, n, k).words}, {1}, NumberType::F32,
                             {pack_blocks, {k}, &blocks});
}

}  // namespace tessera
