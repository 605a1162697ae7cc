// JSON, read as it comes, with no tree: a caller takes what it knows and skips the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "loomtile/io/scanner.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// The most objects and arrays that may lie inside one another. Safetensors itself needs three.
inline constexpr int max_json_depth = 32;

inline void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::uint32_t first_byte[] = {0x00, 0xc0, 0xe0, 0xf0};
  int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(first_byte[following] | code >> (6 * following)));
  while (following-- > 0) text.push_back(static_cast<char>(0x80 | (code >> (6 * following) & 63)));
}

/// The four hexadecimal digits of a `\u` escape.
inline std::uint32_t take_utf16_unit(scanner& in) {
  constexpr std::string_view digits = "0123456789abcdefABCDEF";
  std::uint32_t unit = 0;
  for (int count = 0; count < 4; ++count) {
    const std::size_t digit = digits.find(in.take_byte("a hexadecimal digit"));
    if (digit == std::string_view::npos) in.fail({"\\u needs four hexadecimal digits"});
    unit = unit * 16 + static_cast<std::uint32_t>(digit < 16 ? digit : digit - 6);
  }
  return unit;
}

/// The character that an escape stands for, from after its backslash.
inline std::uint32_t take_json_escape(scanner& in) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  if (!in.take_byte_of("u")) {
    const std::size_t letter = letters.find(in.take_byte("an escape"));
    if (letter == std::string_view::npos) in.fail({"a string has an unknown escape"});
    return static_cast<std::uint32_t>(meanings[letter]);
  }
  const std::uint32_t high = take_utf16_unit(in);
  if (high < 0xd800 || high > 0xdfff) return high;
  const std::uint32_t low = in.take_byte_of("\\") && in.take_byte_of("u") ? take_utf16_unit(in) : 0;
  if (high > 0xdbff || low < 0xdc00 || low > 0xdfff) in.fail({"a string has a lone surrogate"});
  return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/// A string, with its escapes turned into UTF-8.
inline std::string take_json_string(scanner& in) {
  if (!in.take("\"")) in.fail_expecting("a string");
  std::string text;
  while (!in.take_byte_of("\"")) {
    const char c = in.take_byte("the end of a string");
    if (static_cast<unsigned char>(c) < 0x20) in.fail({"a string has a control character"});
    if (c == '\\') {
      append_utf8(text, take_json_escape(in));
    } else {
      text.push_back(c);
    }
  }
  return text;
}

/// Calls `take_item()` at each item of an array.
void take_json_array(scanner& in, auto&& take_item) {
  in.expect("[");
  if (in.take("]")) return;
  do {
    take_item();
  } while (in.take(","));
  in.expect("]");
}

/// Calls `take_value(key)` at each value of an object. A repeated key is refused, because readers
/// differ on which of the two counts.
void take_json_object(scanner& in, auto&& take_value) {
  in.expect("{");
  if (in.take("}")) return;
  std::set<std::string> keys;
  do {
    const auto [key, is_new] = keys.insert(take_json_string(in));
    if (!is_new) in.fail({"the key ", escaped(*key), " appears twice"});
    in.expect(":");
    take_value(*key);
  } while (in.take(","));
  in.expect("}");
}

inline void skip_json_number(scanner& in) {
  in.take("-");
  if (in.take_digits().empty()) in.fail_expecting("a value");
  if (in.take_byte_of(".") && in.take_digits().empty()) in.fail_expecting("a fraction");
  if (!in.take_byte_of("eE")) return;
  in.take_byte_of("+-");
  if (in.take_digits().empty()) in.fail_expecting("an exponent");
}

/// Checks and passes over any value, which lies inside `depth` objects and arrays.
inline void skip_json_value(scanner& in, int depth) {
  if (depth >= max_json_depth && (in.next_is("{") || in.next_is("["))) {
    in.fail({"objects and arrays nest deeper than the limit of ", max_json_depth});
  }
  if (in.next_is("{")) {
    take_json_object(in, [&](const std::string&) { skip_json_value(in, depth + 1); });
  } else if (in.next_is("[")) {
    take_json_array(in, [&] { skip_json_value(in, depth + 1); });
  } else if (in.next_is("\"")) {
    take_json_string(in);
  } else if (!in.take("true") && !in.take("false") && !in.take("null")) {
    skip_json_number(in);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
