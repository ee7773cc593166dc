#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "core/tensor.h"

/// The operations that every layer expands into. Each gives one tensor, whose shape is in its `Node`, and has a CPU
/// implementation in layer/cpu/ and a Vulkan one in layer/vulkan/, unless it says otherwise. Shapes are outermost
/// first.
namespace tessera::op {

/// How a sliding window moves along one spatial axis. Padding after the input follows from the output's extent.
struct Window {
    int size = 1;
    int stride = 1;
    int dilation = 1;
    int pad_before = 0;

    friend bool operator==(const Window&, const Window&) = default;
};
using Windows = SmallVector<Window, 3>;

struct Input {
    static constexpr std::string_view kName = "Input";
    int index = 0;
};

struct Constant {
    static constexpr std::string_view kName = "Constant";
    Tensor value;
};

/// Keeps the row-major order of elements.
struct Reshape {
    static constexpr std::string_view kName = "Reshape";
};

/// Output axis i is input axis `order[i]`.
struct Permute {
    static constexpr std::string_view kName = "Permute";
    Dims order;
};

/// Output index i on `axis` is input index `start + i * step`. The step may be negative.
struct Slice {
    static constexpr std::string_view kName = "Slice";
    int axis = 0;
    int64_t start = 0;
    int64_t step = 1;
};

/// Repeats axes of extent 1.
struct Broadcast {
    static constexpr std::string_view kName = "Broadcast";
};

struct Concat {
    static constexpr std::string_view kName = "Concat";
    int axis = 0;
};

/// Has no inputs of its own: the node's epilogue is all of the work.
struct Map {
    static constexpr std::string_view kName = "Map";
};

/// x [n, c, spatial...] with weights [out, c / groups, window...], over one to three axes, padded with zeros.
/// Plain: output o sums x[o * stride + tap * dilation - pad_before] * w[tap].
/// Transposed: x[i] * w[tap] is added to output i * stride + tap * dilation - pad_before.
struct Convolution {
    static constexpr std::string_view kName = "Convolution";
    Windows windows;
    int groups = 1;
    bool transposed = false;
};

/// A matrix [N, K] of small integers, with one step for each block along K. A value is its integer times its step.
struct WeightBlocks {
    int bits = 0;        ///< 4, 6 or 8
    int block_size = 0;  ///< 32, 64 or 128; a row's last block may be short
    /// N rows of ceil(K * bits / 8) bytes, which hold two's-complement fields, low bits first.
    std::vector<uint8_t> bytes;
    Tensor steps;     ///< dense [N, ceil(K / block_size)]
    float bound = 0;  ///< on the size of every value
};

/// Rows of a matrix of blocks, from `first` on.
struct BlockRows {
    std::shared_ptr<const WeightBlocks> blocks;
    int64_t first = 0;

