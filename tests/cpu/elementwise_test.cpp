// Kernels with no core, of every rank.
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::elementwise_test {
namespace {

/// Sizes for up to five axes, with an awkward length on each of the last two in turn.
std::vector<support::sizes> awkward_shapes() {
  std::vector<support::sizes> runs{{{1, 1, 1, 1, 1}}, {{0, 2, 2, 2, 3}}, {{2, 2, 2, 3, 0}}};
  for (const lt::index_t length : support::awkward_lengths) {
    runs.push_back({{1 + length % 2, 2, 1 + length % 3, 3, length}});
    runs.push_back({{2, 1 + length % 3, 1, length, 1 + length % 2}});
  }
  return runs;
}

TEST_CASE("arithmetic on single numbers") {
  constexpr auto y = lt::input<"a", float> * lt::param<"b", float> - lt::lit<0.25F>;
  oracle(y).check(cpu);
}

TEST_CASE("division and relu of vectors round as scalars do, and keep NaN and infinities") {
  constexpr auto y = (lt::input<"a", float, dyn> / lt::input<"b", float, dyn>) | lt::relu();
  const oracle reference(y, {.runs = awkward_shapes(),
                             .within = support::exact,
                             .specials = {nan, infinity, -infinity, 0.0, -0.0, 0x1p-140},
                             .special_rarity = 3});
  reference.check(cpu);
  reference.check(four_lanes);
  reference.check(sixteen_lanes);
}

TEST_CASE("a column and a row broadcast to a matrix") {
  constexpr auto y = lt::input<"column", float, dyn, 1> - lt::input<"row", float, dyn>;
  const oracle reference(y, {.runs = awkward_shapes(), .within = support::exact});
  reference.check(cpu);
  reference.check(cpu, lt::at(y, lt::vectorize<dim::n>));
}

TEST_CASE("rank 3, with a value that is used twice and a last axis of 1") {
  constexpr auto sum = lt::input<"a", float, dyn, dyn, 1> + lt::input<"b", float, dyn, 1>;
  oracle(sum * sum - sum, {.runs = awkward_shapes()}).check(cpu);
}

TEST_CASE("rank 4, along each axis") {
  constexpr auto y = (images<9> | lt::bias_add(bias<9>)) * lt::input<"plane", float, dyn, dyn> +
                     lt::input<"item", float, dyn, 9, 1, 1>;
  const oracle reference(y, {.runs = awkward_images()});
  reference.check(cpu);
  reference.check(four_lanes, lt::at(y, lt::vectorize<dim::c>));
  reference.check(sixteen_lanes, lt::at(y, lt::vectorize<dim::h>));
}

TEST_CASE("rank 5, where each operand lacks every second axis") {
  constexpr auto y =
      -lt::input<"a", float, dyn, 1, dyn, 1, dyn> * lt::input<"b", float, dyn, 1, dyn, 1>;
  oracle(y, {.runs = awkward_shapes(), .within = support::exact}).check(cpu);
}

TEST_CASE("bytes wrap around as the reference's do") {
  constexpr auto y = lt::input<"a", lt::u8, dyn, dyn> * lt::input<"b", lt::u8, dyn> + lt::lit<200>;
  oracle(y, {.runs = awkward_shapes()}).check(cpu);
}

}  // namespace
}  // namespace cpu_test::elementwise_test
