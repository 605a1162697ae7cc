// slice, concat, transpose, reshape, gather and if_else: their meanings, and the memory that they
// share.
#include "extend/fixtures.hpp"

namespace extend_test::parts_test {
namespace {

constexpr auto grid = lt::input<"grid", float, 2, 3>;
const floats one_to_six{1, 2, 3, 4, 5, 6};

floats of_grid(auto y) { return listed(lt::compile(y, reference)(grid = one_to_six)); }

TEST_CASE("meanings, worked out by hand") {
  CHECK(of_grid(grid | lt::slice(axis<1>, range<1>)) == floats{2, 3, 5, 6});
  CHECK(of_grid(grid | lt::slice(axis<-1>, range<-100, -1>)) == floats{1, 2, 4, 5});
  CHECK(of_grid(grid | lt::slice(axis<1>, range<-1, -lt::to_end, -2>)) == floats{3, 1, 6, 4});
  CHECK(of_grid(grid | lt::slice(range<1, 1>)).empty());
  CHECK(of_grid(grid | lt::transpose()) == floats{1, 4, 2, 5, 3, 6});
  CHECK(of_grid(grid | lt::reshape(lt::shape<lt::infer, 1, 2>) |
                lt::transpose(lt::perm<2, 0, 1>)) == floats{1, 3, 5, 2, 4, 6});
  CHECK(of_grid(lt::concat(grid, grid | lt::slice(axis<1>, range<0, 1>), axis<1>)) ==
        floats{1, 2, 3, 1, 4, 5, 6, 4});
  static_assert(lt::extent_v<1, decltype(lt::input<"x", float, dyn, 2, 6> |
                                         lt::reshape(lt::shape<lt::keep, lt::infer, 4>))> == 3);
}

TEST_CASE("gather counts negative indices from the end, and throws on one out of range") {
  constexpr auto indices = lt::input<"indices", lt::i64, 1, 2>;
  constexpr auto y = grid | lt::gather(indices, axis<1>);
  static_assert(lt::rank_v<decltype(y)> == 3);
  auto net = lt::compile(y, cpu);
  constexpr lt::i64 huge = std::numeric_limits<lt::i64>::max();
  for (const lt::i64 wrong : {lt::i64{3}, lt::i64{-4}, huge, -huge - 1})
    CHECK_THROWS_WITH_AS(static_cast<void>(net(grid = one_to_six, indices = {0, wrong})),
                         Contains("gather: an index is outside"), lt::error);
  CHECK(listed(net(grid = one_to_six, indices = {-1, -3})) == floats{3, 1, 6, 4});
}

TEST_CASE("a shape that fits only some run-time extents is refused at the others") {
  constexpr auto x = lt::input<"x", float, dyn>;
  auto net = lt::compile(x | lt::reshape(lt::shape<lt::infer, 4>), cpu);
  CHECK(net(x = floats(8)).extents() == lt::extents{2, 4});
  CHECK_THROWS_WITH_AS(static_cast<void>(net(x = floats(6))), Contains("reshape: the input [6]"),
                       lt::error);
}

TEST_CASE("slices are views, and concatenations and reshapes are written in place") {
  constexpr auto x = lt::input<"x", float, dyn, 4, dyn, dyn>;
  constexpr auto left = x | lt::slice(axis<3>, range<-1, -lt::to_end, -2>) | lt::relu();
  constexpr auto right = (x | lt::slice(axis<3>, range<1>)) * lt::lit<2>;
  constexpr auto joined = lt::concat(left, right, axis<3>);
  constexpr auto y =
      (joined + joined) | lt::reshape(lt::shape<lt::keep, 2, lt::infer>) | lt::sigmoid();
  constexpr auto whole = lt::at(left, lt::materialize) + lt::at(right, lt::materialize);
  static_assert(lt::plan_of(y, cpu, whole).kernels == 4);
  static_assert(lt::plan_of(y, cpu, whole).intermediates == 2);
  static_assert(lt::plan_of(y, cpu).kernels == 2 && lt::plan_of(y, cpu).intermediates == 1);
  oracle(lt::outputs(y, joined | lt::transpose(lt::perm<0, 3, 1, 2>)),
         {.runs = support::awkward_images()})
      .check(cpu);
}

TEST_CASE("many operands, and those that cannot be written in place") {
  constexpr auto a = grid | lt::relu();
  constexpr auto part = [](auto number) { return grid * number; };
  constexpr auto eight =
      lt::concat(part(lt::lit<1>), part(lt::lit<2>), part(lt::lit<3>), part(lt::lit<4>),
                 part(lt::lit<5>), part(lt::lit<6>), part(lt::lit<7>), part(lt::lit<8>), axis<0>);
  static_assert(lt::plan_of(eight, cpu).kernels == 8 && lt::plan_of(eight, cpu).intermediates == 0);
  oracle(lt::outputs(eight, lt::concat(a, a, axis<1>),
                     lt::concat(a, grid, lt::param<"p", float, 1, 3>, axis<0>),
                     a | lt::slice(range<1>)))
      .check(cpu);
}

TEST_CASE("a third operand that holds the first keeps the second") {
  constexpr auto first = grid | lt::relu();
  constexpr auto y = lt::concat(first, -grid, first * first * first * first * first, axis<0>) |
                     lt::slice(axis<1>, range<1, 2>);
  CHECK(of_grid(y) == floats{2, 5, -2, -5, 32, 3125});
  constexpr auto z = lt::concat(-grid, first, first * first * first * first * first, axis<0>) |
                     lt::slice(axis<1>, range<1, 2>);
  CHECK(of_grid(z) == floats{-2, -5, 2, 5, 32, 3125});
}

TEST_CASE("if_else runs only what its branch needs, however they nest") {
  constexpr auto outer = lt::input<"outer", bool>;
  constexpr auto flags = lt::input<"flags", bool, 2>;
  constexpr auto pick = lt::input<"pick", lt::i32>;
  constexpr auto d = lt::input<"d", lt::i32, 1>;
  constexpr auto shared = d + lt::lit<1>;
  // Each of these throws if it runs with the wrong data.
  constexpr auto inner = lt::if_else(flags | lt::gather(pick), lt::lit<12> / d, shared * shared);
  constexpr auto y = lt::if_else(outer, inner, shared + shared);
  constexpr auto stored = lt::at(shared, lt::materialize);
  static_assert(lt::plan_of(y, cpu, stored).intermediates == 2);
  const auto check_on = [&](auto target, auto schedule) {
    auto net = lt::compile(y, target, schedule);
    const auto run = [&](bool first, lt::i32 flag, lt::i32 divisor) {
      return net(outer = first, flags = {true, false}, pick = flag, d = {divisor})[0];
    };
    CHECK(run(true, 0, 4) == 3);
    CHECK(run(true, 1, 0) == 1);
    CHECK(run(false, 99, 0) == 2);
    CHECK_THROWS_WITH_AS(run(true, 0, 0), Contains("divided by zero"), lt::error);
  };
  check_on(cpu, lt::empty_schedule);
  check_on(cpu, stored);
  check_on(reference, lt::empty_schedule);
  CHECK(says(lt::explain(y, cpu), "only if outer is false"));
}

TEST_CASE("a value that is needed outside a branch does not share the branches' memory") {
  constexpr auto c = lt::input<"c", bool>;
  constexpr auto kept = grid | lt::relu();
  constexpr auto y = lt::if_else(c, lt::concat(kept, -grid, axis<0>),
                                 lt::concat(grid * grid, grid + grid, axis<0>));
  constexpr auto constants =
      lt::if_else(c, lt::param<"p", float, 2> * lt::lit<2>, lt::param<"q", float, 2>);
  oracle(lt::outputs(y, kept + grid, constants, lt::if_else(c, grid, kept)), several_runs())
      .check(cpu);
}

}  // namespace
}  // namespace extend_test::parts_test
