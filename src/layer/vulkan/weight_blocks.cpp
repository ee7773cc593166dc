#include "layer/vulkan/weight_blocks.h"

#include <Eigen/Core>
#include <cmath>
#include <cstring>

#include "layer/vulkan/fragments.h"
#include "layer/vulkan/stack.h"

namespace tessera {
namespace {

/// The order of shader/matmul/weight_blocks.glsl.
class Packing {
public:
    Packing(const op::Stack& stack, bool half_steps)
        : stack_(stack),
          bits_(packed_bits(stack)),
          depth_(stack.parts[0].values.shape[1]),
          blocks_(ceil_div(depth_, stack.parts[0].packed.blocks->block_size)),
          columns_(round_up(stacked_shape(stack.parts[0].values, stack)[0], 32)),
          runs_(columns_ * fragment_steps(depth_) * 2),
          half_steps_(half_steps) {}

    int64_t words() const { return first_step_word() + columns_ * blocks_ / (half_steps_ ? 2 : 1); }

    /// The power of two that the steps are divided by. It takes the largest weight to near the top of fp16's range.
    float sum_scale() const {
        float bound = 0;
        for (const op::Stack::Part& part : stack_.parts) bound = std::max(bound, part.packed.blocks->bound);
        constexpr int kLargestExponent = 14;
        return half_steps_ && std::isnormal(bound) ? std::ldexp(1.F, std::ilogb(bound) - kLargestExponent) : 1;
    }

    /// Gives words, not numbers.
    Tensor pack() const {
        std::vector<uint32_t> packed(words());
        const float scale = sum_scale();
        for (size_t part = 0; part < stack_.parts.size(); part++) {
            const auto& [blocks, first] = stack_.parts[part].packed;
            const StackedRows columns = stacked_rows(stack_, part);
            for (int64_t row = 0; row < stack_.parts[part].values.shape[0]; row++) {
                pack_integers(&blocks->bytes[(first + row) * ceil_div(depth_ * bits_, 8)], columns(row), packed.data());
                pack_steps(blocks->steps.data.get() + (first + row) * blocks_, scale, columns(row), packed.data());
            }
        }
        const Tensor result = Tensor::allocate({words()});
        std::memcpy(result.data.get(), packed.data(), packed.size() * sizeof(uint32_t));
        return result;
    }

private:
    int64_t first_step_word() const { return runs_ * bits_ / 2; }

    /// Eight integers take as many bytes as one has bits.
    void pack_integers(const uint8_t* bytes, int64_t column, uint32_t* to) const {
        const int high_bits = bits_ - 4;
        for (int64_t unit = 0; unit < 4 * fragment_steps(depth_); unit++) {
            const int64_t used_bits = std::clamp<int64_t>(depth_ - 8 * unit, 0, 8) * bits_;
            uint64_t fields = 0;
            if (used_bits > 0) std::memcpy(&fields, bytes + unit * bits_, ceil_div(used_bits, 8));
            if (used_bits < 64) fields &= (uint64_t{1} << used_bits) - 1;
            uint32_t low = 0, high = 0;
            for (int k = 0; k < 8; k++) {
                const uint32_t value = (fields >> k * bits_ & ((1U << bits_) - 1)) ^ 1U << (bits_ - 1);
                low |= (value & 15) << (k % 2 * 16 + k / 2 * 4);
                high |= value >> 4 << (k % 2 * 16 + k / 2 * high_bits);
            }
            const int64_t matrix = (column / 32 * fragment_steps(depth_) + unit / 4) * 2 + column / 2 % 2;
            const int64_t run = matrix * 32 + column % 32 / 4 * 4 + unit % 4;
            to[2 * run + column % 2] = low;
            if (high_bits == 4) to[2 * (runs_ + run) + column % 2] = high;
            if (high_bits == 2) to[2 * runs_ + run] |= high << column % 2 * 8;
        }
    }

    void pack_steps(const float* steps, float scale, int64_t column, uint32_t* to) const {
        for (int64_t block = 0; block < blocks_; block++) {
            const int64_t number = (column / 32 * blocks_ + block) * 32 + column % 32;
            if (half_steps_) {
                const uint32_t half = Eigen::numext::bit_cast<uint16_t>(Eigen::half(steps[block] / scale));
                to[first_step_word() + number / 2] |= half << number % 2 * 16;
            } else {
                to[first_step_word() + number] = std::bit_cast<uint32_t>(steps[block]);
            }
        }
    }

    const op::Stack& stack_;
    int bits_;
    int64_t depth_, blocks_, columns_, runs_;
    bool half_steps_;
};

Tensor pack_blocks(const Tensor& /*first*/, const PackedConstant::Transform& transform) {
    return Packing(transform.stack, transform.parameters[0] != 0).pack();
}

}  // namespace

void bind_blocks(DispatchBuilder& kernel, Lowering& lowering, const op::Stack& stack, TensorRef& uploaded) {
    const bool half_steps = lowering.operand_type() == NumberType::F16;
    const Packing packing(stack, half_steps);
    if (uploaded.storage < 0) {
        uploaded = lowering.constant(stack.parts[0].values, {packing.words()}, {1}, NumberType::F32,
                                     {pack_blocks, {int64_t{half_steps}}, stack});
    }
    kernel.constant_buffer("w", uploaded);
    kernel.constant("WEIGHT_BITS", packed_bits(stack));
    kernel.constant("BLOCK_SIZE", stack.parts[0].packed.blocks->block_size);
    kernel.constant("HALF_STEPS", int{half_steps});
    kernel.argument("WEIGHT_STEPS", fragment_steps(stack.parts[0].values.shape[1]), true);
    kernel.argument("SUM_SCALE", packing.sum_scale());
}

}  // namespace tessera
