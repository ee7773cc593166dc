#include "kernel/tile.h"

#include <algorithm>

#include "core/shape.h"

namespace tessera {

int Tile::room(const Capabilities& device) const {
    constexpr int kUnitBytes = 16;
    const int reserved = loop == Loop::Coopmat2 ? device.coopmat2_reserved_shared_bytes : 0;
    return (device.shared_bytes - reserved) / kUnitBytes - 1;
}

int Tile::band_rows() const { return round_up(ceil_div(m, bands), loop == Loop::Fragments ? 8 * parts_m : 1); }

int Tile::shared_units(bool with_window) const {
    if (loop == Loop::Subgroup) return 0;
    if (loop == Loop::Vector) return threads;
    const int rows = loop == Loop::Fragments ? m : m + n;
    const int staged = is_direct() ? 0
                       : is_halo() ? halo_room() * stages * row_units() / 9
                                   : rows * (stages * row_units() + row_padding());
    return keeps_sums() && !with_window ? staged : std::max(staged, parts_k * band_rows() * (n / 4 + 1));
}

const WindowStage* Tile::stage(const MatmulProblem& problem) const {
    return problem.then ? &*problem.then : is_halo() ? &problem.image.value() : nullptr;
}

int64_t Tile::row_tiles(const MatmulProblem& problem) const {
    const WindowStage* window = stage(problem);
    return window ? problem.m / (window->y.input * window->x.input) * window->patches(m, halo_room()).count
                  : ceil_div(problem.m, m);
}

bool Tile::can_serve(const MatmulProblem& problem, const Capabilities& device) const {
    if (is_direct() && loop == Loop::Coopmat2 && !problem.dense_halves) return false;
    if (loop == Loop::Vector && (m < problem.m || m >= 2 * problem.m)) return false;
    if ((is_halo() && !problem.image) || (integers && !problem.integers)) return false;
    if (problem.normalized) {
        const bool serves = loop == Loop::Vector || (loop == Loop::Fragments && is_direct() && m == 8);
        const int64_t own_units = problem.k * row_units() / k + threads / 4 + 4;
        return serves && shared_units() + own_units <= room(device);
    }
    if (!problem.then) return true;
    const int64_t tap_units = problem.then->weighted ? problem.then->taps() * n / 4 : 0;
    return loop != Loop::Subgroup && loop != Loop::Vector && !(is_direct() && loop == Loop::Coopmat2) && bands == 1 &&
           splits == 1 && threads % (n / 4) == 0 && m * n <= (is_halo() ? 64 : 32) * threads &&
           shared_units(true) + tap_units <= room(device) && row_tiles(problem) > 0;
}

int64_t Tile::chunks(const MatmulProblem& problem) const { return ceil_div(problem.k, int64_t{k} * splits); }

int64_t Tile::workgroups(const MatmulProblem& problem) const {
    return row_tiles(problem) * ceil_div(problem.n, n) * problem.batch * splits;
}

void append(std::string& out, const MatmulProblem& problem) {
    out += text(problem.m, "x", problem.n, "x", problem.k);
    if (problem.batch > 1) out += text(" batch ", problem.batch);
    const std::pair<bool, std::string_view> traits[] = {
        {!problem.matrix_units, " fp32"}, {!problem.shuffles, " unshuffled"},  {problem.dense_halves, " dense"},
        {!problem.packable, " unpacked"}, {problem.windowed, " windowed"},     {problem.scalar_loads, " unaligned"},
        {!problem.may_split, " unsplit"}, {problem.normalized, " normalized"}, {problem.integers, " int8"}};
    for (const auto& [holds, word] : traits) out += holds ? word : "";
    if (problem.weight_bits > 0) out += text(" ", problem.weight_bits, "-bit");
    if (const auto& image = problem.image) out += text(" image ", image->y.input, "x", image->x.input);
    if (const auto& then = problem.then) {
        out += text(then->weighted ? " depthwise " : " pool ", then->y.size, "x", then->x.size, "/", then->y.stride,
                    "x", then->x.stride, " of ", then->y.input, "x", then->x.input, " to ", then->y.output, "x",
                    then->x.output);
    }
}

void append(std::string& out, const Tile& tile) {
    out += text(name_of(tile.loop), tile.integers ? " int8" : "",
                tile.is_direct() ? " direct "
                : tile.is_halo() ? " halo "
                                 : " ",
                tile.m, "x", tile.n, "x", tile.k, " threads ", tile.threads);
    if (tile.loop == Loop::Fragments) out += text(" n-parts ", tile.parts_n);
    if (tile.parts_k > 1) out += text(" k-parts ", tile.parts_k);
    if (tile.stages > 1) out += text(" stages ", tile.stages);
    if (tile.bands > 1) out += text(" bands ", tile.bands);
    if (tile.prefetch > 1) out += text(" prefetch ", tile.prefetch);
    if (tile.splits > 1) out += text(" splits ", tile.splits);
}

}  // namespace tessera
