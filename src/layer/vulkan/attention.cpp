#include "layer/vulkan/attention.h"

#include <numeric>

#include "layer/vulkan/kernels.h"
#include "layer/vulkan/matmul.h"
#include "layer/vulkan/row_attention.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

/// How attention.comp covers q [n, heads, S, D] and v [n, kv_heads, T, E].
struct Blocking {
    Tile tile;  ///< `m` rows by `n` keys
    int64_t problems = 0, rows = 0;
    int64_t key_width = 0, value_width = 0;  ///< padded to whole matrices

    int64_t workgroups() const { return problems * ceil_div(rows, tile.m); }
    int64_t shared_bytes() const {
        const int64_t per_row =
            2 * key_width + 4 * std::max<int64_t>(tile.n, value_width) + 2 * tile.n + 4 * tile.matrix_n + 64;
        return tile.m * per_row + tile.n * (2 * (key_width + value_width) + 32) + 16 * tile.threads;
    }
};

std::optional<Blocking> choose_blocking(const Dims& q, const Dims& v, const TileChooser& tiles) {
    const std::optional<Tile> matrices = tiles.subgroup_matrices();
    if (!matrices || matrices->matrix_n % 8 != 0) return std::nullopt;
    const Capabilities& device = tiles.device();
    Blocking blocking{*matrices, v[0] * v[1], q[1] / v[1] * q[2], round_up(q[3], matrices->matrix_k),
                      round_up(v[3], matrices->matrix_n)};
    Tile& tile = blocking.tile;
    for (const int keys : {device.software ? 16 : 64, 32}) {
        for (const int rows : {32, 16}) {
            tile.m = rows;
            tile.n = keys;
            tile.threads = device.software ? 32 : std::min(rows * keys / 4, 256);
            const bool whole_matrices = rows % tile.matrix_m == 0 && keys % std::lcm(tile.matrix_n, tile.matrix_k) == 0;
            const bool fills_device = rows == 16 || (blocking.workgroups() >= device.compute_units && !device.software);
            if (whole_matrices && fills_device && tile.threads % device.subgroup_size == 0 &&
                tile.threads <= device.max_workgroup_size && blocking.shared_bytes() <= device.shared_bytes) {
                return blocking;
            }
        }
    }
    return std::nullopt;
}

/// Empty if matrix units do not suit the node.
std::optional<Blocking> matrix_blocking(const Node& node, const Dims& q, const Dims& v, const PlanOptions& options) {
    const Capabilities& device = options.tiles->device();
    if (!node.origin.features.cooperative_matrix || !takes_half_operands(node.origin, device, options))
        return std::nullopt;
    const std::optional<Blocking> blocking = choose_blocking(q, v, *options.tiles);
    // A few queries against many keys would leave most of the device idle.
    constexpr int64_t kFewRounds = 4;
    return blocking && (v[2] <= kFewRounds * blocking->tile.n || 4 * blocking->workgroups() >= device.compute_units)
               ? blocking
               : std::nullopt;
}

}  // namespace

bool suits_flash_attention(const Graph& graph, const Node& node, const PlanOptions& options) {
    const Capabilities& device = options.tiles->device();
    const Dims &q = graph[node.inputs[0]].shape, &v = graph[node.inputs[2]].shape;
    if (max_reads(device) < 4) return false;
    if (matrix_blocking(node, q, v, options)) return true;
    // Products are faster for many queries, but store every score.
    const int64_t score_bytes = 4 * volume(q, 0, 3) * v[2];
    return std::max(q[3], v[3]) <= kWidestHead &&
           (q[2] <= kFewQueries || score_bytes > std::min(max_tensor_bytes(device) / 2, int64_t{1} << 28));
}

void lower(const op::Attention& operation, Lowering& lowering) {
    const std::optional<Blocking> chosen = matrix_blocking(lowering.node(), lowering.source(0).tensor.shape,
                                                           lowering.source(2).tensor.shape, lowering.options());
    if (!chosen) return add_row_attention(operation, lowering);
    const Dims order = axis_range(0, 4);
    const TensorRef q = lowering.read(0, order), k = lowering.read(1, order), v = lowering.read(2, order);
    const Blocking& blocking = *chosen;
    const Tile& tile = blocking.tile;

    DispatchBuilder kernel = lowering.begin("attention.comp", tile.threads);
    bind_matrices(kernel, tile);
    if (lowering.may_shuffle()) kernel.use_shuffles();
    const Dims rows{0, 1, 2};
    const auto bind = [&](std::string_view name, const TensorRef& tensor) {
        kernel.tensor(name, tensor, Access::Read, {{"row", rows}, {"col", {3}}});
    };
    bind("q", q);
    bind("k", k);
    bind("v", v);
    constexpr std::string_view kOptionalInputs[] = {"mask", "hidden_first", "hidden_last"};
    for (int i = 3; i < std::ssize(lowering.node().inputs); i++) {
        const TensorRef tensor = lowering.read(i, order);
        bind(kOptionalInputs[i - 3], tensor.broadcast({q.shape[0], q.shape[1], q.shape[2], tensor.shape[3]}));
    }
    const bool rounds = std::ranges::count(std::array{q.type, k.type, v.type}, NumberType::F16) < 3;
    lowering.bind_result(kernel, nullptr, rows, {3}, 8, rounds);
    kernel.constant("TILE_ROWS", tile.m);
    kernel.constant("TILE_KEYS", tile.n);
    kernel.constant("LANES", tile.threads / tile.m);
    kernel.constant("INNER", 1);
    kernel.constant("KEY_WIDTH", blocking.key_width);
    kernel.constant("VALUE_WIDTH", blocking.value_width);
    kernel.argument("KEY_SIZE", q.shape[3], true);
    kernel.argument("VALUE_SIZE", v.shape[3], true);
    kernel.argument("ROWS", blocking.rows);
    kernel.argument("KEYS", k.shape[2]);
    kernel.divisor("ROW_TILES", ceil_div(blocking.rows, tile.m));
    kernel.argument("SCALE", operation.scale);

    Step& step = lowering.add(kernel, blocking.workgroups(), nullptr);
    step.tile = tile;
    step.flops = 2.0 * static_cast<double>(blocking.problems * blocking.rows) *
                 static_cast<double>(k.shape[2] * (q.shape[3] + v.shape[3]));
}

}  // namespace tessera
