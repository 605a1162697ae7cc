// Merging schedules, which are legal, and how `explain` shows them.
#include <doctest/doctest.h>

#include <loomtile/loomtile.hpp>
#include <string>

namespace schedule_test::schedule_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)
using doctest::Contains;

constexpr auto x = input<"x", float, dyn, 1, 28, 28>;
constexpr auto c = x | conv2d(param<"w", float, 6, 1, 3, 3>) | tag<"c1">;
constexpr auto r = c | bias_add(param<"b", float, 6>) | relu();
constexpr auto y = r | avg_pool2d(window<2>);

constexpr bool legal(auto orders) { return is_legal(y, target::cpu, orders); }
constexpr int kernels(auto orders) { return plan_of(y, target::cpu, orders).kernels; }
doctest::String explained(auto orders) { return explain(y, target::cpu, orders).c_str(); }

constexpr auto conv_part = at(c, tile<dim::c, 6>, vectorize<dim::w>, algorithm::direct);
constexpr auto pool_part = at(y, tile<dim::h, 4>, parallel<dim::n>);

static_assert(kernels(conv_part + pool_part) == 1);
static_assert(kernels(conv_part + at(r, materialize)) == 2);
static_assert(kernels(at<"c1">(materialize) + at(r, materialize)) == 3);
static_assert(kernels(everywhere(materialize)) == 4);
static_assert(kernels(everywhere(materialize) + at(c, fuse)) == 3);

// Saying a thing twice is no conflict, however the instance is reached.
static_assert(legal(conv_part + conv_part + empty_schedule));
static_assert(!legal(conv_part + at<"c1">(tile<dim::c, 3>)));
static_assert(!legal(at(r, fuse) + at(r, materialize)));
static_assert(!legal(everywhere(fuse) + everywhere(materialize)));

// Within one kernel, rows before the pool count double.
static_assert(legal(at(c, tile<dim::h, 8>) + pool_part));
static_assert(!legal(at(c, tile<dim::h, 4>) + pool_part));
static_assert(legal(at(c, tile<dim::h, 4>) + at(r, materialize) + pool_part));
static_assert(!legal(at(c, tile<dim::h, 3>)));

static_assert(!legal(at(c, tile<dim::c, 0>)));
static_assert(!legal(at(c, tile<dim::c, 4096>)));
static_assert(!legal(at(c, vectorize<dim::n>)));
static_assert(!legal(at(c, algorithm::generic, vectorize<dim::w>)));
static_assert(!legal(at(x, materialize)));
static_assert(!legal(at(y, fuse)));
static_assert(!legal(at<"c2">(materialize)));
static_assert(!legal(at(r | relu(), materialize)));
static_assert(!is_legal(y | tag<"c1">, target::cpu, at<"c1">(materialize)));
static_assert(!is_legal(y, target::reference, at(c, algorithm::direct)));
static_assert(!is_legal(y, target::reference, at(c, fuse)));

// A re-indexing has loops only if it is made to copy.
constexpr auto turned = x | to_nhwc();
static_assert(!is_legal(turned | relu(), target::cpu, at(turned, parallel<dim::n>)));
static_assert(is_legal(turned | relu(), target::cpu, at(turned, parallel<dim::n>, materialize)));

// `everywhere` passes over what it cannot apply to.
static_assert(legal(everywhere(vectorize<dim::h>, fuse)));
static_assert(is_legal(y, target::reference, everywhere(algorithm::direct, tile<dim::c, 4>)));

TEST_CASE("the order of merging does not matter") {
  CHECK(explained(conv_part + pool_part) == explained(pool_part + conv_part));
}

TEST_CASE("each directive is listed at its node, and shows in the loops") {
  const doctest::String text = explained(conv_part + pool_part);
  CHECK(text == Contains("[algorithm::direct, vectorize<dim::w>, tile<dim::c, 6>]"));
  CHECK(text == Contains("[tile<dim::h, 4>, parallel<dim::n>]"));
  CHECK(text == Contains("direct core"));
  CHECK(text == Contains("lanes along w"));
  CHECK(text == Contains("for c in tiles of 6\n"));
  CHECK(text == Contains("for h in bands of 4 rows\n"));
  CHECK(text == Contains("for n (parallel)\n"));
  CHECK(explained(conv_part) != Contains("(parallel)"));

  CHECK(explained(at(c, vectorize<dim::c>)) == Contains("lanes along c"));
  CHECK(explained(at(c, tile<dim::h, 6>)) == Contains("bands of 3 rows"));
  CHECK(explained(at(y, tile<dim::w, 3>)) == Contains("for w in tiles of 3 pooled columns"));
  CHECK(explained(at(c, algorithm::generic)) == Contains("generic core"));
  CHECK(explained(at(r, materialize)) == Contains("because the schedule materializes it"));
  CHECK(explained(at(r, fuse)) == Contains("[fuse]"));
}

TEST_CASE("`at` overrules `everywhere`") {
  constexpr auto plain = everywhere(algorithm::generic);
  CHECK(explained(plain) == Contains("everywhere: algorithm::generic"));
  CHECK(explained(plain) == Contains("generic core"));
  CHECK(explained(plain + at(c, algorithm::direct)) == Contains("direct core"));
}

}  // namespace
}  // namespace schedule_test::schedule_test
