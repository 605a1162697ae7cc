// Operators that go along lines, pick or sample. tests/importer compares them with onnxruntime.
#include <doctest/doctest.h>

#include <limits>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace ops_test::sampling_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

constexpr auto v = input<"v", float, dyn>;

template <class T>
std::vector<T> listed(const tensor<T>& values) {
  return {values.begin(), values.end()};
}

TEST_CASE("top_k sorts, keeps the first of equals, and takes NaN for the largest") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  auto net = compile(outputs(std::get<1>(top_k<4>(v)), std::get<1>(top_k<3>(v, select_smallest))),
                     target::cpu);
  const std::vector<float> data{2, 7, 1, nan, 7, 1, 9, 1, 7, 1};
  const auto [largest, smallest] = net(v = data);
  CHECK(listed(largest) == std::vector<i64>{3, 6, 1, 4});
  CHECK(listed(smallest) == std::vector<i64>{2, 5, 7});
  const std::vector<float> few{1, 2, 3};
  CHECK_THROWS_WITH_AS(static_cast<void>(net(v = few)), doctest::Contains("cannot give 4"), error);
}

TEST_CASE("the definitions of cumsum and top_k take a long axis in their stride") {
  constexpr auto sums = v | cumsum();
  const std::vector<float> ones(1 << 20, 1);
  const auto last = compile(std::get<0>(top_k<1>(sums)), target::reference)(v = ones);
  CHECK(last(0) == 1 << 20);
}

TEST_CASE("gather_elements throws on an index out of range") {
  constexpr auto indices = input<"indices", i32, 2>;
  auto net = compile(v | gather_elements(indices), target::cpu);
  CHECK(listed(net(v = {4, 5, 6}, indices = {-3, 2})) == std::vector<float>{4, 6});
  CHECK_THROWS_AS(static_cast<void>(net(v = {4, 5, 6}, indices = {0, 3})), error);
}

TEST_CASE("they agree with their definitions in every layout") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  support::oracle(support::sampling_operators(x),
                  {.runs = {{{2, 4, 3, 70}}, {{1, 4, 21, 3}}, {{0, 4, 1, 1}}, {{1, 4, 1, 1}}}})
      .check(target::cpu);
}

}  // namespace
}  // namespace ops_test::sampling_test
