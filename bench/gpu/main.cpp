// Times each row on the GPU beside cuDNN, and prints a table in Markdown. Arguments pick rows.
#include <algorithm>
#include <cstdio>
#include <loomtile/measure/timing.hpp>
#include <optional>
#include <stdexcept>

#include "gpu/side.hpp"

namespace bench::gpu {
namespace {

constexpr int rounds = 15;

/// A contender whose output was found to be right.
struct timed : contender {
  timed(contender&& entry, const row_data& data, precision products)
      : contender(std::move(entry)), calls(enqueue) {
    output.poison();
    calls.microseconds();
    const double error = relative_error(output, data.values.back());
    if (!(error <= tolerance_of(products)))
      throw std::runtime_error(method + " is off by " + std::to_string(error));
  }

  replay calls;
  double median = 0;  ///< the microseconds of one call
};

/// Gives each contender of both libraries its median.
void time_in_turns(std::vector<timed>& ours, std::vector<timed>& theirs) {
  const auto form = [&](std::size_t number) -> timed& {
    return number < ours.size() ? ours[number] : theirs[number - ours.size()];
  };
  const auto times = loomtile::detail::time_in_turns(
      ours.size() + theirs.size(), {.rounds = rounds, .seconds = 0},
      [&](std::size_t number) { return form(number).calls.microseconds(); });
  for (std::size_t number = 0; number < times.size(); ++number)
    form(number).median = loomtile::detail::quantile(times[number], 0.5);
}

/// Prints three cells of the table: each side's least time, and cuDNN's over loomtile's.
void print_times(const std::vector<timed>& ours, const std::vector<timed>& theirs) {
  const auto fastest = [](const std::vector<timed>& side) {
    return std::ranges::min_element(side, {}, &timed::median)->median;
  };
  if (ours.empty()) {
    std::printf("| | | ");
  } else if (theirs.empty()) {
    std::printf("%.1f | absent | | ", fastest(ours));
  } else {
    std::printf("%.1f | %.1f | %.2f | ", fastest(ours), fastest(theirs),
                fastest(theirs) / fastest(ours));
  }
}

void compare(const row_case& each, const row_data& data) {
  std::vector<timed> ours;
  std::vector<timed> theirs;
  ours.reserve(each.forms.size());
  for (const auto prepare : each.forms) ours.emplace_back(prepare(data), data, each.products);
  for (const bool planar : {true, false}) {
    if (prepare_cudnn)
      theirs.emplace_back(prepare_cudnn(data, each.products, planar), data, each.products);
  }
  time_in_turns(ours, theirs);
  const std::string method =
      theirs.empty() ? "" : std::ranges::min_element(theirs, {}, &timed::median)->method;
  print_times(ours, theirs);
  for (auto* side : {&ours, &theirs})
    std::erase_if(*side, [](const timed& form) { return !form.is_planar; });
  print_times(ours, theirs);
  std::printf("%s |\n", method.c_str());
}

/// Returns whether there were cases, and every side gave the right results.
bool run(const std::vector<std::string>& names) {
  cudaDeviceProp device{};
  require(cudaGetDeviceProperties(&device, 0));
  std::printf("%s, cuDNN %zu. Times are in microseconds.\n\n", device.name,
              prepare_cudnn ? cudnn_version() : 0);
  std::printf(
      "| row | batch | products | loomtile | cuDNN | ratio | planar: loomtile | cuDNN | ratio | "
      "cuDNN's layout and algorithms |\n|---|--:|---|--:|--:|--:|--:|--:|--:|---|\n");
  constexpr const char* precisions[] = {"f32", "tf32", "f16"};
  bool all_right = true;
  std::optional<row_data> data;
  const row_case* last = nullptr;
  for (const row_case& each : cases) {
    if (!names.empty() && std::ranges::count(names, each.name) == 0) continue;
    if (last == nullptr || last->name != each.name || last->row.input().n != each.row.input().n)
      data.emplace(each.row);
    last = &each;
    std::printf("| %s | %d | %s | ", each.name.c_str(), each.row.input().n,
                precisions[static_cast<int>(each.products)]);
    try {
      compare(each, *data);
    } catch (const std::runtime_error& fault) {
      std::printf("| | | | | | FAILED: %s |\n", fault.what());
      all_right = false;
    }
    std::fflush(stdout);
  }
  return all_right && last != nullptr;
}

}  // namespace
}  // namespace bench::gpu

int main(int argc, char** argv) {
  try {
    return bench::gpu::run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::runtime_error& fault) {
    std::fprintf(stderr, "gpu_bench: %s\n", fault.what());
    return 1;
  }
}
