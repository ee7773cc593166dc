#include "kernel/tile_lists.h"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>

#include "core/shape.h"
#include "kernel/matrix_shape.h"

namespace tessera {
namespace {

/// The tables were cut down from several hundred tiles, by estimates fitted to `tessera tune --survey` over the
/// products of some thirty networks. Fewer tiles mean fewer shaders to compile.
struct Size {
    int m, n, k, threads;
    int parts_k = 1;
};

constexpr Size kMatrixSizes[] = {
    {16, 16, 128, 128, 4},  {16, 16, 256, 256, 8}, {16, 32, 64, 128, 4},  {32, 32, 128, 256, 2}, {32, 64, 64, 256},
    {32, 128, 128, 512, 2}, {64, 16, 32, 128},     {64, 16, 128, 256, 2}, {64, 32, 32, 128},     {64, 32, 64, 256, 2},
    {64, 64, 64, 256},      {64, 64, 128, 256, 2}, {64, 128, 32, 128},    {96, 32, 64, 256, 2},  {128, 16, 32, 256},
    {128, 32, 64, 256},     {128, 64, 64, 256},    {128, 128, 32, 256},   {256, 16, 32, 256}};

constexpr Size kSharedSizes[] = {
    {16, 16, 128, 256, 8}, {16, 32, 128, 256, 8}, {32, 16, 64, 256, 4}, {32, 32, 32, 256, 4},
    {32, 32, 128, 256, 4}, {32, 64, 64, 256, 2},  {64, 16, 32, 256, 2}, {64, 32, 64, 256, 2},
    {64, 64, 32, 256},     {64, 128, 32, 256},    {96, 32, 32, 256},    {128, 16, 16, 256, 2},
    {128, 32, 16, 256},    {128, 64, 16, 256},    {128, 128, 16, 256},  {256, 32, 16, 256}};

/// Large unrolled shaders compile slowly for a CPU.
constexpr Size kSoftwareSizes[] = {{32, 32, 32, 32}};

struct FragmentSize {
    int m, n;
    int parts_m, parts_n, parts_k;
    int prefetch = 2;
    int staged_steps = 0;  ///< that each part takes in a chunk; 0 if x is not staged
};

/// Heights lie close together, so that one more row never costs much.
constexpr FragmentSize kFragmentSizes[] = {
    {8, 32, 1, 1, 4},          {8, 32, 1, 1, 8},         {8, 32, 1, 1, 12},         {8, 32, 1, 1, 16},
    {8, 64, 1, 2, 8},          {16, 32, 1, 1, 6},        {16, 32, 1, 1, 8},         {16, 32, 1, 1, 12},
    {24, 32, 1, 1, 6},         {24, 64, 1, 2, 2},        {32, 32, 1, 1, 8},         {32, 32, 2, 1, 1},
    {32, 32, 2, 1, 2},         {32, 64, 1, 1, 4},        {32, 64, 1, 2, 8},         {32, 64, 2, 1, 2},
    {32, 64, 2, 2, 1},         {32, 128, 2, 4, 1},       {40, 32, 1, 1, 8},         {40, 64, 1, 2, 4},
    {40, 128, 1, 4, 4},        {48, 32, 2, 1, 3},        {48, 64, 1, 1, 8, 1},      {48, 64, 2, 2, 1},
    {48, 64, 1, 1, 4, 1},      {56, 64, 1, 1, 4, 1},     {56, 64, 1, 1, 8, 1},      {64, 64, 1, 1, 8, 1},
    {64, 32, 2, 1, 4},         {64, 32, 4, 1, 1},        {64, 64, 2, 1, 4},         {64, 64, 2, 2, 1},
    {64, 128, 2, 2, 2},        {96, 32, 4, 1, 1},        {96, 32, 4, 1, 2},         {128, 32, 4, 1, 1},
    {128, 64, 2, 1, 1, 1},     {128, 64, 4, 1, 2},       {256, 32, 8, 1, 1},        {32, 64, 1, 2, 4, 2, 2},
    {32, 128, 1, 4, 2, 2, 4},  {48, 128, 1, 4, 1, 4, 4}, {48, 128, 1, 4, 2, 2, 2},  {56, 128, 1, 4, 1, 4, 4},
    {56, 128, 1, 4, 2, 2, 2},  {64, 128, 1, 4, 1, 4, 4}, {64, 128, 1, 4, 2, 2, 2},  {64, 256, 1, 8, 1, 4, 4},
    {72, 128, 1, 4, 1, 4, 4},  {72, 128, 1, 4, 2, 2, 2}, {80, 128, 1, 4, 1, 4, 4},  {80, 128, 1, 4, 2, 2, 2},
    {80, 256, 1, 8, 1, 4, 4},  {96, 128, 1, 4, 1, 2, 2}, {104, 256, 1, 8, 1, 2, 2}, {112, 256, 1, 8, 1, 2, 2},
    {128, 128, 1, 4, 1, 1, 2}, {128, 256, 1, 8, 1, 2, 2}};

/// Their `staged_steps` are of channels, and all parts take them. Four of those leave room for only one stage.
constexpr FragmentSize kHaloSizes[] = {{32, 32, 1, 1, 4, 3, 4},  {32, 64, 1, 2, 4, 3, 4},  {56, 32, 1, 1, 4, 3, 4},
                                       {56, 64, 1, 2, 2, 3, 2},  {56, 64, 1, 2, 4, 3, 4},  {56, 128, 1, 4, 1, 3, 1},
                                       {56, 128, 1, 4, 2, 3, 2}, {64, 64, 1, 2, 1, 3, 1},  {64, 64, 1, 2, 2, 3, 2},
                                       {64, 64, 2, 2, 1, 3, 1},  {96, 128, 1, 4, 1, 3, 1}, {128, 32, 4, 1, 1, 3, 1},
                                       {224, 32, 4, 1, 1, 3, 1}};

// The shaders go round their ring of weights a whole number of times in each chunk.
static_assert(std::ranges::all_of(kFragmentSizes,
                                  [](const FragmentSize& s) { return s.staged_steps % s.prefetch == 0; }));
static_assert(std::ranges::all_of(kHaloSizes,
                                  [](const FragmentSize& s) { return 3 * s.staged_steps % s.parts_k == 0; }));

constexpr FragmentSize kSimulatedHaloSizes[] = {
    {32, 32, 2, 1, 1, 1, 1}, {24, 32, 1, 1, 2, 3, 2}, {16, 32, 1, 1, 3, 3, 3}};
constexpr FragmentSize kSimulatedFragmentSizes[] = {{8, 32, 1, 1, 3}, {32, 64, 2, 1, 1}, {32, 64, 1, 2, 1, 2, 2}};

const MatrixShape* subgroup_shape(Loop loop, const Capabilities& device, NumberType sum = NumberType::F32) {
    constexpr int kLarge = 1024;
    const MatrixShape* shape =
        choose_matrix_shape(loop == Loop::Khr ? device.khr_shapes : device.nv_shapes, kLarge, kLarge, kLarge, sum);
    // Staged matrices must start on a unit.
    return shape && shape->k % (sum == NumberType::I32 ? 16 : 8) == 0 && shape->n % 4 == 0 ? shape : nullptr;
}

bool has_fragments(const Capabilities& device) {
    const auto is_16x8x16 = [](const MatrixShape& s) {
        return s.m == 16 && s.n == 8 && s.k == 16 && s.operand == NumberType::F16 && s.sum == NumberType::F32;
    };
    if (device.fragments == Fragments::Simulated) return !device.khr_shapes.empty();
    return device.fragments == Fragments::Known && device.subgroup_size == 32 &&
           std::ranges::any_of(device.khr_shapes, is_16x8x16);
}

/// Collects the tiles that fit a device.
class TileList {
public:
    TileList(const Capabilities& device, bool thorough) : device_(device), thorough_(thorough) {}

