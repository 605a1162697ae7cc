// Draws each kernel of a profile against its limit, as SVG.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>

#include "loomtile/measure/markup.hpp"
#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/measure/record_file.hpp"
#include "loomtile/measure/stage_times.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Each kernel has a row of the same height, with two bars. One is its time, to a common scale,
/// with its limit inside. The other is its share of the limit, which shows for short kernels too.
class chart_writer {
 public:
  explicit chart_writer(const bench::stage_times& times) {
    for (const bench::stage_time& row : times.rows) {
      total_ += row.seconds;
      longest_ = std::max({longest_, row.seconds, row.seconds > 0 ? row.limit_seconds() : 0});
    }
    const double height = first_row + row_height * static_cast<double>(times.rows.size()) + 12;
    out_ << std::fixed << std::setprecision(1) << R"(<svg xmlns="http://www.w3.org/2000/svg" )"
         << R"(width=")" << width << R"(" height=")" << height << R"(" viewBox="0 0 )" << width
         << ' ' << height << R"(" font-family="Helvetica, Arial, sans-serif" font-size="12">)"
         << '\n';
    box(0, 0, width, height, "white");
    write_heading(times);
    int number = 0;
    for (const bench::stage_time& row : times.rows) write_row(row, ++number);
    out_ << "</svg>\n";
  }

  std::string text() const { return out_.str(); }

 private:
  static constexpr double width = 1120, margin = 12, first_row = 84, row_height = 20;
  static constexpr double name_left = 48, result_left = 356, time_left = 580, time_width = 280;
  static constexpr double share_left = 930, share_width = 100;
  static constexpr std::size_t longest_name = 44, longest_result = 22,
                               longest_title = 70;  ///< in characters
  static constexpr const char* grey = "#c4c8cc";
  static constexpr const char* blue = "#0072b2";
  static constexpr const char* orange = "#e69f00";
  static constexpr const char* flush_right = R"( text-anchor="end")";
  static constexpr const char* bold = R"( font-weight="bold")";

  static std::string decimal(double value, int places) {
    std::ostringstream text = plain_stream();
    text << std::fixed << std::setprecision(places) << value;
    return text.str();
  }

  static std::string microseconds(double seconds) {
    return decimal(seconds * 1e6, seconds < 1e-5 ? 2 : seconds < 1e-3 ? 1 : 0) + " \xc2\xb5s";
  }

  static std::string percent(double share) {
    return decimal(100 * share, share < 0.1 ? 1 : 0) + '%';
  }

  /// A text that is too long loses its end.
  static std::string shortened(std::string_view text, std::size_t most) {
    std::u32string characters = characters_of(text);
    if (characters.size() > most) characters = characters.substr(0, most - 1) + U'\u2026';
    return xml_text(characters);
  }

  /// However narrow, it shows.
  void box(double x, double y, double across, double down, const char* colour) {
    out_ << R"(<rect x=")" << x << R"(" y=")" << y << R"(" width=")" << std::max(across, 0.5)
         << R"(" height=")" << down << R"(" fill=")" << colour << "\"/>\n";
  }

  void label(double x, double y, std::string_view text, const char* style = "",
             std::size_t most = std::string_view::npos) {
    out_ << R"(<text x=")" << x << R"(" y=")" << y << '"' << style << '>' << shortened(text, most)
         << "</text>\n";
  }

  void write_heading(const bench::stage_times& times) {
    label(margin, 24, times.name, R"( font-size="15" font-weight="bold")", longest_title);
    label(width - margin, 24,
          join({"kernels: ", microseconds(total_), " on ",
                times.is_on_device   ? "a GPU"
                : times.threads == 1 ? "1 thread"
                                     : join({times.threads, " threads"})}),
          flush_right);
    const auto key = [&](double x, const char* colour, const char* meaning) {
      box(x, 38, 12, 12, colour);
      label(x + 18, 48, meaning);
    };
    key(margin, grey, times.is_on_device ? "time (a GPU's limits are not measured)" : "time");
    label(name_left, first_row - 8, "kernel", bold);
    label(result_left, first_row - 8, "result", bold);
    label(time_left, first_row - 8, "time", bold);
    if (times.is_on_device) return;
    key(80, blue, "limit, if bound by compute: operations at the peak");
    key(420, orange, "limit, if bound by memory: bytes at the copy bandwidth");
    label(share_left - 36, first_row - 8, "share of the limit", bold);
    label(share_left + share_width + 10, first_row - 8, "bound by", bold);
  }

  void write_row(const bench::stage_time& row, int number) {
    const double top = first_row + row_height * (number - 1);
    const double baseline = top + 14;
    const std::string details = join(
        {row.operators, ": ", decimal(row.operations, 0), " operations, ", decimal(row.bytes, 0),
         " bytes", row.bound_by().empty() ? "" : ", limit " + microseconds(row.limit_seconds())});
    out_ << "<g><title>" << xml_text(characters_of(details)) << "</title>\n";
    box(0, top, width, row_height, number % 2 == 1 ? "#f4f5f6" : "white");
    label(name_left - 10, baseline, join({number}), flush_right);
    label(result_left, baseline, join({row.result}), "", longest_result);
    // A viewport of its own keeps a name with wide characters off the next column.
    out_ << R"(<svg width=")" << result_left - 8 << R"(" height=")" << top + row_height << "\">\n";
    label(name_left, baseline, row.operators, "", longest_name);
    out_ << "</svg>\n";
    label(time_left - 8, baseline, row.seconds > 0 ? microseconds(row.seconds) : "did not run",
          flush_right);
    if (row.seconds > 0) box(time_left, top + 3, time_width * row.seconds / longest_, 14, grey);
    if (const double share = row.share_of_limit(); share > 0) {
      const char* const colour = row.bound_by() == "compute" ? blue : orange;
      box(time_left, top + 6, time_width * row.limit_seconds() / longest_, 8, colour);
      label(share_left - 6, baseline, percent(share), flush_right);
      box(share_left, top + 3, share_width, 14, grey);
      box(share_left, top + 6, share_width * std::min(share, 1.0), 8, colour);
      label(share_left + share_width + 10, baseline, row.bound_by());
    }
    out_ << "</g>\n";
  }

  std::ostringstream out_ = plain_stream();
  double total_ = 0;
  double longest_ = 0;
};

}  // namespace detail

namespace bench {

/// A chart of each kernel's time against its limit, as an SVG document that needs no other file.
inline std::string to_chart(const stage_times& times) { return detail::chart_writer(times).text(); }

/// Writes `to_chart(times)` to a file, whole or not at all. It throws `error` if it cannot.
inline void save_chart(const std::filesystem::path& path, const stage_times& times) {
  detail::replace_file(path, to_chart(times));
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
