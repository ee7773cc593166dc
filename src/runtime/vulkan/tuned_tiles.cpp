#include "runtime/vulkan/tuned_tiles.h"

#include <sstream>

namespace tessera {
namespace {

constexpr std::string_view kNote = "tuned tiles";

constexpr int Tile::* kNumbers[] = {&Tile::m,       &Tile::n,        &Tile::k,        &Tile::parts_m,  &Tile::parts_n,
                                    &Tile::parts_k, &Tile::threads,  &Tile::stages,   &Tile::prefetch, &Tile::bands,
                                    &Tile::splits,  &Tile::matrix_m, &Tile::matrix_n, &Tile::matrix_k};

}  // namespace

TunedTiles::TunedTiles(Device& device) {
    std::istringstream lines(device.load_note(kNote).value_or(""));
    lines.imbue(std::locale::classic());
    for (std::string problem; std::getline(lines >> std::ws, problem);) {
        Tile tile;
        int loop = 0, staging = 0;
        lines >> loop >> staging >> tile.integers;
        for (const auto number : kNumbers) lines >> tile.*number;
        tile.loop = static_cast<Loop>(loop);
        tile.staging = static_cast<Staging>(staging);
        if (lines) tiles_[problem] = tile;
    }
}

std::optional<Tile> TunedTiles::find(const MatmulProblem& problem) const {
    const auto found = tiles_.empty() ? tiles_.end() : tiles_.find(text(problem));
    return found == tiles_.end() ? std::nullopt : std::optional(found->second);
}

void TunedTiles::save(Device& device) const {
    std::string lines;
    for (const auto& [problem, tile] : tiles_) {
        lines += text(problem, "\n", static_cast<int>(tile.loop), " ", static_cast<int>(tile.staging), " ",
                      int{tile.integers});
        for (const auto number : kNumbers) lines += text(" ", tile.*number);
        lines += "\n";
    }
    device.store_note(kNote, lines);
}

}  // namespace tessera