    /// Chooses the bands, of which there can be as many as a part has rows. False if the tile does not fit.
    bool add(Tile tile, int part_rows) {
        if (tile.threads > device_.max_workgroup_size ||
            (tile.staging == Staging::Rows && tile.threads % tile.row_units() != 0))
            return false;
        const int room = tile.room(device_);
        // More bands cost barriers, and fewer cost shared memory, which limits how many workgroups run together.
        Tile staged_only = tile;
        staged_only.bands = tile.m;
        const int wanted = tile.m * tile.n <= (tile.is_halo() ? 64 : 32) * tile.threads
                               ? room
                               : std::min(room, std::max(staged_only.shared_units(), room / 2));
        for (int bands = 2; tile.shared_units() > wanted && bands <= part_rows; bands++) {
            if (tile.loop == Loop::Fragments || part_rows % bands == 0) tile.bands = bands;
        }
        if (tile.shared_units() > room) return false;
        if (std::ranges::find(tiles, tile) == tiles.end()) tiles.push_back(tile);
        return true;
    }

    /// Also chooses the buffering of a tile that stages both operands.
    bool add_staged(Tile tile, int part_rows) {
        if (device_.software) return add(tile, part_rows);
        const int units_per_thread = ceil_div((tile.m + tile.n) * tile.row_units(), tile.threads);
        if (units_per_thread > 8) return false;
        tile.stages = 2;
        Tile staged_only = tile;
        staged_only.bands = tile.m;
        if (staged_only.shared_units() > tile.room(device_)) tile.stages = 1;
        tile.prefetch = units_per_thread > 4 ? 1 : 2;
        if (!add(tile, part_rows)) return false;
        for (tile.prefetch = 1; thorough_ && tile.prefetch * units_per_thread <= 16 && tile.prefetch <= 4;
             tile.prefetch *= 2)
            add(tile, part_rows);
        return true;
    }

