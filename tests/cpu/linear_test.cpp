// Matrix products, over inputs of every rank that has a tuned kernel.
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::linear_test {
namespace {

/// Sizes for up to three axes before the features.
std::vector<support::sizes> awkward_rows() {
  std::vector<support::sizes> runs{{{2, 2, 0, 1}}, {{0, 0, 2, 1}}};
  for (const lt::index_t rows : support::awkward_lengths)
    runs.push_back({{1 + rows % 2, 1 + rows % 3, rows, 1}});
  return runs;
}

TEST_CASE("linear of a vector") {
  constexpr auto y = lt::input<"x", float, 257> | lt::linear(weights<33, 257>);
  const oracle reference(y);
  reference.check(cpu);
  reference.check(tiny_cache);  // which the weights outgrow, so they come in several streams
}

TEST_CASE("linear of a matrix, with a bias and relu") {
  constexpr auto product = lt::input<"x", float, dyn, 31> | lt::linear(weights<17, 31>);
  constexpr auto y = product | lt::bias_add(bias<17>) | lt::relu();
  const oracle reference(y, {.runs = awkward_rows()});
  reference.check(cpu);
  reference.check(sixteen_lanes, lt::at(product, lt::tile<dim::n, 3>, lt::tile<dim::c, 16>));
}

TEST_CASE("linear whose features are known only at run time") {
  constexpr auto y = lt::input<"x", float, dyn, dyn> | lt::linear(weights<33, 257>);
  oracle(y, {.runs = {{{3, 257}}, {{1, 257}}}}).check(cpu);
}

TEST_CASE("linear of rank 3, with a residual") {
  constexpr auto x = lt::input<"x", float, dyn, dyn, 12>;
  constexpr auto product = x | lt::linear(weights<12, 12>);
  constexpr auto y = (product | lt::bias_add(bias<12>, lt::axis<-1>)) + x;
  oracle(y, {.runs = awkward_rows()})
      .check(four_lanes, lt::at(product, lt::tile<dim::n, 2>, lt::tile<dim::c, 8>));
}

TEST_CASE("linear of rank 4, with its weights as an input and a scale for each row") {
  constexpr auto product =
      lt::input<"x", float, dyn, dyn, dyn, 5> | lt::linear(lt::input<"w", float, 1, 5>);
  constexpr auto y = product * lt::input<"scale", float, dyn, 1, dyn, 1>;
  oracle(y, {.runs = awkward_rows()}).check(tiny_cache, lt::at(product, lt::tile<dim::n, 3>));
}

}  // namespace
}  // namespace cpu_test::linear_test
