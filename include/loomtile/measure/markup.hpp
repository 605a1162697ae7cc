// Puts users' names into JSON and XML, so that they stay text whatever bytes they have.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>

#include "loomtile/core/message.hpp"
#include "loomtile/io/json.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr char32_t replacement_character = 0xfffd;

/// The characters of UTF-8 text. A byte that is part of none becomes the replacement character.
inline std::u32string characters_of(std::string_view text) {
  constexpr char32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
  std::u32string characters;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(first));  // 0 for ASCII
    bool is_valid = length != 1 && length <= 4 && length <= text.size();
    char32_t code = first & (0x7fU >> length);
    for (std::size_t place = 1; is_valid && place < length; ++place) {
      const auto next = static_cast<unsigned char>(text[place]);
      is_valid = next >> 6U == 2;
      code = code << 6U | (next & 0x3fU);
    }
    is_valid = is_valid && code >= least_of_length[length] && code <= 0x10ffff &&
               (code < 0xd800 || code > 0xdfff);
    characters += is_valid ? code : replacement_character;
    text.remove_prefix(is_valid && length > 0 ? length : 1);
  }
  return characters;
}

/// With its quotes.
inline std::string json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char32_t code : characters_of(text)) {
    if (code < ' ') {
      quoted += {'\\', 'u', '0', '0', hex[code / 16], hex[code % 16]};
    } else {
      if (code == '"' || code == '\\') quoted += '\\';
      io::append_utf8(quoted, code);
    }
  }
  return quoted + '"';
}

/// For an element or an attribute. XML cannot hold most control characters, so they all become the
/// symbols that Unicode has for them.
inline std::string xml_text(std::u32string_view text) {
  constexpr char32_t first_control_symbol = 0x2400;
  std::string escaped;
  for (char32_t code : text) {
    if (code < ' ') code += first_control_symbol;
    if (code == 0xfffe || code == 0xffff) code = replacement_character;
    const bool is_plain = code < 0x7f && !io::is_one_of(static_cast<char>(code), "<>&\"'");
    escaped += is_plain ? std::string(1, static_cast<char>(code))
                        : join({"&#", static_cast<int>(code), ";"});
  }
  return escaped;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
