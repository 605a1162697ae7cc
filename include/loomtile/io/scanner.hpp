// What the parsers of the two header languages, Python literals and JSON, have in common.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "loomtile/io/input_file.hpp"
#include "loomtile/io/stored_type.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// A position in a file's header. Whatever reads a token first passes over white space.
class scanner {
 public:
  /// Reads the `size` bytes at `offset`.
  scanner(const input_file& file, index_t offset, index_t size)
      : file_(file), offset_(offset), text_(file.text("the header", offset, size)) {}

  const input_file& file() const { return file_; }
  index_t end_in_file() const { return offset_ + static_cast<index_t>(text_.size()); }

  /// Throws an error that names the file and the position.
  [[noreturn]] LOOMTILE_COMPACT void fail(phrases cause) const {
    file_.fail({"bad header at byte ", offset_ + static_cast<index_t>(at_), ": ", join(cause)});
  }

  [[noreturn]] LOOMTILE_COMPACT void fail_expecting(const char* what) const {
    if (at_end()) fail({"expected ", what, ", found its end"});
    fail({"expected ", what, ", found ", escaped(rest().substr(0, 16))});
  }

  /// Takes the next byte, white space or not. If the header ends here, the error says that `goal`
  /// was expected.
  LOOMTILE_COMPACT char take_byte(const char* goal) {
    if (at_end()) fail_expecting(goal);
    return text_[at_++];
  }

  /// Takes the next byte, white space or not, if it is one of `choices`.
  LOOMTILE_COMPACT bool take_byte_of(const char* choices) {
    if (at_end() || !is_one_of(text_[at_], choices)) return false;
    ++at_;
    return true;
  }

  LOOMTILE_COMPACT std::string_view take_digits() {
    const std::size_t start = at_;
    while (peek() >= '0' && peek() <= '9') ++at_;
    return {text_.data() + start, at_ - start};
  }

  LOOMTILE_COMPACT void skip_space() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\r' || peek() == '\n') ++at_;
  }

  LOOMTILE_COMPACT bool next_is(const char* token) {
    skip_space();
    return peek() == token[0] && (token[1] == '\0' || has_at(text_, at_, token));
  }

  LOOMTILE_COMPACT bool take(const char* token) {
    if (!next_is(token)) return false;
    at_ += std::strlen(token);
    return true;
  }

  LOOMTILE_COMPACT void expect(const char* token) {
    if (!take(token)) fail_expecting(join({"`", token, "`"}).c_str());
  }

  LOOMTILE_COMPACT void expect_end() {
    skip_space();
    if (!at_end()) fail_expecting("its end");
  }

  /// A decimal extent or offset. It is below 10^18, so a sum of a few cannot overflow.
  LOOMTILE_COMPACT index_t take_size() {
    skip_space();
    const std::string_view digits = take_digits();
    if (digits.empty()) fail_expecting("a whole number of 0 or more");
    if (digits.size() > 18) fail({"the number ", escaped(digits), " is too large"});
    index_t value = 0;
    for (const char digit : digits) value = value * 10 + (digit - '0');
    return value;
  }

 private:
  /// The next byte, which at the end is the string's terminating zero.
  char peek() const { return text_[at_]; }
  bool at_end() const { return at_ == text_.size(); }
  std::string_view rest() const { return std::string_view(text_).substr(at_); }

  const input_file& file_;
  index_t offset_;
  std::string text_;
  std::size_t at_ = 0;
};

/// Reads a header that follows its own size: a little-endian integer of `width` bytes at `offset`.
LOOMTILE_COMPACT inline scanner scan_header(const input_file& file, index_t offset, int width,
                                            index_t limit) {
  const std::string field = file.text("the header's size", offset, width);
  const std::uint64_t size = bits_at(field.data(), width, std::endian::little);
  if (size > static_cast<std::uint64_t>(limit)) {
    file.fail({"claims a header of ", unsigned_text(size), " bytes, over the limit of ", limit});
  }
  return {file, offset + width, static_cast<index_t>(size)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
