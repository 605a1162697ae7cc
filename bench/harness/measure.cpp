#include "harness/measure.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string_view>

#include "harness/cores.hpp"
#include "harness/peak.hpp"
#include "harness/side.hpp"
#include "harness/timing.hpp"

namespace bench {
namespace {

// The tolerance is a share of the largest expected value. Rounding errors stay far below it, and
// one wrong product exceeds it.
constexpr float tolerance = 1e-4f;

struct entrant {
  std::string side_name;
  variant way;
};

struct instruction_set {
  std::string_view name;
  std::optional<double> target;
};

instruction_set this_instruction_set([[maybe_unused]] const workload& row) {
#if defined(__AVX512VNNI__)
  return {"AVX-512 VNNI", row.target().avx512};
#elif defined(__AVX512F__)
  return {"AVX-512", row.is_in_bytes() ? std::nullopt : std::optional(row.target().avx512)};
#elif defined(__AVX2__)
  return {"AVX2", row.is_in_bytes() ? std::nullopt : std::optional(row.target().avx2)};
#else
  return {"below AVX2, or not x86", std::nullopt};
#endif
}

std::vector<float> read_floats(const std::string& path, std::size_t count) {
  std::vector<float> values(count);
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(count * sizeof(float)));
  if (!file || file.peek() != std::ifstream::traits_type::eof()) {
    throw std::runtime_error(path + " does not hold " + std::to_string(count) + " floats");
  }
  return values;
}

/// Checks a side's output. It runs twice, to catch a side that is right only while its memory is
/// still zero.
void check(const entrant& each, const std::vector<float>& expected) {
  each.way.ready->take_turn({.timed = 2});
  const std::vector<float> actual = each.way.ready->planar_output();
  const std::string who = each.side_name + " (" + each.way.name + ")";
  if (actual.size() != expected.size()) throw std::runtime_error(who + " gives the wrong size");

  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * largest) continue;
    throw std::runtime_error(who + " gives " + std::to_string(actual[i]) + " at element " +
                             std::to_string(i) + ", and the reference " +
                             std::to_string(expected[i]));
  }
}

std::string json(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : text) {
    const std::size_t code = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || code < 0x20) {
      result.append("\\u00").append({hex[code / 16], hex[code % 16]});
    } else {
      result += c;
    }
  }
  return result + '"';
}

template <class Number>
std::string json(const std::optional<Number>& number) {
  return number ? std::to_string(*number) : "null";
}

void print_record(const workload& row, const std::vector<side>& sides,
                  const std::vector<entrant>& entrants, const timings& times, double peak_gflops) {
  const instruction_set isa = this_instruction_set(row);
  std::cout << R"({"instruction_set": )" << json(isa.name) << R"(, "target": )" << json(isa.target)
            << R"(, "multiply_adds": )" << row.multiply_adds() << R"(, "peak_gflops": )"
            << peak_gflops << R"(, "rounds": )" << times.rounds << R"(, "versions": {)";
  const char* separator = "";
  for (const side& each : sides) {
    std::cout << separator << json(each.name) << ": " << json(each.version);
    separator = ", ";
  }
  std::cout << R"(}, "variants": [)";
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    const auto& [side_name, way] = entrants[i];
    std::cout << (i == 0 ? "\n" : ",\n") << R"(  {"side": )" << json(side_name) << R"(, "name": )"
              << json(way.name) << R"(, "microseconds": )" << times.median_microseconds[i]
              << R"(, "relative_size": )" << way.relative_size << R"(, "workspace_bytes": )"
              << json(way.ready->workspace_bytes()) << R"(, "explanation": )"
              << json(way.ready->explanation()) << '}';
  }
  std::cout << "]}\n";
}

std::vector<side> sides_named(const std::vector<std::string>& names) {
  std::vector<side> sides;
  for (const side& each : entered_sides()) {
    if (std::find(names.begin(), names.end(), each.name) != names.end()) sides.push_back(each);
  }
  if (sides.empty()) throw std::runtime_error("none of the chosen sides is installed");
  return sides;
}

}  // namespace

void measure(const workload& row, const std::vector<std::string>& side_names,
             const std::string& expected_path, double seconds) {
  const std::vector<side> sides = sides_named(side_names);
  pin_to_one_core();
  const std::vector<float> expected = read_floats(expected_path, row.output().size());
  const operands data = make_operands(row);

  std::vector<entrant> entrants;
  std::vector<timed_task> tasks;
  for (const side& each : sides) {
    for (variant& way : each.prepare(row, data)) {
      tasks.emplace_back([ready = way.ready.get()](turn calls) { return ready->take_turn(calls); });
      const std::vector<float> own_expected = std::move(way.expected);
      entrants.push_back({each.name, std::move(way)});
      check(entrants.back(), own_expected.empty() ? expected : own_expected);
    }
  }

  tasks.emplace_back([](turn calls) { return time_calls(calls, run_peak_loop); });
  const timings times = time_alternately(tasks, seconds);
  const double peak_flops = 2 * static_cast<double>(run_peak_loop());
  print_record(row, sides, entrants, times, peak_flops / times.median_microseconds.back() / 1e3);
}

}  // namespace bench
