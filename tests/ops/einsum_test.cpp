// What an einsum becomes. tests/importer compares many equations with NumPy.
#include <doctest/doctest.h>

#include "loomtile/loomtile.hpp"
#include "support/every_operator.hpp"
#include "support/oracle.hpp"

namespace ops_test::einsum_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

constexpr auto q = input<"q", float, dyn, 2, dyn, 8>;
constexpr auto k = input<"k", float, dyn, 2, dyn, 8>;
constexpr auto w = param<"w", float, 5, 8>;

TEST_CASE("an einsum is views around one product") {
  CHECK(to_string(einsum<"bhqd,bhkd->bhqk">(q, k)) ==
        to_string(matmul(q, k | transpose(perm<0, 1, 3, 2>))));
  CHECK(to_string(einsum<"od, ...d -> ...o">(w, q)) == to_string(matmul(q, w | transpose())));
  CHECK(to_string(einsum<"ji">(w)) == to_string(w | transpose()));
}

TEST_CASE("einsums agree with their definitions in every layout") {
  constexpr auto x = input<"x", float, dyn, 4, dyn, dyn>;
  support::oracle(support::einsum_operators(x), {.runs = {{{2, 4, 5, 7}}, {{1, 4, 1, 19}}}})
      .check(target::cpu);
}

}  // namespace
}  // namespace ops_test::einsum_test
