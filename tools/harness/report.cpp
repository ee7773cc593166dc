#include "harness/report.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.h"

namespace tessera::harness {
namespace {

using Json = nlohmann::ordered_json;

std::string spelled(const std::string& value) { return value; }
std::string spelled(int64_t value) { return text(value); }
std::string spelled(bool value) { return value ? "yes" : "no"; }
std::string spelled(double value) {
    char digits[32];
    std::snprintf(digits, sizeof digits, std::abs(value) < 100 || std::abs(value) > 1e9 ? "%.3g" : "%.0f", value);
    return digits;
}
std::string spelled(const Field& field) {
    return std::visit([](const auto& value) { return spelled(value); }, field.value);
}

/// Columns are as wide as their widest cell. `is_number` says which are aligned to the right.
std::string aligned(const std::vector<std::vector<std::string>>& rows, const std::vector<bool>& is_number) {
    std::vector<size_t> widths(is_number.size());
    for (const auto& row : rows)
        for (size_t i = 0; i < row.size(); i++) widths[i] = std::max(widths[i], row[i].size());
    std::string lines;
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); i++) {
            const std::string padding(widths[i] - row[i].size(), ' ');
            lines += is_number[i] ? text(padding, row[i], "  ") : text(row[i], padding, "  ");
        }
        lines.erase(lines.find_last_not_of(' ') + 1) += '\n';
    }
    return lines;
}

std::string table_text(const Table& table) {
    if (table.rows.empty()) return {};
    std::vector<std::vector<std::string>> rows(1);
    std::vector<bool> is_number;
    for (const Field& field : table.rows[0]) {
        rows[0].emplace_back(field.key);
        is_number.push_back(std::holds_alternative<int64_t>(field.value) ||
                            std::holds_alternative<double>(field.value));
    }
    for (const Record& record : table.rows) {
        rows.emplace_back();
        for (const Field& field : record) rows.back().push_back(spelled(field));
    }
    return "\n" + aligned(rows, is_number);
}

Json json_of(const Record& record) {
    Json object = Json::object();
    for (const Field& field : record) std::visit([&](const auto& value) { object[field.key] = value; }, field.value);
    return object;
}

}  // namespace

std::string Report::to_text() const {
    std::vector<std::vector<std::string>> rows;
    for (const Field& field : summary) rows.push_back({field.key, spelled(field)});
    std::string lines = aligned(rows, {false, false});
    for (const Table& table : tables) lines += table_text(table);
    return lines;
}

std::string Report::to_json() const {
    Json object = json_of(summary);
    for (const Table& table : tables) {
        Json& rows = object[table.key] = Json::array();
        for (const Record& record : table.rows) rows.push_back(json_of(record));
    }
    return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tessera::harness