    friend bool operator==(const BlockRows&, const BlockRows&) = default;
};

/// a [..., M, K] times b [..., K, N]. Both have one rank; leading axes of extent 1 broadcast.
struct MatMul {
    static constexpr std::string_view kName = "MatMul";
    /// If set, b is a constant [1, ..., K, N], and this is its transpose in less memory.
    BlockRows packed;
};

/// Constant matrices of one depth and number format that count as one, without being copied.
struct Stack {
    struct Part {
        Tensor values;     ///< [N, K]
        BlockRows packed;  ///< if set, the same in less memory
    };
    std::vector<Part> parts;
    /// Two parts take turns, two rows at a time. Otherwise the parts follow each other.
    bool interleaved = false;
};

/// The work of several MatMuls that share a left operand x. Only `fuse_projections` makes it, for Vulkan. The inputs
/// are x, the first right operand, and with an `epsilon` a scale [1, ..., K].
///
/// The products lie side by side in the result. Interleaved ones have one shape, and are the epilogue's two results.
struct Projection {
    static constexpr std::string_view kName = "Projection";
    Stack weights;
    /// If set, x is one row, which is first normalised by its root mean square and multiplied by the scale.
    std::optional<float> epsilon;
};

/// The same work as a MatMul whose right operand is the constant `b` [1, ..., K, N].
inline Projection as_projection(const MatMul& product, const Tensor& b) {
    const int k = b.shape.size() - 2, n = k + 1;
    return {{{{{b.data, {b.shape[n], b.shape[k]}, {b.strides[n], b.strides[k]}}, product.packed}}}};
}

/// x [n, c, spatial...]. Padding never wins a maximum; a window wholly in padding gives the lowest float.
struct Pool {
    static constexpr std::string_view kName = "Pool";
    enum class Kind : uint8_t { Max, Average };
    /// An average divides by the number of taps whose input index lies in [begin, end) on every axis.
    struct Counted {
        int begin = 0;
        int end = 0;
    };
    Kind kind = Kind::Max;
    Windows windows;
    SmallVector<Counted, 3> counted;
    /// Output o covers [floor(o * in / out), ceil((o + 1) * in / out)); `windows` and `counted` are unused.
    bool adaptive = false;
};

/// Reduces the axes whose bits are set, and keeps them with extent 1.
struct Reduce {
    static constexpr std::string_view kName = "Reduce";
    /// `ArgMax` gives the row-major position among the reduced axes of the first maximum. `Moments` gives the mean and
    /// then the variance, along the first of those axes, which so has extent 2.
    enum class Kind : uint8_t { Sum, Mean, Max, Min, Product, AbsoluteSum, SquareSum, ExpSum, ArgMax, Moments };
    Kind kind = Kind::Sum;
    unsigned axes = 0;
};

/// Rescales each group of elements that the axes whose bits are set span.
struct Normalize {
    static constexpr std::string_view kName = "Normalize";
    enum class Kind : uint8_t {
        Softmax,
        Standard,        ///< (x - mean) / sqrt(variance + epsilon)
        Deviation,       ///< (x - mean) / (sqrt(variance) + epsilon)
        RootMeanSquare,  ///< x / sqrt(mean(x * x) + epsilon)
    };
    Kind kind = Kind::Softmax;
    unsigned axes = 0;
    float epsilon = 0;
};

/// The sum of the squares of x [n, c, ...] over a window of channels around each, as far as there are any.
struct ChannelEnergy {
    static constexpr std::string_view kName = "ChannelEnergy";
    int before = 0, after = 0;
};

/// Running sums along one axis.
struct Scan {
    static constexpr std::string_view kName = "Scan";
    int axis = 0;
};

/// softmax(scale * q k^T + mask) v for q [n, heads, S, D], k [n, kv_heads, T, D], v [n, kv_heads, T, E] and an
/// optional mask [n or 1, heads or 1, S, T]. Head h uses key and value head h / (heads / kv_heads).
struct Attention {
    static constexpr std::string_view kName = "Attention";
    float scale = 1;
};

/// Turns the pairs in each row of x [n, heads, S, D] by angles whose cosines and sines are the starts of two tables
/// [n or 1, 1 or more, S or more, D / 2 or more]. Back ends run it through `expand_rotations`.
struct Rotate {
    static constexpr std::string_view kName = "Rotate";
    /// A pair is two neighbours. Otherwise it has one element in each half of the row.
    bool interleaved = false;
};

/// Attention over KV caches whose length is only known when it runs. It also writes the new keys and values after
/// those in the caches. Only `attend_in_place` makes it, for Vulkan.
struct CachedAttention {
    static constexpr std::string_view kName = "CachedAttention";
    /// The caches are [n, kv_heads, room, width] and the length is [1, 1]. A mask [..., S, room] may follow, and then
    /// the tables of the `rotation`.
    enum Inputs : uint8_t { kQueries, kNewKeys, kNewValues, kKeys, kValues, kLength, kMask };
    float scale = 1;
    bool has_mask = false;
    /// Of the queries and the new keys.
    std::optional<Rotate> rotation;
};

/// Resamples the last two axes of x [n, c, h, w]. On each, output o reads the input at p = o * scale + shift,
/// worked out in fp32. Nearest takes floor(p); the others interpolate, with taps clamped into the input.
struct Resize {
    static constexpr std::string_view kName = "Resize";
    enum class Kind : uint8_t { Nearest, Linear, Cubic };
    struct Axis {
        float scale = 1;
        float shift = 0;
    };
    Kind kind = Kind::Nearest;
    Axis y, x;
};

/// How many elements of each axis an interpolation reads.
constexpr int tap_count(Resize::Kind kind) { return 1 << static_cast<int>(kind); }

/// Reads x [n, c, spatial...], which has one to three spatial axes, at the points of [n, P, spatial axes], and gives
/// [n, c, P]. Whole positions are the centres of elements. Nearest takes floor(p + 0.5).
struct Sample {
    static constexpr std::string_view kName = "Sample";
    /// What lies outside the input.
    enum class Border : uint8_t {
        Zero,
        Clamp,
        NarrowClamp,   ///< Clamp for points in [-1, extent] on every axis; other points give zero
        MirrorCentre,  ///< ... c b | a b c ...
        MirrorEdge,    ///< ... b a | a b c ...
    };
    /// With `Mean` or `Max`, points is [n, P, 3 * spatial axes], and each axis has a start, a step and a count. The
    /// result combines the samples on that lattice, or is zero if there are none.
    enum class Combine : uint8_t { None, Mean, Max };
    /// No count may be larger. It bounds the loops if a point is not a number.
    static constexpr int kMaxCount = 8192;

    Resize::Kind kind = Resize::Kind::Nearest;
    Border border = Border::Zero;
    Combine combine = Combine::None;
    /// For each spatial axis, a point p stands for the position p * scale + shift.
    SmallVector<Resize::Axis, 3> axes;
    /// About how many samples the largest lattice may have. It only guides the sharing of work.
    int64_t expected_samples = 1;
};

/// Adds `before[axis]` elements in front of each axis, and after it as many as the output's extent leaves.
struct Pad {
    static constexpr std::string_view kName = "Pad";
    enum class Kind : uint8_t { Constant, Replicate, Reflect };
    Kind kind = Kind::Constant;
    Dims before;
    float value = 0;
};

using Operation =
    std::variant<Input, Constant, Reshape, Permute, Slice, Broadcast, Concat, Map, Convolution, MatMul, Projection,
                 Pool, Reduce, Normalize, ChannelEnergy, Scan, Attention, Rotate, CachedAttention, Resize, Sample, Pad>;

}  // namespace tessera::op
