// Checks an entry's formula against its plain loops, and times both.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdio>

#include "entry.hpp"

namespace gallery {

double least_milliseconds(const auto& run) {
  std::chrono::duration<double, std::milli> least = std::chrono::hours(1);
  for (int each = 0; each < 5; ++each) {
    const auto start = std::chrono::steady_clock::now();
    run();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

/// Prints a line, and says whether the two agree but for rounding.
template <class Entry>
bool check(const char* name) {
  constexpr auto formula = expression_of<Entry>;
  static_assert(lt::plan_of(formula, lt::target::cpu).scalar_kernels == 0);

  const auto data = made_up_inputs<Entry>();
  auto found = zeros_like(formula);
  auto expected = found;
  auto pipeline = lt::compile(formula, lt::target::cpu);
  const auto run_formula = [&]<std::size_t... Place>(std::index_sequence<Place...> /*places*/) {
    pipeline.run((std::get<Place>(Entry::inputs) = std::get<Place>(data))..., formula = found);
  };
  constexpr std::make_index_sequence<std::tuple_size_v<decltype(data)>> places;
  const double ours = least_milliseconds([&] { run_formula(places); });
  const double plain = least_milliseconds([&] { run_loops<Entry>(data, expected); });

  const bool agree = std::ranges::equal(found, expected, [](auto p, auto q) {
    return std::abs(static_cast<double>(p - q)) <= 1e-5 * (1 + std::abs(static_cast<double>(q)));
  });
  std::printf("%-12s formula %8.3f ms, plain loops %8.3f ms: they %s\n", name, ours, plain,
              agree ? "agree" : "DIFFER");
  return agree;
}

}  // namespace gallery
