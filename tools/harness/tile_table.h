#pragma once

#include "harness/report.h"
#include "runtime/vulkan/tuner.h"

namespace tessera::harness {

inline void add_tile_rows(std::span<const TileTime> times, Table& table) {
    for (const auto& [problem, tile, microseconds] : times) {
        table.rows.push_back({{"us", microseconds},
                              {"workgroups", tile.workgroups(problem)},
                              {"product", text(problem)},
                              {"tile", text(tile)}});
    }
}

}  // namespace tessera::harness
