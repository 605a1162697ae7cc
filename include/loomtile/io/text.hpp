// Text that came from a file, made fit for messages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// Messages show, and `edit_distance` compares, no more of a text than this.
inline constexpr std::size_t max_shown_bytes = 256;

LOOMTILE_COMPACT inline bool is_one_of(char c, std::string_view choices) {
  return choices.find(c) != std::string_view::npos;
}

/// Whether `part` stands in `text` at `position`, which may be past the end.
LOOMTILE_NOINLINE inline bool has_at(std::string_view text, std::size_t position,
                                     std::string_view part) {
  return position <= text.size() && text.substr(position, part.size()) == part;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return has_at(text, text.size() - end.size(), end);
}

/// `bytes` in quotes, as printable ASCII, so that a file cannot write to a terminal or forge a log.
LOOMTILE_NOINLINE inline std::string escaped(std::string_view bytes) {
  constexpr const char* hex = "0123456789abcdef";
  char text[4 * max_shown_bytes]{};
  char* end = text;
  for (const char c : bytes.substr(0, max_shown_bytes)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_printable = byte >= 0x20 && byte <= 0x7e;
    if (!is_printable || c == '"' || c == '\\') *end++ = '\\';
    *end++ = is_printable ? c : 'x';
    if (is_printable) continue;
    *end++ = hex[byte >> 4];
    *end++ = hex[byte & 15];
  }
  return join({"\"", std::string_view(text, static_cast<std::size_t>(end - text)),
               bytes.size() > max_shown_bytes ? "\"..." : "\""});
}

/// In decimal. A `phrase` alone would show a value of 2^63 or more as negative.
LOOMTILE_COMPACT inline std::string unsigned_text(std::uint64_t value) {
  return join({value < 10 ? phrase("") : phrase(value / 10), value % 10});
}

/// The fewest insertions, removals and replacements of one byte that turn `a` into `b`.
LOOMTILE_COMPACT inline index_t edit_distance(std::string_view a, std::string_view b) {
  a = a.substr(0, max_shown_bytes);
  b = b.substr(0, max_shown_bytes);
  index_t row[max_shown_bytes + 1];
  for (std::size_t j = 0; j <= b.size(); ++j) row[j] = static_cast<index_t>(j);
  for (const char c : a) {
    index_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const index_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = min_of(replaced, min_of(row[j], row[j - 1]) + 1);
    }
  }
  return row[b.size()];
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
