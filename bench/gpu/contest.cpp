#include "gpu/contest.hpp"

#include <loomtile/measure/timing.hpp>
#include <stdexcept>

namespace bench::gpu {

bool is_within(double error, double tolerance) { return error <= tolerance || !runs_kernels(); }

void contest::enter(contender entry, const device_tensor& expected, double tolerance) {
  replay graph(entry.enqueue);
  entry.output.poison();
  graph.microseconds();
  if (const double error = relative_error(entry.output, expected); !is_within(error, tolerance))
    throw std::runtime_error(entry.side + " " + entry.method + " is off by " +
                             std::to_string(error));
  entries_.push_back(std::move(entry));
  graphs_.push_back(std::move(graph));
}

std::vector<fields> contest::results() const {
  const auto times = loomtile::detail::time_in_turns(
      graphs_.size(), {.rounds = timed_rounds, .seconds = 0},
      [&](std::size_t number) { return graphs_[number].microseconds(); });
  std::vector<fields> lines;
  lines.reserve(times.size());
  for (const contender& entry : entries_)
    lines.push_back(result_of(entry.side, entry.method, times[lines.size()]));
  return lines;
}

fields result_of(const std::string& side, const std::string& method,
                 const std::vector<double>& microseconds) {
  const double median = loomtile::detail::quantile(microseconds, 0.5);
  fields line{{"side", side}, {"method", method}};
  if (runs_kernels()) line.emplace_back("microseconds", std::to_string(median));
  return line;
}

}  // namespace bench::gpu
