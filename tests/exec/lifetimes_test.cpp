// A stored tensor keeps its bytes until its last reader has finished.
#include <doctest/doctest.h>

#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"

namespace exec_test::lifetimes_test {
namespace {

namespace lt = loomtile;

/// Its last vector overlaps the one before, so even a map would be wrong in its operand's place.
constexpr auto x = lt::input<"x", float, 2, 1, 25, 41>;

TEST_CASE("a residual outlives the steps that it skips") {
  constexpr auto early = -x;
  constexpr auto y = ((early * early) * x + x) * x + early;
  support::oracle(y).check(lt::target::cpu, lt::everywhere(lt::materialize));
}

TEST_CASE("the input of a kernel's first step outlives its last step") {
  constexpr auto blur = lt::avg_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  constexpr auto early = -x;
  // It grows, so that in the input's place it would overtake the rows that are still to be read.
  constexpr auto late = early | blur | lt::conv2d(lt::param<"w", float, 3, 1, 1, 1>);
  constexpr auto small_cache = lt::target::cpu_with_caches<1024, 4096>;
  constexpr auto schedule = lt::at(early, lt::materialize) + lt::at(late, lt::materialize);
  static_assert(lt::plan_of(-late, small_cache, schedule).kernels == 3);
  support::oracle(-late).check(small_cache, schedule);
}

}  // namespace
}  // namespace exec_test::lifetimes_test
