#include "layer/vulkan/matmul.h"

#include <numeric>
#include <utility>

#include "layer/vulkan/fragments.h"
#include "layer/vulkan/stack.h"
#include "layer/vulkan/weight_blocks.h"
#include "layer/vulkan/window.h"
#include "layer/vulkan/window_stage.h"

namespace tessera {
namespace {

using Access = DispatchBuilder::Access;

constexpr std::string_view kLoopMacros[] = {"LOOP_FRAGMENTS", "LOOP_COOPMAT2", "LOOP_KHR",   "LOOP_NV",
                                            "LOOP_SUBGROUP",  "LOOP_SHARED",   "LOOP_VECTOR"};

/// [out, in, window...] as rows of [tap][channel], which is how K runs.
Dims weight_strides(const Dims& shape, NumberType type) {
    Dims extents = permuted(shape, channels_last(shape.size()));
    extents.back() = channel_pitch(shape[1]);
    Dims strides = dense_strides(extents);
    strides[0] = round_up(strides[0], type == NumberType::I8 ? 16 : 8);
    return permuted(strides, inverse_permutation(channels_last(shape.size())));
}

/// The stride between rows if a matrix of aligned fp16 rows starts at every multiple of `rows`, else 0.
int64_t dense_half_pitch(const TensorRef& tensor, const Dims& row_axes, const Dims& col_axes, int64_t rows,
                         int64_t cols) {
    if (tensor.type != NumberType::F16 || tensor.alignment(col_axes) != 8 ||
        tensor.layout.factors_of(col_axes).size() != 1)
        return 0;
    const Layout::Factors factors = tensor.layout.factors_of(row_axes);
    if (rows == 1) return round_up(cols, 8);
    return factors.back().extent % rows == 0 && factors.back().stride >= cols ? factors.back().stride : 0;
}

class ProductLowering {
public:
    ProductLowering(Lowering& lowering, const Product& product)
        : lowering_(lowering), product_(product), w_(product.w) {
        int64_t taps = 1;
        if (product.convolution) {
            for (const op::Window& window : product.convolution->windows) {
                taps *= product.convolution->transposed ? ceil_div(window.size, tap_step(window)) : window.size;
            }
        } else if (!product.grouped || product.channels % 8 == 0) {
            x_pitch_ = dense_half_pitch(product.x, product.x_rows, product.x_cols, product.m, product.channels);
            w_pitch_ = product.weights.empty()
                           ? dense_half_pitch(product.w, product.w_rows, product.w_cols, product.n, product.channels)
                           : round_up(product.channels, 8);
        }
        flops_per_row_ = 2.0 * static_cast<double>(taps * product.channels * product.n * product.batch);
        const int64_t k = product.convolution ? taps * channel_pitch(product.channels) : product.channels;
        problem_ = matmul_problem(lowering, product.m, product.n, k, product.batch);
        problem_.weight_bits = packed_bits(product.stack);
        problem_.normalized = product.epsilon.has_value();
        problem_.dense_halves = x_pitch_ > 0 && w_pitch_ > 0 && problem_.weight_bits == 0;
        problem_.packable = !product.weights.empty();
        // Up to here, sums cannot overflow.
        constexpr int64_t kLongestIntegerSum = 1 << 16;
        problem_.integers = lowering.node().origin.has_int8_operands && problem_.packable && k <= kLongestIntegerSum;
        problem_.windowed = product.convolution != nullptr;
        if (problem_.packable && problem_.windowed && is_plain_3x3(*product.convolution) &&
            channel_pitch(product.channels) % 32 == 0) {
            const Dims& shape = lowering.node().shape;
            problem_.image = {{shape[2], shape[2]}, {shape[3], shape[3]}};
        }
        problem_.scalar_loads = std::gcd<int64_t>(product.x.alignment(problem_.windowed ? Dims{1} : product.x_cols),
                                                  granule(product.channels)) < 4;
    }

    void run() {
        const Tiling tiling = choose(problem_);
        if (try_with_window(tiling.cycles)) return;
        const int64_t whole_rows = tiling.remainder ? problem_.m / tiling.tile.m * tiling.tile.m : problem_.m;
        add_rows(tiling.tile, 0, whole_rows);
        if (tiling.remainder) add_rows(*tiling.remainder, whole_rows, problem_.m - whole_rows);
    }

private:
    Tiling choose(const MatmulProblem& problem) const {
        const PlanOptions& options = lowering_.options();
        return options.tile_override ? options.tile_override(problem) : options.tiles->choose(problem);
    }

