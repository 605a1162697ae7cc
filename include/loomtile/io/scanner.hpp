// What the parsers of the two header languages, Python literals and JSON, have in common.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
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
  [[noreturn]] void fail(phrases cause) const {
    file_.fail({"bad header at byte ", offset_ + static_cast<index_t>(at_), ": ", join(cause)});
  }

  [[noreturn]] void fail_expecting(std::string_view what) const {
    const std::string found = rest().empty() ? "its end" : escaped(rest().substr(0, 16));
    fail({"expected ", what, ", found ", found});
  }

  /// Takes the next byte, white space or not, on the way to `goal`.
  char take_byte(std::string_view goal) {
    if (rest().empty()) fail_expecting(goal);
    return text_[at_++];
  }

  /// Takes the next byte, white space or not, if it is one of `choices`.
  bool take_byte_of(std::string_view choices) {
    if (rest().empty() || choices.find(text_[at_]) == std::string_view::npos) return false;
    ++at_;
    return true;
  }

  /// Takes as many of `choices` as come next.
  std::string_view take_run_of(std::string_view choices) {
    const std::string_view run = rest().substr(0, rest().find_first_not_of(choices));
    at_ += run.size();
    return run;
  }

  std::string_view take_digits() { return take_run_of("0123456789"); }
  void skip_space() { take_run_of(" \t\r\n"); }

  bool next_is(std::string_view token) {
    skip_space();
    return rest().starts_with(token);
  }

  bool take(std::string_view token) {
    if (!next_is(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail_expecting(join({"`", token, "`"}));
  }

  void expect_end() {
    skip_space();
    if (!rest().empty()) fail_expecting("its end");
  }

  /// A decimal extent or offset. It is below 10^18, so a sum of a few cannot overflow.
  index_t take_size() {
    skip_space();
    const std::string_view digits = take_digits();
    if (digits.empty()) fail_expecting("a whole number of 0 or more");
    if (digits.size() > 18) fail({"the number ", escaped(digits), " is too large"});
    index_t value = 0;
    for (const char digit : digits) value = value * 10 + (digit - '0');
    return value;
  }

 private:
  std::string_view rest() const { return std::string_view(text_).substr(at_); }

  const input_file& file_;
  index_t offset_;
  std::string text_;
  std::size_t at_ = 0;
};

/// Reads a header that follows its own size: a little-endian integer of `width` bytes at `offset`.
inline scanner scan_header(const input_file& file, index_t offset, int width, index_t limit) {
  const std::string field = file.text("the header's size", offset, width);
  const std::uint64_t size = bits_at(field.data(), width, std::endian::little);
  if (size > static_cast<std::uint64_t>(limit)) {
    file.fail({"claims a header of ", std::to_string(size), " bytes, over the limit of ", limit});
  }
  return {file, offset + width, static_cast<index_t>(size)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
