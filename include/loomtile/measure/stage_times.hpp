// What `profile` gives: a row for each kernel, and the slices of one run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "loomtile/core/message.hpp"
#include "loomtile/measure/plain_stream.hpp"

namespace loomtile::inline LOOMTILE_ISA::bench {

/// One kernel's time, and the limit that the processor sets to it. A GPU's kernels have no limit
/// here: both its parts are zero.
struct stage_time {
  /// The kernel's limit: the longer of `compute_seconds` and `memory_seconds`.
  double limit_seconds() const { return std::max(compute_seconds, memory_seconds); }
  /// The limit over the time, so 1 at the limit. It is 0 for a kernel that did not run.
  double share_of_limit() const { return seconds > 0 ? limit_seconds() / seconds : 0; }
  /// Which of the two is the limit: "compute" or "memory". It is empty if there is none.
  std::string_view bound_by() const {
    if (limit_seconds() == 0) return "";
    return compute_seconds >= memory_seconds ? "compute" : "memory";
  }
  /// For `auto [operators, seconds, operations] = row`, which takes only those three.
  template <std::size_t Place>
  auto& get() {
    return std::get<Place>(std::tie(operators, seconds, operations));
  }
  /// The same for a constant row.
  template <std::size_t Place>
  const auto& get() const {
    return std::get<Place>(std::tie(operators, seconds, operations));
  }

  std::string operators;       ///< their names, joined by " + " as in `explain`
  double seconds;              ///< the median time, or 0 if the kernel did not run
  double operations;           ///< counted as by `subject`
  double bytes = 0;            ///< of the tensors that it reads and stores, each element once
  double compute_seconds = 0;  ///< what its operations take at the peak of all the run's threads
  double memory_seconds = 0;   ///< what its bytes take at their copy bandwidth
  extents result{};  ///< the extents of the last value that it computes, which tell the layer
};

/// A stretch of one thread's time in a trace. Those of a thread are disjoint or nested.
struct trace_slice {
  std::string category;   ///< "run", "kernel", "task", "packing", "call" or "idle"
  std::string name;       ///< of a kernel or a task: its operators
  int thread = 0;         ///< 0 is the caller's, and the rest count up as they first get work
  double begin = 0;       ///< in seconds from the start of the run
  double end = 0;         ///< likewise
  int kernel = 0;         ///< the row that it belongs to, counted from 1, or else 0
  double operations = 0;  ///< of a task: estimated from its share of the output
  double bytes = 0;       ///< likewise
  std::string part{};     ///< of a task: the items, rows, columns and channels that it computes
};

/// A profile: the times of a pipeline's kernels, and a trace of one run.
struct stage_times {
  /// Prints a table with a line for each kernel.
  friend std::ostream& operator<<(std::ostream& out, const stage_times& table) {
    double total = 0;
    for (const stage_time& row : table.rows) total += row.seconds;
    std::ostringstream text = detail::plain_stream();
    text << std::fixed << "microseconds   share  G ops/s  of limit  bound by  kernel\n";
    int number = 0;
    for (const stage_time& row : table.rows) {
      text << std::setprecision(2) << std::setw(12) << row.seconds * 1e6 << std::setprecision(1)
           << std::setw(7) << (total > 0 ? 100 * row.seconds / total : 0) << '%' << std::setw(9)
           << (row.seconds > 0 ? row.operations / row.seconds / 1e9 : 0);
      if (row.share_of_limit() > 0) {
        text << std::setw(9) << 100 * row.share_of_limit() << '%' << std::setw(10)
             << row.bound_by();
      } else {
        text << std::setw(10) << '-' << std::setw(10) << '-';
      }
      text << "  " << ++number << ": " << row.operators << detail::join({" to ", row.result})
           << '\n';
    }
    text << std::setprecision(2) << std::setw(12) << total * 1e6 << "  in all\n";
    return out << text.str();
  }
  /// For `auto [rows] = times`, which takes only those.
  template <std::size_t Place>
  auto& get() {
    return rows;
  }
  /// The same for a constant profile.
  template <std::size_t Place>
  const auto& get() const {
    return rows;
  }

  /// The kernels, in the order of `explain`. Calls of back ends are not among them.
  std::vector<stage_time> rows;
  std::string name{};         ///< the subject's
  int threads = 1;            ///< how many the runs could use
  bool is_on_device = false;  ///< whether the kernels ran on a GPU
  /// One typical run. A slice comes before those that it holds.
  std::vector<trace_slice> slices{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::bench

// Users' structured bindings name just these members, whatever others the types have.
template <>
struct std::tuple_size<loomtile::bench::stage_time> : std::integral_constant<std::size_t, 3> {};
template <std::size_t Place>
struct std::tuple_element<Place, loomtile::bench::stage_time>
    : std::tuple_element<Place, std::tuple<std::string, double, double>> {};
template <>
struct std::tuple_size<loomtile::bench::stage_times> : std::integral_constant<std::size_t, 1> {};
template <>
struct std::tuple_element<0, loomtile::bench::stage_times> {
  using type = std::vector<loomtile::bench::stage_time>;
};
