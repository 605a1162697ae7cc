// JSON, read as it comes, with no tree: a caller takes what it knows and skips the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "loomtile/io/ordering.hpp"
#include "loomtile/io/scanner.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// The most objects and arrays that may lie inside one another. Safetensors itself needs three.
inline constexpr int max_json_depth = 32;

LOOMTILE_COMPACT inline void append_utf8(std::string& text, std::uint32_t code) {
  constexpr std::uint32_t first_byte[] = {0x00, 0xc0, 0xe0, 0xf0};
  int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(first_byte[following] | code >> (6 * following)));
  while (following-- > 0) text.push_back(static_cast<char>(0x80 | (code >> (6 * following) & 63)));
}

/// The four hexadecimal digits of a `\u` escape.
LOOMTILE_COMPACT inline std::uint32_t take_utf16_unit(scanner& in) {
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
LOOMTILE_COMPACT inline std::uint32_t take_json_escape(scanner& in) {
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
LOOMTILE_COMPACT inline std::string take_json_string(scanner& in) {
  if (!in.take("\"")) in.fail_expecting("a string");
  std::string text;
  while (true) {
    const char c = in.take_byte("the end of a string");
    if (c == '"') return text;
    if (static_cast<unsigned char>(c) < 0x20) in.fail({"a string has a control character"});
    if (c == '\\') {
      append_utf8(text, take_json_escape(in));
    } else {
      text.push_back(c);
    }
  }
}

/// Steps through an array or an object. The caller takes each item:
/// `for (json_list list(in, "[", "]"); list.next();) take_item(in);`
class json_list {
 public:
  json_list(scanner& in, const char* open, const char* close) : in_(in), close_(close) {
    in.expect(open);
  }

  /// Moves to the next item, or takes the closing bracket and returns false.
  LOOMTILE_COMPACT bool next() {
    if (std::exchange(at_start_, false)) return !in_.take(close_);
    if (in_.take(",")) return true;
    in_.expect(close_);
    return false;
  }

 private:
  scanner& in_;
  const char* close_;
  bool at_start_ = true;
};

/// Steps through an object. A repeated key is refused, because readers differ on which of the two
/// counts.
class json_object {
 public:
  LOOMTILE_COMPACT explicit json_object(scanner& in) : in_(in), items_(in, "{", "}") {}

  /// Takes the next key, whose value the caller must then take. Null after the closing brace.
  LOOMTILE_COMPACT const std::string* next_key() {
    if (!items_.next()) return nullptr;
    const auto [key, is_new] = add_entry(keys_, take_json_string(in_), keys_.size());
    if (!is_new) in_.fail({"the key ", escaped(key->first), " appears twice"});
    in_.expect(":");
    return &key->first;
  }

 private:
  scanner& in_;
  json_list items_;
  name_index keys_;
};

LOOMTILE_COMPACT inline void skip_json_number(scanner& in) {
  in.take("-");
  if (in.take_digits().empty()) in.fail_expecting("a value");
  if (in.take_byte_of(".") && in.take_digits().empty()) in.fail_expecting("a fraction");
  if (!in.take_byte_of("eE")) return;
  in.take_byte_of("+-");
  if (in.take_digits().empty()) in.fail_expecting("an exponent");
}

/// Checks and passes over any value, which lies inside `depth` objects and arrays.
LOOMTILE_COMPACT inline void skip_json_value(scanner& in, int depth) {
  if (depth >= max_json_depth && (in.next_is("{") || in.next_is("["))) {
    in.fail({"objects and arrays nest deeper than the limit of ", max_json_depth});
  }
  if (in.next_is("{")) {
    for (json_object object(in); object.next_key() != nullptr;) skip_json_value(in, depth + 1);
  } else if (in.next_is("[")) {
    for (json_list array(in, "[", "]"); array.next();) skip_json_value(in, depth + 1);
  } else if (in.next_is("\"")) {
    take_json_string(in);
  } else if (!in.take("true") && !in.take("false") && !in.take("null")) {
    skip_json_number(in);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
