#include "kernel/tile.h"

#include <algorithm>

#include "core/shape.h"

namespace tessera {

int Tile::room(const Capabilities& device) const {
    constexpr int kUnitBytes = 16;
    const int reserved = loop == Loop::Coopmat2 ? device.coopmat2_reserved_shared_bytes : 0;
    return (device.shared_bytes - reserved) / kUnitBytes - 1;
}

int Tile::shared_units() const {
    if (loop == Loop::Subgroup) return 0;
    if (loop == Loop::Vector) return threads;
    const int staging = direct ? 0 : (loop == Loop::Fragments ? m : m + n) * (stages * row_units() + row_padding());
    return std::max(staging, parts_k * (m / bands) * (n / 4 + 1));
}

int64_t MatmulProblem::row_tiles(int rows) const {
    return then ? m / (then->y.input * then->x.input) * then->patches(rows).count : ceil_div(m, rows);
}

bool Tile::can_serve(const MatmulProblem& problem, const Capabilities& device) const {
    if (direct && loop == Loop::Coopmat2 && !problem.dense_halves) return false;
    if (loop == Loop::Vector && (m < problem.m || m >= 2 * problem.m)) return false;
    if (!problem.then) return true;
    const WindowStage& stage = *problem.then;
    const int64_t tap_units = stage.weighted ? stage.taps() * n / 4 : 0;
    return loop != Loop::Subgroup && loop != Loop::Vector && !(direct && loop == Loop::Coopmat2) && bands == 1 &&
           splits == 1 && threads % (n / 4) == 0 && m * n <= 32 * threads &&
           shared_units() + tap_units <= room(device) && stage.patches(m).count > 0;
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
    if (tile.variant) out += text(" variant ", tile.variant);
    if (tile.splits > 1) out += text(" splits ", tile.splits);
}

}  // namespace tessera
