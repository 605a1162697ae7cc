// Test data that is kept outside the repository, in the folder that LOOMTILE_TEST_DATA names.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace support {

/// The data's folder, or nothing if the variable is not set or names no folder.
inline std::optional<std::filesystem::path> shared_data() {
  const char* folder = std::getenv("LOOMTILE_TEST_DATA");
  std::error_code absent;
  if (folder == nullptr || !std::filesystem::is_directory(folder, absent)) return std::nullopt;
  return folder;
}

/// Skips a test case where the data is absent: `TEST_CASE("..." * support::needs_shared_data())`.
inline doctest::skip needs_shared_data() {
  static const bool absent = [] {
    if (shared_data()) return false;
    // Not on standard output, which build tools parse as the list of test cases.
    std::fputs(
        "Tests that need the shared data were skipped: set LOOMTILE_TEST_DATA to its folder.\n",
        stderr);
    return true;
  }();
  return doctest::skip(absent);
}

/// The parts of `text` between separators, empty ones included.
inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back().push_back(c);
    }
  }
  return parts;
}

/// One row of a table: the text under each column's name.
using tsv_row = std::map<std::string, std::string>;

/// The rows of a tab-separated file whose first line names the columns. Empty lines are passed
/// over, and the cells that a short row lacks are empty.
inline std::vector<tsv_row> read_tsv(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  std::vector<std::string> columns;
  std::vector<tsv_row> rows;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) continue;
    std::vector<std::string> cells = split(line, '\t');
    if (columns.empty()) {
      columns = cells;
      continue;
    }
    if (cells.size() > columns.size()) {
      throw std::runtime_error(path.string() + " has a row with more cells than columns: " + line);
    }
    cells.resize(columns.size());
    tsv_row& row = rows.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i) row[columns[i]] = cells[i];
  }
  return rows;
}

}  // namespace support
