// Replaces a tuning record's file, after checking that it is one. A mistake in the path must not
// cost the user a source file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "loomtile/io/input_file.hpp"
#include "loomtile/io/output_file.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a record's first comment begins.
inline constexpr std::string_view record_mark = "// A loomtile tuning record";
inline constexpr index_t max_record_bytes = index_t{1} << 24;
inline constexpr std::string_view white_space = " \t\r\n";

/// Passes over white space and comments from `at`, up to `stop` or any code.
constexpr std::size_t skip_blanks(std::string_view text, std::size_t at, std::string_view stop) {
  while ((at = text.find_first_not_of(white_space, at)) < text.size()) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with(stop)) return at;
    if (rest.starts_with("//")) {
      at = text.find_first_of("\r\n", at);
    } else if (rest.starts_with("/*")) {
      at += rest.substr(0, rest.find("*/", 2)).size() + 2;
    } else {
      return at;
    }
  }
  return text.size();
}

/// Returns the user's comments above the old record, such as a licence, which the new record must
/// keep. Throws if the file holds anything but those and a record.
inline std::string heading_to_keep(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(std::filesystem::absolute(path).parent_path()))
    fail({"tune: the folder of ", path.string(), " does not exist"});
  if (!std::filesystem::exists(path)) return {};
  const auto refuse = [&](std::string_view fault) {
    fail({"tune: ", path.string(), fault, ". Remove it, or choose another path"});
  };
  constexpr std::string_view is_another = " exists and is not a tuning record";
  if (!std::filesystem::is_regular_file(path)) refuse(is_another);
  const io::disk_file file(path);
  if (file.size() > max_record_bytes) refuse(is_another);
  std::string text = file.text("it", 0, file.size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    refuse(" is saved as UTF-16, and compilers need UTF-8");
  if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
      text.starts_with(byte_order_mark))
    text.erase(0, byte_order_mark.size());
  text.erase(0, text.find_first_not_of(white_space));
  if (text.empty()) return {};

  const std::size_t start = skip_blanks(text, 0, record_mark);
  if (!std::string_view(text).substr(start).starts_with(record_mark)) refuse(is_another);
  // A record is a `#pragma`, an `#include` and one statement.
  int directives = 0;
  bool has_ended = false;
  for (std::size_t at = start; (at = skip_blanks(text, at, ";")) < text.size(); ++at) {
    if (has_ended) refuse(" has other code after its tuning record");
    if (text[at] == '#' && ++directives > 2) refuse(" has preprocessor lines of its own");
    has_ended = text[at] == ';';
  }
  text.resize(start);
  std::erase(text, '\r');
  return text;
}

inline void replace_file(const std::filesystem::path& path, const std::string& text) {
  io::output_file file(path);
  file.write(text.data(), text.size());
  file.commit();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
