#include "layer/vulkan/row_attention.h"

#include <bit>

#include "layer/vulkan/kernels.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;
using Cached = op::CachedAttention;

constexpr int kKeysPerLane = 4;

int inner_count(int64_t width) { return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(ceil_div(width, 4)))); }

int thread_count(const Capabilities& device, int64_t width) {
    const int wanted = device.software ? std::max<int>(64, kFewQueries * inner_count(width)) : 256;
    return std::min<int>(wanted, std::bit_floor<unsigned>(device.max_workgroup_size));
}

class RowAttention {
public:
    /// `keys` is the number of the input that holds them, and the values follow.
    RowAttention(Lowering& lowering, int keys, Access access)
        : lowering_(lowering),
          q_(read(0)),
          keys_(read(keys)),
          values_(read(keys + 1)),
          width_(std::max(keys_.shape[3], values_.shape[3])),
          threads_(thread_count(lowering.device(), width_)),
          kernel_(lowering.begin("row_attention.comp", threads_)) {
        if (lowering.may_shuffle()) kernel_.use_shuffles();
        bind_rows("q", q_);
        kernel_.tensor("keys", keys_, access, {{"head", {0, 1}}, {"token", {2}}, {"col", {3}}});
        kernel_.tensor("values", values_, access, {{"head", {0, 1}}, {"token", {2}}, {"col", {3}}});
    }

    DispatchBuilder& kernel() { return kernel_; }
    TensorRef read(int input) { return lowering_.read(input, axis_range(0, 4)); }
    void bind_rows(std::string_view name, const TensorRef& tensor) {
        kernel_.tensor(name, tensor, Access::Read, {{"row", {0, 1, 2}}, {"col", {3}}});
    }
    void bind_mask(int input) {
        bind_rows("mask", read(input).broadcast({q_.shape[0], q_.shape[1], q_.shape[2], keys_.shape[2]}));
    }
    void bind_table(std::string_view name, int input) {
        TensorRef table = read(input);
        table = table.broadcast({q_.shape[0], table.shape[1], table.shape[2], table.shape[3]});
        kernel_.tensor(name, table, Access::Read, {{"item", {0}}, {"token", {2}}, {"col", {3}}}, 4);
    }

    void add(float scale, bool stores_halves) {
        const int inner = inner_count(width_), lanes = threads_ / inner;
        const int64_t queries = volume(q_.shape, 0, 3), room = keys_.shape[2];
        const int64_t splits = split_count(queries, lanes);
        lowering_.bind_result(kernel_, nullptr, {0, 1, 2}, {3}, 8, stores_halves);
        if (splits > 1) lowering_.bind_partials(kernel_, queries * splits * (inner + 1) * 4, queries);
        kernel_.constant("IN_TEAMS", int{splits > 1});
        kernel_.constant("INNER", inner);
        kernel_.constant("LANES", lanes);
        kernel_.argument("KEY_SIZE", keys_.shape[3], true);
        kernel_.argument("VALUE_SIZE", values_.shape[3], true);
        kernel_.argument("ROOM", room);
        kernel_.divisor("SPLITS", splits, splits == 1);
        kernel_.divisor("QUERIES", q_.shape[1] / keys_.shape[1] * q_.shape[2]);
        kernel_.argument("SCALE", scale);
        lowering_.add(kernel_, queries * splits, nullptr).flops =
            2.0 * static_cast<double>(queries) * static_cast<double>(room * (keys_.shape[3] + values_.shape[3]));
    }

private:
    /// Enough for one round each, or to fill the device. Joining a team takes about as long as a round.
    int64_t split_count(int64_t queries, int lanes) const {
        const int64_t rounds = ceil_div(keys_.shape[2], int64_t{kKeysPerLane} * lanes);
        if (rounds <= 2 || lowering_.spare_buffers() < 2) return 1;
        const int64_t filling = int64_t{1024} * lowering_.device().compute_units / (queries * threads_);
        return std::clamp<int64_t>(std::min(filling, rounds), 1, lanes);
    }

    Lowering& lowering_;
    TensorRef q_, keys_, values_;
    int64_t width_;
    int threads_;
    DispatchBuilder kernel_;
};

}  // namespace

bool suits_cached_attention(const Capabilities& device, int64_t tokens, int64_t width) {
    constexpr int kMostInputs = Cached::kMask + 3;
    return max_reads(device) >= kMostInputs && tokens <= kFewQueries && width <= kWidestHead &&
           tokens * inner_count(width) <= thread_count(device, width);
}

void add_row_attention(const op::Attention& operation, Lowering& lowering) {
    RowAttention attention(lowering, 1, Access::Read);
    if (lowering.node().inputs.size() > 3) attention.bind_mask(3);
    attention.add(operation.scale, false);
}

void lower(const Cached& operation, Lowering& lowering) {
    RowAttention attention(lowering, Cached::kKeys, Access::Update);
    DispatchBuilder& kernel = attention.kernel();
    const TensorRef k = attention.read(Cached::kNewKeys);
    attention.bind_rows("k", k);
    attention.bind_rows("v", attention.read(Cached::kNewValues));
    kernel.tensor("length", lowering.read(Cached::kLength), Access::Read, {{"col", {1}}});
    kernel.argument("TOKENS", k.shape[2], true);
    int input = Cached::kMask;
    if (operation.has_mask) attention.bind_mask(input++);
    if (operation.rotation) {
        attention.bind_table("cosines", input);
        attention.bind_table("sines", input + 1);
        kernel.constant("INTERLEAVED", int{operation.rotation->interleaved});
        kernel.divisor("KEY_HEADS", k.shape[1], true);
    }
    const auto is_half = [&](int cache) { return lowering.source(cache).tensor.type == NumberType::F16; };
    attention.add(operation.scale, is_half(Cached::kKeys) || is_half(Cached::kValues));
}

}  // namespace tessera