    std::vector<Tile> tiles;

private:
    const Capabilities& device_;
    bool thorough_;
};

/// Gives `parts` to the rows and columns of a tile, keeping each part's share near square; false if too many.
bool divide_tile(Tile& tile, int parts, int smallest_m, int smallest_n) {
    for (tile.parts_m = tile.parts_n = 1; parts > 1; parts /= 2) {
        const int rows = tile.m / tile.parts_m;
        const int columns = tile.n / tile.parts_n;
        const bool rows_divide = rows % (2 * smallest_m) == 0;
        const bool columns_divide = columns % (2 * smallest_n) == 0;
        if (!rows_divide && !columns_divide) return false;
        (rows_divide && (rows >= columns || !columns_divide) ? tile.parts_m : tile.parts_n) *= 2;
    }
    return true;
}

/// For loops whose parts are `lanes` invocations that work on multiples of `grain`. A size that is too large for the
/// device gets fewer threads and shorter chunks.
std::vector<Tile> staged_tiles(Loop loop, std::span<const Size> sizes, const MatrixShape& grain, int lanes,
                               const Capabilities& device, bool thorough) {
    TileList list(device, thorough);
    for (const Size& size : device.software ? kSoftwareSizes : sizes) {
        Tile tile{loop, round_up(size.m, grain.m), round_up(size.n, grain.n)};
        tile.threads =
            std::max(std::min<int>(size.threads, std::bit_floor<unsigned>(device.max_workgroup_size)), lanes);
        if (tile.m * tile.n > 64 * tile.threads) continue;
        if (uses_matrix_units(loop))
            std::tie(tile.matrix_m, tile.matrix_n, tile.matrix_k) = std::tie(grain.m, grain.n, grain.k);
        tile.integers = grain.sum == NumberType::I32;
        const int parts = tile.threads / lanes;
        for (tile.k = std::max(size.k * (tile.integers ? 2 : 1), grain.k); tile.k >= std::max(grain.k, 8);
             tile.k /= 2) {
            tile.parts_k = std::min({size.parts_k, parts, tile.k / grain.k});
            if (divide_tile(tile, parts / tile.parts_k, grain.m, grain.n) &&
                list.add_staged(tile, tile.m / (tile.parts_m * grain.m))) {
                break;
            }
        }
    }
    return list.tiles;
}

Tile fragment_tile(const FragmentSize& size, bool halo) {
    const bool direct = size.staged_steps == 0;
    return {.loop = Loop::Fragments,
            .m = size.m,
            .n = size.n,
            .k = 32 * (halo ? 9 : size.parts_k) * std::max(size.staged_steps, 1),
            .parts_m = size.parts_m,
            .parts_n = size.parts_n,
            .parts_k = size.parts_k,
            .threads = 32 * size.parts_m * size.parts_n * size.parts_k,
            .stages = direct || (halo && size.staged_steps > 2) ? 1 : 2,
            .prefetch = size.prefetch,
            .staging = halo     ? Staging::Halo
                       : direct ? Staging::None
                                : Staging::Rows,
            .matrix_m = 16,
            .matrix_n = 8,
            .matrix_k = 16};
}

std::vector<Tile> fragment_tiles(const Capabilities& device, bool thorough) {
    using Sizes = std::span<const FragmentSize>;
    const bool simulated = device.fragments == Fragments::Simulated;
    TileList list(device, thorough);
    for (const FragmentSize& size : simulated ? Sizes(kSimulatedHaloSizes) : kHaloSizes)
        list.add(fragment_tile(size, true), size.m / (8 * size.parts_m));
    for (const FragmentSize& size : simulated ? Sizes(kSimulatedFragmentSizes) : kFragmentSizes) {
        Tile tile = fragment_tile(size, false);
        const int part_rows = size.m / (8 * size.parts_m);
        list.add(tile, part_rows);
        for (tile.prefetch = 1; thorough && tile.prefetch < size.prefetch; tile.prefetch++) {
            if (size.staged_steps % tile.prefetch == 0) list.add(tile, part_rows);
        }
    }
    return list.tiles;
}

std::vector<Tile> coopmat2_tiles(const Capabilities& device, bool thorough) {
    TileList list(device, thorough);
    for (const MatrixShape& grain : device.coopmat2_shapes) {
        for (const Size& size : kMatrixSizes) {
            Tile tile{Loop::Coopmat2, size.m, size.n, std::min(size.k, 128)};
            tile.threads = std::min(size.threads, 256);
            if (grain.operand != NumberType::F16 || grain.sum != NumberType::F32 ||
                tile.threads != grain.workgroup_size || tile.m % grain.m != 0 || tile.n % grain.n != 0 ||
                tile.k % grain.k != 0 || std::max({tile.m, tile.n, tile.k}) > device.coopmat2_max_dimension) {
                continue;
            }
            list.add_staged(tile, tile.m / 16);
            tile.staging = Staging::None;
            tile.prefetch = 4;
            list.add(tile, tile.m / 16);
        }
    }
    return list.tiles;
}

std::vector<Tile> shuffle_tiles(const Capabilities& device) {
    const int lanes = device.subgroup_size;
    const int subgroup_rows = 1 << (std::countr_zero(static_cast<unsigned>(lanes)) / 2);
    std::vector<Tile> tiles;
    for (const int own_rows : {1, 2, 4, 8}) {
        if (device.software && own_rows != 4) continue;
        Tile tile{Loop::Subgroup};
        tile.threads = std::max(lanes, device.software ? 32 : 128);
        tile.parts_n = lanes / subgroup_rows;
        tile.parts_m = tile.threads / tile.parts_n;
        tile.m = own_rows * tile.parts_m;
        tile.n = 4 * tile.parts_n;
        tile.k = 4 * subgroup_rows;
        tiles.push_back(tile);
    }
    return tiles;
}

std::vector<Tile> vector_tiles(const Capabilities& device) {
    std::vector<Tile> tiles;
    for (const int rows : {1, 2, 4, 8}) {
        for (const int lanes : {8, 32, 128}) {
            if (device.software && lanes != 8) continue;
            Tile tile{Loop::Vector, rows};
            tile.threads = std::max(device.software ? 32 : 128, device.subgroup_size);
            tile.parts_k = lanes;
            tile.n = 4 * tile.threads / lanes;
            tile.k = 4 * lanes * (device.software ? 1 : rows > 2 ? 2 : 4);
            tiles.push_back(tile);
        }
    }
    return tiles;
}

}  // namespace

bool can_run(Loop loop, const Capabilities& device) {
    // Matrix units read fp16, and then shaders need a binding for the range flags besides their operands.
    if (uses_matrix_units(loop) && !(device.fp16_storage && device.fp16_arithmetic && device.subgroup_size > 0)) {
        return false;
    }
    switch (loop) {
        case Loop::Fragments: return has_fragments(device);
        case Loop::Coopmat2: return !coopmat2_tiles(device, false).empty();
        case Loop::Khr:
        case Loop::Nv: return subgroup_shape(loop, device) != nullptr;
        case Loop::Subgroup:
            return device.subgroup_shuffle && device.subgroup_size >= 4 && device.subgroup_size <= 128 &&
                   std::has_single_bit(static_cast<unsigned>(device.subgroup_size));
        default: return true;
    }
}

std::vector<Tile> tiles_for(Loop loop, const Capabilities& device, bool thorough) {
    if (!can_run(loop, device)) return {};
    switch (loop) {
        case Loop::Fragments: return fragment_tiles(device, thorough);
        case Loop::Coopmat2: return coopmat2_tiles(device, thorough);
        case Loop::Subgroup: return shuffle_tiles(device);
        case Loop::Shared: return staged_tiles(loop, kSharedSizes, {1, 4, 4}, 1, device, thorough);
        case Loop::Vector: return vector_tiles(device);
        default:
            return staged_tiles(loop, kMatrixSizes, *subgroup_shape(loop, device), device.subgroup_size, device,
                                thorough);
    }
}

bool can_run(const Tile& tile, const Capabilities& device) {
    return can_run(tile.loop, device) && (!tile.integers || !integer_tiles_for(tile.loop, device, false).empty());
}

std::vector<Tile> integer_tiles_for(Loop loop, const Capabilities& device, bool thorough) {
    if (loop == Loop::Khr) {
        const MatrixShape* shape = can_run(loop, device) ? subgroup_shape(loop, device, NumberType::I32) : nullptr;
        return shape ? staged_tiles(loop, kMatrixSizes, *shape, device.subgroup_size, device, thorough)
                     : std::vector<Tile>{};
    }
    const auto suits_fragments = [&](const MatrixShape& s) {
        return s.operand == NumberType::I8 &&
               (device.fragments == Fragments::Simulated || (s.m == 16 && s.n == 8 && s.k == 32));
    };
    const bool has_units = loop == Loop::Fragments
                               ? std::ranges::any_of(device.khr_shapes, suits_fragments)
                               : !uses_matrix_units(loop) && device.int8_dot_product && !device.slow_dot_product;
    std::vector<Tile> tiles = has_units ? tiles_for(loop, device, thorough) : std::vector<Tile>{};
    for (Tile& tile : tiles) {
        tile.integers = true;
        // A step of `fragments` is now one product, and a unit of the others has four times the places.
        (loop == Loop::Fragments ? tile.matrix_k : tile.k) *= loop == Loop::Fragments ? 2 : 4;
    }
    return tiles;
}

}  // namespace tessera
