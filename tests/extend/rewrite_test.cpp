#include "extend/fixtures.hpp"

namespace extend_test::rewrite_test {
namespace {

constexpr auto a = lt::input<"a", float, 4>;
constexpr auto b = lt::input<"b", float, 4>;

template <class A, class B>
constexpr bool same(A /*a*/, B /*b*/) {
  return lt::id_of(A{}) == lt::id_of(B{});
}

constexpr auto to_sigmoid = [](lt::is<lt::op::relu> auto /*relu*/, auto x) {
  return lt::sigmoid(x);
};

TEST_CASE("rules run in one sweep, the first that applies, and never on their own output") {
  constexpr auto twice = [](lt::is<lt::op::relu> auto relu, auto x) { return x | relu() | relu(); };
  constexpr auto to_relu = [](lt::is<lt::op::sigmoid> auto /*sigmoid*/, auto x) {
    return lt::relu(x);
  };
  constexpr auto y = lt::relu(a) + lt::sigmoid(b);
  CHECK(same(lt::rewrite(y, twice, to_sigmoid), lt::relu(lt::relu(a)) + lt::sigmoid(b)));
  CHECK(same(lt::rewrite(y, to_sigmoid, to_relu), lt::sigmoid(a) + lt::relu(b)));
  CHECK(same(lt::rewrite(a * b, to_sigmoid), a * b));
}

TEST_CASE("only(...) picks instances, and tags pass to the replacement") {
  constexpr auto first = lt::relu(a) | lt::tag<"first">;
  constexpr auto y = first + lt::relu(b);
  constexpr auto expected = (lt::sigmoid(a) | lt::tag<"first">)+lt::relu(b);
  CHECK(same(lt::rewrite(y, to_sigmoid, lt::only(first)), expected));
  CHECK(same(lt::rewrite(y, lt::only<"first">(), to_sigmoid), expected));
  CHECK(lt::plan_of(lt::rewrite(y, to_sigmoid), cpu, lt::at<"first">(lt::materialize)).kernels ==
        2);
  CHECK(!lt::is_legal(lt::rewrite(y, to_sigmoid), cpu, lt::at(first, lt::materialize)));
}

TEST_CASE("a rule matches a pattern of several operators, with their options") {
  constexpr auto x = lt::input<"x", float, 1, 2, 6, 6>;
  constexpr auto pool_first =
      [](lt::is<lt::op::max_pool2d> auto pool, lt::is<lt::op::relu> auto active)
    requires(decltype(pool)::window.rows.size == 2)
  {
    return lt::op_of(active)(pool(lt::operand<0>(active)));
  };
  constexpr auto small = lt::max_pool2d(lt::window<2>);
  constexpr auto large = x | lt::relu() | lt::max_pool2d(lt::window<3>);
  constexpr auto both = lt::rewrite(lt::outputs(x | lt::relu() | small, large), pool_first);
  CHECK(same(lt::result<0>(both), x | small | lt::relu()));
  CHECK(same(lt::result<1>(both), large));
}

TEST_CASE("a convolution called on other weights takes their window") {
  constexpr auto x = lt::input<"x", float, 1, 2, 6, 6>;
  constexpr auto small = lt::param<"small", float, 3, 2, 1, 1>;
  constexpr auto y = x | lt::conv2d(lt::param<"w", float, 3, 2, 3, 3>, lt::same_upper);
  CHECK(same(x | lt::op_of(y)(small), x | lt::conv2d(small, lt::same_upper)));
}

template <dim Along, int Parts, class Y>
void check_split(const oracle<Y>& expected, int convolutions) {
  constexpr auto split = lt::rewrite(Y{}, lt::split_along<Along, Parts>);
  int found = 0;
  lt::for_each_operator(split, [&](auto /*result*/, auto op, auto... /*operands*/) {
    found += lt::is<decltype(op), lt::op::conv2d, lt::op::linear> ? 1 : 0;
  });
  CHECK(found == convolutions);
  expected.check_equal(split, reference);
}

TEST_CASE("split_along handles halos, uneven parts, groups, and windows that overhang") {
  constexpr auto x = lt::input<"x", float, 3, 6, 13, 8>;
  constexpr auto grouped = x | lt::conv2d(lt::param<"w", float, 9, 2, 3, 2>, lt::groups<3>,
                                          lt::stride<2, 1>, lt::dilation<2, 1>, lt::same_lower);
  constexpr auto y = grouped | lt::bias_add(lt::param<"b", float, 9>) |
                     lt::avg_pool2d(lt::window<4, 3>, lt::stride<2>, lt::padding<1>, lt::ceil_mode,
                                    lt::count_padding);
  const oracle expected(y);
  check_split<dim::n, 2>(expected, 2);
  check_split<dim::c, 2>(expected, 2);
  check_split<dim::c, 5>(expected, 5);
  check_split<dim::h, 3>(expected, 3);
  check_split<dim::w, 20>(expected, 8);
}

TEST_CASE("split_along follows the footprints of reductions, and declines what it cannot split") {
  constexpr auto x = lt::input<"x", float, 3, 4, 2, 2>;
  constexpr auto scores = x | lt::stencil<mine::median>(lt::window<3>, lt::padding<1>) |
                          lt::global_avg_pool() | lt::flatten() |
                          lt::linear(lt::param<"w", float, 5, 4>);
  const oracle expected(lt::param<"table", float, 5, 7> |
                        lt::gather(scores | lt::argmax(axis<1>, lt::keep_dims<false>)));
  check_split<dim::n, 2>(expected, 2);
  check_split<dim::c, 3>(expected, 3);
  check_split<dim::h, 2>(expected, 1);
  constexpr auto unknown = lt::input<"x", float, dyn, 2> | lt::relu();
  CHECK(same(lt::rewrite(unknown, lt::split_along<dim::n, 2>), unknown));
  constexpr auto checked_late = lt::input<"d", float, dyn> + a;
  CHECK(same(lt::rewrite(checked_late, lt::split_along<dim::n, 2>), checked_late));
}

TEST_CASE("a split chain is fused chains that copy nothing") {
  constexpr auto x = lt::input<"x", float, 1, 4, 10, 10>;
  constexpr auto y = support::convolved<"c", 6, 3>(x) | lt::relu() | lt::max_pool2d(lt::window<2>);
  constexpr auto split = lt::rewrite(y, lt::split_along<dim::c, 2>);
  static_assert(lt::plan_of(split, cpu).kernels == 2 && lt::plan_of(split, cpu).intermediates == 0);
  CHECK(!says(lt::explain(split, cpu), "as a copy"));
  constexpr auto tagged = lt::rewrite(y | lt::tag<"y">, lt::split_along<dim::c, 2>);
  CHECK(!says(lt::explain(tagged, cpu, lt::at<"y">(lt::algorithm::generic)), "direct core"));
  oracle(y).check_equal(split, cpu);
}

TEST_CASE("the parts of a concatenation are channels-last where its consumer wants that") {
  constexpr auto first =
      support::convolved<"first", 64, 1>(lt::input<"x", float, 1, 5, 7, 64> | lt::from_nhwc());
  constexpr auto y = support::convolved<"second", 64, 1>(first) | lt::to_nhwc();
  constexpr auto split =
      lt::rewrite(y, lt::split_along<dim::c, 2>, lt::only(first, lt::operand<0>(first)));
  static_assert(lt::plan_of(split, cpu).kernels == 3 && lt::plan_of(split, cpu).intermediates == 1);
  CHECK(says(lt::explain(split, cpu), "bytes, channels last)"));
  oracle(y).check_equal(split, cpu);
}

}  // namespace
}  // namespace extend_test::rewrite_test
