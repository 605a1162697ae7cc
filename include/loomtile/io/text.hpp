// Text that came from a file, made fit for messages.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// Messages show, and `edit_distance` compares, no more of a text than this.
inline constexpr std::size_t max_shown_bytes = 256;

/// `bytes` in quotes, as printable ASCII, so that a file cannot write to a terminal or forge a log.
inline std::string escaped(std::string_view bytes) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string text = "\"";
  for (const char c : bytes.substr(0, max_shown_bytes)) {
    const std::size_t byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte > 0x7e) {
      text.append({'\\', 'x', hex[byte >> 4], hex[byte & 15]});
    } else {
      if (c == '"' || c == '\\') text.push_back('\\');
      text.push_back(c);
    }
  }
  return text.append(bytes.size() > max_shown_bytes ? "\"..." : "\"");
}

/// The fewest insertions, removals and replacements of one byte that turn `a` into `b`.
inline index_t edit_distance(std::string_view a, std::string_view b) {
  a = a.substr(0, max_shown_bytes);
  b = b.substr(0, max_shown_bytes);
  std::vector<index_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = static_cast<index_t>(j);
  for (const char c : a) {
    index_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const index_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = min_of(replaced, min_of(row[j], row[j - 1]) + 1);
    }
  }
  return row.back();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
