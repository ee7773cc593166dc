#include "kernel/tile.h"

#include <algorithm>
#include <bit>

#include "core/shape.h"
#include "kernel/matrix_shape.h"

namespace tessera {
namespace {

constexpr int kUnitBytes = 16;

int unit_elements(Loop loop) { return uses_matrix_units(loop) ? 8 : 4; }

/// What the shaders may use themselves, less a word for split-K's counter.
int shared_units_of(Loop loop, const Capabilities& device) {
    return (device.shared_bytes - (loop == Loop::Coopmat2 ? device.coopmat2_reserved_shared_bytes : 0)) / kUnitBytes -
           1;
}

const MatrixShape* subgroup_shape(Loop loop, const Capabilities& device) {
    constexpr int kLarge = 1024;
    const MatrixShape* shape = choose_matrix_shape(loop == Loop::Khr ? device.khr_shapes : device.nv_shapes, kLarge,
                                                   kLarge, kLarge, NumberType::F32);
    // Staged matrices must start on a unit.
    return shape && shape->k % 8 == 0 && shape->n % 4 == 0 ? shape : nullptr;
}

/// Chooses the bands and appends the tile, if it fits the device. `max_bands` is the rows that a part holds.
void add_if_fitting(std::vector<Tile>& tiles, Tile tile, int max_bands, const Capabilities& device) {
    const int units = tile.k / unit_elements(tile.loop);
    if (tile.threads > device.max_workgroup_size || (!tile.direct && tile.threads % units != 0)) return;
    const int room = shared_units_of(tile.loop, device);
    // More bands cost barriers, and fewer cost shared memory, which limits how many workgroups run together.
    Tile staging = tile;
    staging.bands = tile.m;
    const int wanted =
        tile.m * tile.n <= 32 * tile.threads ? room : std::min(room, std::max(staging.shared_units(), room / 2));
    while (tile.shared_units() > wanted && max_bands % (2 * tile.bands) == 0) tile.bands *= 2;
    if (tile.shared_units() <= room) tiles.push_back(tile);
}

/// Adds a staged tile with each way of buffering that is worth trying.
void add_staged(std::vector<Tile>& tiles, Tile tile, int max_bands, const Capabilities& device, bool thorough) {
    const int units_per_thread = ceil_div((tile.m + tile.n) * tile.k / unit_elements(tile.loop), tile.threads);
    if (device.software) return add_if_fitting(tiles, tile, max_bands, device);
    if (units_per_thread > 8) return;
    tile.stages = 2;
    if (tile.shared_units() > shared_units_of(tile.loop, device)) tile.stages = 1;
    for (const int prefetch : {1, 2, 4}) {
        tile.prefetch = prefetch;
        const int in_flight = prefetch * units_per_thread;
        const bool usual = prefetch == (units_per_thread > 4 ? 1 : 2);
        if (usual || (thorough && in_flight <= 16)) add_if_fitting(tiles, tile, max_bands, device);
    }
}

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

struct Size {
    int m, n;
};

std::vector<Size> tile_sizes(const Capabilities& device) {
    if (device.software) return {{32, 32}};
    return {{16, 16}, {16, 32},  {16, 64},  {32, 16},  {32, 32},   {32, 64},  {32, 128},  {64, 16},
            {64, 32}, {64, 64},  {64, 128}, {128, 16}, {128, 32},  {128, 64}, {128, 128}, {96, 16},
            {96, 32}, {256, 16}, {256, 32}, {256, 64}, {128, 256}, {256, 128}};
}

std::vector<Tile> subgroup_matrix_tiles(Loop loop, const Capabilities& device, bool thorough) {
    const MatrixShape& shape = *subgroup_shape(loop, device);
    std::vector<Tile> tiles;
    for (const Size size : tile_sizes(device)) {
        for (const int k : {16, 32, 64, 128, 256}) {
            if (k == 16 && size.m * size.n < 128 * 128) continue;
            for (const int subgroups : {1, 2, 4, 8, 16}) {
                for (int parts_k = 1; parts_k <= subgroups; parts_k *= 2) {
                    Tile tile{loop, round_up(size.m, shape.m), round_up(size.n, shape.n), round_up(k, shape.k)};
                    tile.parts_k = parts_k;
                    tile.threads = subgroups * device.subgroup_size;
                    tile.matrix_m = shape.m;
                    tile.matrix_n = shape.n;
                    tile.matrix_k = shape.k;
                    if (tile.k % (parts_k * shape.k) != 0 ||
                        !divide_tile(tile, subgroups / parts_k, shape.m, shape.n)) {
                        continue;
                    }
                    const int sums_per_thread = tile.m * tile.n * parts_k / tile.threads;
                    const bool usual = device.software ? k == 32 && subgroups == 4 && parts_k == 1
                                                       : tile.threads >= 128 && tile.threads <= 512 &&
                                                             sums_per_thread <= (parts_k > 1 ? 32 : 128);
                    if (usual) add_staged(tiles, tile, tile.m / (tile.parts_m * shape.m), device, thorough);
                }
            }
        }
    }
    return tiles;
}

bool has_fragments(const Capabilities& device) {
    const auto is_16x8x16 = [](const MatrixShape& s) {
        return s.m == 16 && s.n == 8 && s.k == 16 && s.operand == NumberType::F16 && s.sum == NumberType::F32;
    };
    return device.fragments == Fragments::Simulated
               ? !device.khr_shapes.empty()
               : device.fragments == Fragments::Known && device.subgroup_size == 32 &&
                     std::ranges::any_of(device.khr_shapes, is_16x8x16);
}

std::vector<Tile> fragment_tiles(const Capabilities& device, bool thorough) {
    std::vector<Tile> tiles;
    for (const int wc : {32, 64})
        for (const int wp : {8, 16, 24, 32, 48, 64, 96, 128})
            for (const int pn : {1, 2, 4, 8})
                for (const int pm : {1, 2, 4, 8})
                    for (const int pk : {1, 2, 3, 4, 6, 8, 12, 16})
                        for (const int steps : {0, 1, 2, 4})
                            for (const int ahead : {1, 2, 3, 4}) {
                                const int warps = pn * pm * pk;
                                if (warps > 16 || warps < 2 || wc * wp > 4096) continue;
                                Tile tile{Loop::Fragments,
                                          wp * pm,
                                          wc * pn,
                                          32 * pk * std::max(steps, 1),
                                          pm,
                                          pn,
                                          pk,
                                          32 * warps,
                                          steps > 0 ? 2 : 1,
                                          ahead};
                                tile.direct = steps == 0;
                                tile.matrix_m = tile.matrix_k = 16;
                                tile.matrix_n = 8;
                                if (tile.m > 256 || tile.n > 512) continue;
                                const int registers =
                                    wc * wp / 32 + ahead * wc / 2 + 32 +
                                    (tile.direct
                                         ? ahead * wp / 2 + wp / 4
                                         : std::min(wp, 64) / 2 + ceil_div(tile.m * tile.k / 8, tile.threads) * 6);
                                if (registers > (warps > 8 ? 128 : 250)) continue;
                                if (tile.direct && (wp > 64 || (ahead == 1 && wc * wp < 2048) || (wp == 8 && pm > 1) ||
                                                    (pk > 1 && warps < 4)))
                                    continue;
                                if (!tile.direct &&
                                    (steps % ahead != 0 || (ahead == 1 && wc * wp < 4096 && steps > 1) || wp < 32 ||
                                     pn < 2 || pk > 2 || warps < 4 || tile.k < 64 - (tile.m > 128) * 32))
                                    continue;
                                if (device.software && (wp > 16 + 16 * !tile.direct || warps > 4 ||
                                                        (!thorough && (wc > 32 || ahead != 2 || tile.m != 32))))
                                    continue;
                                const int groups = wp / 8;
                                if (tile.shared_units() > shared_units_of(tile.loop, device) && pk > 1 &&
                                    wc * wp <= 1024)
                                    continue;
                                add_if_fitting(tiles, tile, groups, device);
                            }
    return tiles;
}

std::vector<Tile> coopmat2_tiles(const Capabilities& device, bool thorough) {
    std::vector<Tile> tiles;
    for (const MatrixShape& grain : device.coopmat2_shapes) {
        if (grain.operand != NumberType::F16 || grain.sum != NumberType::F32 || grain.workgroup_size < 128) continue;
        for (const Size size : tile_sizes(device)) {
            for (const int k : {32, 64, 128}) {
                Tile tile{Loop::Coopmat2, size.m, size.n, k};
                tile.threads = grain.workgroup_size;
                if (size.m % grain.m != 0 || size.n % grain.n != 0 || k % grain.k != 0 ||
                    std::max({size.m, size.n, k}) > device.coopmat2_max_dimension ||
                    size.m * size.n > 128 * tile.threads || (size.m + size.n) * k > 96 * tile.threads) {
                    continue;
                }
                add_staged(tiles, tile, tile.m / 16, device, false);
                tile.direct = true;
                for (const int unrolled : {2, 4}) {
                    tile.prefetch = unrolled;
                    if (thorough || unrolled == 4) add_if_fitting(tiles, tile, tile.m / 16, device);
                }
            }
        }
    }
    return tiles;
}

std::vector<Tile> shared_tiles(const Capabilities& device, bool thorough) {
    std::vector<Tile> tiles;
    const int threads = device.software ? 32 : std::min(device.max_workgroup_size, 256);
    for (const Size size : tile_sizes(device)) {
        for (const int k : {16, 32, 64, 128}) {
            for (int parts_k = 1; parts_k <= 16; parts_k *= 2) {
                Tile tile{Loop::Shared, size.m, size.n, k};
                tile.parts_k = parts_k;
                tile.threads = threads;
                if (k % (parts_k * 4) != 0 || !divide_tile(tile, threads / parts_k, 1, 4)) continue;
                const int sums_per_thread = tile.m * tile.n * parts_k / threads;
                const bool usual = device.software ? k == 32 && parts_k == 1
                                                   : sums_per_thread >= 8 && sums_per_thread <= (parts_k > 1 ? 16 : 64);
                if (usual) add_staged(tiles, tile, tile.m / tile.parts_m, device, thorough);
            }
        }
    }
    return tiles;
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
        for (const int lanes : {4, 8, 16, 32, 64, 128, 256}) {
            for (const int units : {1, 2, 4}) {
                if (lanes > device.max_workgroup_size || (units == 4 && rows > 2)) continue;
                if (device.software && (lanes != 8 || units != 1)) continue;
                Tile tile{Loop::Vector, rows};
                tile.threads = std::max({lanes, device.software ? 32 : 128, device.subgroup_size});
                tile.parts_k = lanes;
                tile.n = 4 * tile.threads / lanes;
                tile.k = 4 * lanes * units;
                tiles.push_back(tile);
            }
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
        case Loop::Shared: return shared_tiles(device, thorough);
        case Loop::Vector: return vector_tiles(device);
        default: return subgroup_matrix_tiles(loop, device, thorough);
    }
}

int Tile::shared_units() const {
    if (loop == Loop::Subgroup) return 0;
    if (loop == Loop::Vector) return threads;
    const int staging =
        direct ? 0 : (loop == Loop::Fragments ? m : m + n) * (stages * k / unit_elements(loop) + row_padding());
    return std::max(staging, parts_k * (m / bands) * (n / 4 + 1));
}

int64_t MatmulProblem::row_tiles(int rows) const {
    return then ? m / (then->y.input * then->x.input) * then->patches(rows).count : ceil_div(m, rows);
}

bool Tile::can_hold(const WindowStage& stage, const Capabilities& device) const {
    const int64_t tap_units = stage.weighted ? stage.taps() * n / 4 : 0;
    return loop != Loop::Subgroup && loop != Loop::Vector && !(direct && loop == Loop::Coopmat2) && bands == 1 &&
           splits == 1 && threads % (n / 4) == 0 && m * n <= 32 * threads &&
           shared_units() + tap_units <= shared_units_of(loop, device) && stage.patches(m).count > 0;
}

int64_t Tile::chunks(const MatmulProblem& problem) const { return ceil_div(problem.k, int64_t{k} * splits); }

int64_t Tile::workgroups(const MatmulProblem& problem) const {
    return problem.row_tiles(m) * ceil_div(problem.n, n) * problem.batch * splits;
}

void append(std::string& out, const MatmulProblem& problem) {
    out += text(problem.m, "x", problem.n, "x", problem.k);
    if (problem.batch > 1) out += text(" batch ", problem.batch);
    const std::pair<bool, std::string_view> traits[] = {
        {!problem.matrix_units, " fp32"}, {!problem.shuffles, " unshuffled"}, {problem.dense_halves, " dense"},
        {!problem.packable, " unpacked"}, {problem.windowed, " windowed"},    {problem.scalar_loads, " unaligned"},
        {!problem.may_split, " unsplit"}};
    for (const auto& [holds, word] : traits) out += holds ? word : "";
    if (const auto& then = problem.then) {
        out += text(then->weighted ? " depthwise " : " pool ", then->y.size, "x", then->x.size, "/", then->y.stride,
                    "x", then->x.stride, " of ", then->y.input, "x", then->x.input, " to ", then->y.output, "x",
                    then->x.output);
    }
}

void append(std::string& out, const Tile& tile) {
    out += text(name_of(tile.loop), tile.direct ? " direct " : " ", tile.m, "x", tile.n, "x", tile.k, " threads ",
                tile.threads);
    if (tile.loop == Loop::Fragments) out += text(" n-parts ", tile.parts_n);
    if (tile.parts_k > 1) out += text(" k-parts ", tile.parts_k);
    if (tile.stages > 1) out += text(" stages ", tile.stages);
    if (tile.bands > 1) out += text(" bands ", tile.bands);
    if (tile.prefetch > 1) out += text(" prefetch ", tile.prefetch);
    if (tile.splits > 1) out += text(" splits ", tile.splits);
}

}  // namespace tessera