    /// Also does the work of the window that reads the result, if that is estimated to be faster than a step of its
    /// own.
    bool try_with_window(double cycles_alone) {
        const Node& node = lowering_.node();
        const auto* convolution = node.as<op::Convolution>();
        if (!convolution || convolution->transposed || product_.scratch || (product_.grouped && product_.n % 4 != 0))
            return false;
        Lowering* reader = lowering_.reader();
        if (!reader || reader->source(reader->link()).tensor.shape != node.shape) return false;
        MatmulProblem joined = problem_;
        joined.then = window_stage_of(*reader);
        if (!joined.then) return false;

        const Tiling tiling = choose(joined);
        const double apart = cycles_alone + estimate_window_cycles(joined, lowering_.device());
        const bool forced = lowering_.options().forced_joins;
        if (tiling.tile.threads == 0 || (tiling.cycles >= apart && !forced)) return false;
        add_dispatch(*reader, tiling.tile, joined, 0);
        return true;
    }

    /// What a problem's first column in x or y is a multiple of.
    int64_t granule(int64_t columns) const { return product_.grouped ? columns : 8; }

    /// A remainder's tile is of the same loop as the first, so one upload serves both.
    void bind_weights(DispatchBuilder& kernel, const Tile& tile) {
        const Tensor& weights = product_.weights;
        if (problem_.weight_bits > 0) return bind_blocks(kernel, lowering_, product_.stack, w_);
        if (tile.loop == Loop::Fragments) {
            if (w_.storage < 0) w_ = upload_fragments(lowering_, product_, problem_.k, tile.integers);
            kernel.constant_buffer("w", w_);
            kernel.argument("WEIGHT_STEPS", fragment_steps(problem_.k), true);
            return;
        }
        if (w_.storage < 0) {
            const Dims shape = stacked_shape(weights, product_.stack);
            const NumberType type = tile.integers ? NumberType::I8 : lowering_.operand_type();
            w_ = lowering_.constant(weights, shape, weight_strides(shape, type), type,
                                    {stacked_values, {}, product_.stack});
        }
        if (tile.integers) {
            kernel.constant_buffer("w", w_);
            kernel.argument("WEIGHT_UNITS", ceil_div(problem_.k, 16), true);
            return;
        }
        kernel.tensor("w", w_, product_.weights_fixed ? Access::ReadConstant : Access::Read,
                      {{"row", product_.w_rows},
                       {"tap", product_.convolution ? axis_range(2, w_.shape.size()) : Dims{}},
                       {"col", product_.w_cols}});
    }

    void bind_operands(DispatchBuilder& kernel) const {
        const bool fixed = product_.weights_fixed;
        const op::Convolution* convolution = product_.convolution;
        kernel.argument("M", product_.m);
        kernel.argument("N", product_.n, fixed);
        kernel.argument("CHANNELS", product_.channels, fixed || convolution);
        kernel.constant("GROUPED", int{product_.grouped});
        kernel.constant("BATCHED", int{product_.batch > 1});
        kernel.constant("TRANSPOSED", int{convolution && convolution->transposed});
        if (!convolution) {
            kernel.tensor(product_.epsilon ? "raw" : "x", product_.x, Access::Read,
                          {{"row", product_.x_rows}, {"col", product_.x_cols}}, granule(product_.channels));
            if (product_.epsilon) {
                kernel.tensor("scale", product_.row_scale, Access::ReadConstant, {{"col", product_.x_cols}});
                kernel.argument("EPSILON", *product_.epsilon);
            }
            kernel.constant("CHANNEL_PITCH", "CHANNELS");
            return;
        }

        bind_image(kernel, product_.x, granule(product_.channels));
        kernel.constant("WINDOWED", 1);
        kernel.constant("CHANNEL_PITCH", channel_pitch(product_.channels));
        kernel.constant("NARROW", int{channel_pitch(product_.channels) == 4});
        const op::Windows& windows = convolution->windows;
        const Dims output = spatial_extents(lowering_.node().shape);
        Dims grid = output;
        if (convolution->transposed) {
            for (int i = 0; i < grid.size(); i++) grid[i] = ceil_div(grid[i], windows[i].stride);
            kernel.constant("TAP_STEP", spatial_vector(windows, 1, [&](int i) { return tap_step(windows[i]); }));
        }
        bind_window(kernel, windows, spatial_extents(product_.x.shape), grid,
                    convolution->transposed ? output : Dims{});
    }

