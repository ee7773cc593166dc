#include <algorithm>
#include <cstring>

#include "layer/cpu/operations.h"
#include "layer/cpu/vector_kernels.h"

namespace tessera::cpu {
namespace {

/// Each step runs over this many elements at a time, which stay in the first-level cache.
constexpr int64_t kBlock = 1024;

/// The result's axes in memory order, merged wherever every side allows it. There are at least two.
struct LoopNest {
    Dims shape{1, 1};
    std::vector<Dims> side_strides;

    LoopNest(const Tensor& result, std::span<const Tensor> sides) : side_strides(sides.size(), Dims{0, 0}) {
        for (const int64_t index : memory_order(result)) {
            const auto axis = static_cast<int>(index);
            const int64_t extent = result.shape[axis];
            if (extent == 1) continue;
            const auto stride = [&](size_t side) {
                return sides[side].shape[axis] == 1 ? 0 : sides[side].strides[axis];
            };
            bool merges = true;
            for (size_t i = 0; i < sides.size(); i++) merges &= side_strides[i].back() == stride(i) * extent;
            if (!merges && shape.back() > 1) add_axis();
            shape.back() *= extent;
            for (size_t i = 0; i < sides.size(); i++) side_strides[i].back() = stride(i);
        }
    }

private:
    void add_axis() {
        const bool has_spare = shape[0] == 1;
        if (has_spare) shape.erase(0);
        shape.push_back(1);
        for (Dims& strides : side_strides) {
            if (has_spare) strides.erase(0);
            strides.push_back(0);
        }
    }
};

/// Presents blocks of one side as contiguous runs. A block that repeats, as a bias does, is gathered once.
struct SideReader {
    float* buffer = nullptr;
    const float* gathered_from = nullptr;
    int64_t gathered_count = 0;

    const float* read(const float* from, int64_t rows, int64_t columns, int64_t row_stride, int64_t stride) {
        if (stride == 1 && (rows == 1 || row_stride == columns)) return from;
        if (from == gathered_from && rows * columns <= gathered_count) return buffer;
        for (int64_t row = 0; row < rows; row++) {
            const float* source = from + row * row_stride;
            float* target = buffer + row * columns;
            if (stride == 1) {
                std::memcpy(target, source, columns * sizeof(float));
            } else if (stride == 0) {
                std::fill_n(target, columns, *source);
            } else {
                for (int64_t i = 0; i < columns; i++) target[i] = source[i * stride];
            }
        }
        gathered_from = from;
        gathered_count = rows * columns;
        return buffer;
    }
};

/// One thread's buffers, and the steps that run on them.
class StepRunner {
public:
    StepRunner(const Epilogue& epilogue, int64_t block)
        : steps_(epilogue.steps),
          block_(block),
          memory_(
              Tensor::allocate({static_cast<int64_t>(steps_.size() * kSlotsPerStep + epilogue.sides.size()), block})),
          readers(epilogue.sides.size()),
          sides(epilogue.sides.size()) {
        for (size_t i = 0; i < readers.size(); i++) readers[i].buffer = slot(steps_.size(), i);
        for (size_t i = 0; i < steps_.size(); i++) {
            for (int k = 0; k < info(steps_[i].op).arity; k++) {
                const Epilogue::Operand& operand = steps_[i].operands[k];
                if (operand.kind == Kind::Scalar) std::fill_n(slot(i, k), block, operand.scalar);
            }
        }
    }

    void run(float* result, int64_t count) const {
        for (size_t i = 0; i < steps_.size(); i++) {
            std::array<const float*, 3> operands{};
            for (int k = 0; k < info(steps_[i].op).arity; k++) {
                switch (const Epilogue::Operand& operand = steps_[i].operands[k]; operand.kind) {
                    case Kind::Result: operands[k] = result; break;
                    case Kind::Side: operands[k] = sides[operand.index]; break;
                    case Kind::Step: operands[k] = slot(operand.index, kValueSlot); break;
                    case Kind::Scalar: operands[k] = slot(i, k); break;
                }
            }
            float* out = i + 1 == steps_.size() ? result : slot(i, kValueSlot);
            vector_kernels().map(steps_[i].op, operands.data(), out, count);
        }
    }

private:
    using Kind = Epilogue::Operand::Kind;
    /// A step has a slot for each of three scalar operands, and then one for its value.
    static constexpr size_t kValueSlot = 3;
    static constexpr size_t kSlotsPerStep = 4;

    float* slot(size_t step, size_t index) const {
        return memory_.data.get() + (step * kSlotsPerStep + index) * block_;
    }

    std::span<const Epilogue::Step> steps_;
    int64_t block_;
    Tensor memory_;

public:
    std::vector<SideReader> readers;
    std::vector<const float*> sides;  ///< the current block of each
};

}  // namespace

void run_epilogue(const Epilogue& epilogue, std::span<const Tensor> sides, const Tensor& result,
                  const Context& context) {
    const LoopNest nest(result, sides);
    const int outer_axes = nest.shape.size() - 2;
    const int64_t rows = nest.shape[outer_axes];
    const int64_t columns = nest.shape[outer_axes + 1];
    // A block is several whole rows, or a part of one.
    const int64_t block_columns = std::min(columns, kBlock);
    const int64_t block_rows = std::min(rows, kBlock / block_columns);
    const int64_t across = ceil_div(columns, block_columns);
    const int64_t down = ceil_div(rows, block_rows);
    const int64_t block = block_rows * block_columns;

    context.parallel_for(volume(nest.shape, 0, outer_axes) * down * across, block, [&](int64_t begin, int64_t end) {
        StepRunner runner(epilogue, round_up(block, 16));
        for (int64_t index = begin; index < end; index++) {
            const int64_t plane = index / across / down;
            const int64_t row = index / across % down * block_rows;
            const int64_t column = index % across * block_columns;
            const int64_t height = std::min(block_rows, rows - row);
            const int64_t width = std::min(block_columns, columns - column);
            for (size_t i = 0; i < sides.size(); i++) {
                const Dims& strides = nest.side_strides[i];
                const float* from = sides[i].data.get() + offset_of(nest.shape, strides, outer_axes, plane) +
                                    row * strides[outer_axes] + column * strides.back();
                runner.sides[i] = runner.readers[i].read(from, height, width, strides[outer_axes], strides.back());
            }
            runner.run(result.data.get() + (plane * rows + row) * columns + column, height * width);
        }
    });
}

}  // namespace tessera::cpu
