#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/capabilities.h"
#include "kernel/window_stage.h"

namespace tessera {

/// The main loops of the matrix multiply.
enum class Loop : uint8_t { Fragments, Coopmat2, Khr, Nv, Subgroup, Shared, Vector };

inline constexpr std::string_view kLoopNames[] = {"fragments", "coopmat2", "khr", "nv", "subgroup", "shared", "vector"};
/// Those that can serve every problem. `Fragments` needs constant weights, and `Vector` few rows.
inline constexpr Loop kForcibleLoops[] = {Loop::Coopmat2, Loop::Khr, Loop::Nv, Loop::Subgroup, Loop::Shared};
constexpr std::string_view name_of(Loop loop) { return kLoopNames[static_cast<int>(loop)]; }
/// These take fp16 operands; the others work in fp32.
constexpr bool uses_matrix_units(Loop loop) { return loop <= Loop::Nv; }

/// A batch of products [m, k] x [k, n], and the ways in which it may be worked out.
struct MatmulProblem {
    int64_t m = 1, n = 1, k = 1, batch = 1;
    bool matrix_units = false;
    bool shuffles = false;
    /// Both operands are aligned fp16 rows, which `coopmat2` can load by itself.
    bool dense_halves = false;
    /// The right operand is constant, and can be packed for `fragments`.
    bool packable = false;
    /// The left operand is gathered through a window.
    bool windowed = false;
    /// Vector loads cannot reach the left operand, so it is read element by element.
    bool scalar_loads = false;
    /// There are storage buffers to spare for splitting K between workgroups.
    bool may_split = false;
    /// Both operands hold int8 values, and the right one is constant.
    bool integers = false;
    /// The one row of the left operand is normalised into shared memory first.
    bool normalized = false;
    /// If the right operand is in blocks of integers, their size.
    int weight_bits = 0;
    /// If set, the rows are the pixels of images that this window goes on to read.
    std::optional<WindowStage> then;
    /// Set, to a window of one pixel over the results, for a 3x3 convolution of stride 1 with whole steps of channels.
    std::optional<WindowStage> image;

    friend auto operator<=>(const MatmulProblem&, const MatmulProblem&) = default;
};

void append(std::string& out, const MatmulProblem& problem);

/// What a tile puts in shared memory.
enum class Staging : uint8_t {
    Rows,  ///< chunks of its rows of x, and in most loops of w
    None,  ///< operands go straight to the matrix units
    Halo,  ///< a patch of an image, once for all taps
};

/// How one workgroup of the matrix multiply works. The shaders in matmul/ say what the parts are for each loop.
struct Tile {
    Loop loop = Loop::Shared;
    int m = 0, n = 0, k = 0;
    int parts_m = 1, parts_n = 1, parts_k = 1;
    int threads = 0;
    int stages = 1;    ///< chunks of k in shared memory
    int prefetch = 1;  ///< chunks on their way from memory, or steps of weights in `fragments`
    int bands = 1;     ///< passes in which the sums leave through shared memory
    int splits = 1;    ///< workgroups that share one tile's K
    Staging staging = Staging::Rows;
    bool integers = false;  ///< operands are multiplied as int8, and summed as int32
    int matrix_m = 0, matrix_n = 0, matrix_k = 0;

    bool is_direct() const { return staging == Staging::None; }
    bool is_halo() const { return staging == Staging::Halo; }
    /// The units of 16 bytes in one row of a chunk.
    int row_units() const { return k / (integers && loop != Loop::Fragments ? 16 : uses_matrix_units(loop) ? 8 : 4); }
    /// The units that the shader may use, less one for split-K's counter.
    int room(const Capabilities& device) const;
    /// The spare units in a staged row.
    int row_padding() const { return loop == Loop::Fragments ? 4 : 1; }
    /// In all bands but the last, which `fragments` lets be shorter.
    int band_rows() const;
    /// Whether each invocation finishes the sums that it holds, unless a window goes on to read them.
    bool keeps_sums() const { return loop == Loop::Fragments && parts_k == 1; }
    /// The size of the shader's shared array, in units.
    int shared_units(bool with_window = false) const;
    int64_t chunks(const MatmulProblem& problem) const;
    /// The pixels that a halo tile can stage; else 0.
    int halo_room() const { return is_halo() ? m + m / 4 + 32 : 0; }
    /// The window whose blocks the tiles are, or null if they are runs of rows.
    const WindowStage* stage(const MatmulProblem& problem) const;
    /// 0 if the tile is too small.
    int64_t row_tiles(const MatmulProblem& problem) const;
    int64_t workgroups(const MatmulProblem& problem) const;

    /// Whether it suits the problem's operands and window stage, given that its loop does.
    bool can_serve(const MatmulProblem& problem, const Capabilities& device) const;

    friend bool operator==(const Tile&, const Tile&) = default;
};

void append(std::string& out, const Tile& tile);

}  // namespace tessera
