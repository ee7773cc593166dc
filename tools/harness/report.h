#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tessera::harness {

struct Field {
    const char* key;
    std::variant<std::string, int64_t, double, bool> value;
};
using Record = std::vector<Field>;

/// Its rows have the same keys.
struct Table {
    const char* key;
    std::vector<Record> rows;
};

/// What a command has to say, once, for people and for programs.
struct Report {
    Record summary;
    std::vector<Table> tables;

    /// The summary, and then aligned tables.
    std::string to_text() const;
    /// One object on one line. Numbers that are not finite are null.
    std::string to_json() const;
};

inline double mebibytes(uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace tessera::harness