    void bind_tile(DispatchBuilder& kernel, const Tile& tile) const {
        bind_matrices(kernel, tile);
        if (tile.loop == Loop::Subgroup || (tile.loop == Loop::Vector && problem_.shuffles)) kernel.use_shuffles();
        const std::pair<std::string_view, int> sizes[] = {
            {"TILE_M", tile.m},
            {"TILE_N", tile.n},
            {"TILE_K", tile.k},
            {"PARTS_M", tile.parts_m},
            {"PARTS_N", tile.parts_n},
            {"PARTS_K", tile.parts_k},
            {"STAGES", tile.stages},
            {"PREFETCH", tile.prefetch},
            {"BANDS", tile.bands},
            {"BAND_ROWS", tile.band_rows()},
            {"ROW_PADDING", tile.row_padding()},
            {"DIRECT_LOADS", tile.is_direct()},
            {"WHOLE_CHUNKS", product_.weights_fixed && problem_.k % (int64_t{tile.k} * tile.splits) == 0},
            {"SPLITS", tile.splits},
            {"UNROLLED", !lowering_.device().software}};
        for (const auto& [name, value] : sizes) kernel.constant(name, value);
        kernel.argument("CHUNKS", tile.chunks(problem_), product_.weights_fixed);
        if (lowering_.device().fragments == Fragments::Simulated) kernel.constant("SIMULATED_FRAGMENTS", 1);
        if (tile.is_direct() && tile.loop == Loop::Coopmat2) {
            kernel.argument("X_PITCH", x_pitch_);
            kernel.argument("W_PITCH", w_pitch_, product_.weights_fixed);
        }
    }

    void add_rows(const Tile& tile, int64_t first_row, int64_t rows) {
        MatmulProblem part = problem_;
        part.m = rows;
        if (rows < problem_.m) part.image.reset();
        add_dispatch(lowering_, tile, part, first_row);
    }

    /// `last` is the node whose result is stored.
    void add_dispatch(Lowering& last, const Tile& tile, const MatmulProblem& part, int64_t first_row) {
        const int64_t workgroups = tile.workgroups(part);
        DispatchBuilder kernel = last.begin("matmul.comp", tile.threads);
        bind_weights(kernel, tile);
        bind_operands(kernel);
        bind_tile(kernel, tile);
        kernel.constant("SHARED_UNITS", std::max(tile.shared_units(part.then.has_value()), 1));
        kernel.argument("FIRST_ROW", first_row, first_row == 0);
        kernel.divisor("TILES_M", tile.row_tiles(part));
        kernel.divisor("TILES_N", ceil_div(problem_.n, tile.n), product_.weights_fixed);
        if (part.then) {
            lowering_.bind_steps(kernel, "inner", product_.y_rows, product_.y_cols, granule(product_.n));
            bind_window_stage(kernel, last, *part.then);
        }
        if (const WindowStage* stage = tile.stage(part)) bind_patches(kernel, *stage, tile);

        const bool probes =
            lowering_.options().probe_range && lowering_.node().origin.features.fp16_storage && !product_.scratch;
        const bool rounds = uses_matrix_units(tile.loop) &&
                            (product_.x.type != NumberType::F16 || product_.epsilon ||
                             (w_.type != NumberType::F16 && problem_.weight_bits == 0 && !tile.integers));
        if (product_.stack.interleaved) kernel.constant("TWO_RESULTS", 1);
        kernel.constant("CHECK_OPERANDS", int{probes});
        last.bind_result(kernel, product_.scratch, product_.y_rows, product_.y_cols,
                         product_.stack.interleaved ? 2 : granule(product_.n), probes || rounds);
        if (tile.splits > 1) lowering_.bind_partials(kernel, workgroups * tile.m * tile.n, workgroups / tile.splits);

        Step& step = last.add(kernel, workgroups, product_.scratch);
        step.problem = part;
        step.tile = tile;
        step.flops = flops_per_row_ * static_cast<double>(part.m);
    }

    Lowering& lowering_;
    const Product& product_;
    TensorRef w_;
    MatmulProblem problem_;
    int64_t x_pitch_ = 0, w_pitch_ = 0;
    double flops_per_row_ = 0;
};

}  // namespace

bool is_plain_3x3(const op::Convolution& convolution) {
    const auto is_plain_3 = [](const op::Window& w) { return w.size == 3 && w.stride == 1 && w.dilation == 1; };
    return !convolution.transposed && convolution.windows.size() == 2 &&
           std::ranges::all_of(convolution.windows, is_plain_3);
}

MatmulProblem matmul_problem(const Lowering& lowering, int64_t m, int64_t n, int64_t k, int64_t batch) {
    MatmulProblem problem{m, n, k, batch};
    problem.matrix_units =
        lowering.node().origin.features.cooperative_matrix && lowering.operand_type() == NumberType::F16;
    problem.shuffles = lowering.may_shuffle();
    problem.may_split = lowering.spare_buffers() >= 2;
    return problem;
}

void bind_matrices(DispatchBuilder& kernel, const Tile& tile) {
    kernel.constant(kLoopMacros[static_cast<int>(tile.loop)], 1);
    if (tile.integers) kernel.constant("INTEGERS", 1);
    if (!uses_matrix_units(tile.loop)) return;
    kernel.use_subgroups();
    kernel.use_halves();
    kernel.constant("MATRIX_M", tile.matrix_m);
    kernel.constant("MATRIX_N", tile.matrix_n);
    kernel.constant("MATRIX_K", tile.matrix_k);
}

void add_product(Lowering& lowering, const Product& product) { ProductLowering(lowering, product).run(); }

}  // namespace tessera
