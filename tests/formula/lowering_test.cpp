// Formulas that say what built-in operators do, and formulas among rewrites and partitions.
#include "formula/fixtures.hpp"

namespace formula_test::lowering_test {
namespace {

/// The operators of a plan's kernels.
std::string kernels_of(auto y) {
  const std::string text = lt::explain(y, cpu);
  std::string names;
  for (std::size_t at = text.find("\nkernel "); at != std::string::npos;
       at = text.find("\nkernel ", at + 1)) {
    const std::size_t start = text.find(": ", at) + 2;
    names += (names.empty() ? "" : "; ") + text.substr(start, text.find('\n', start) - start);
  }
  return names;
}

constexpr auto x = lt::input<"x", float, dyn, 4, dyn, dyn>;
constexpr auto padded = x | lt::pad(lt::padding<1>);
constexpr auto w = lt::param<"w", float, 6, 4, 3, 3>;
constexpr auto bias = lt::param<"bias", float, 6>;
constexpr auto u = lt::index_var<"u", 2>;
constexpr auto v = lt::index_var<"v", 2>;
constexpr auto active = compute<n, o, i, j>(
    lt::relu(sum_over<c, r, s>(padded(n, c, i + r, j + s) * w(o, c, r, s)) + bias(o)));

support::sweep images() {
  support::sweep plan{.runs = {{{2, 4, 7, 19}}, {{0, 4, 5, 5}}, {{1, 4, 6, 6}}}};
  plan.placements.resize(3);
  return plan;
}

TEST_CASE("a convolution and a pool fuse as the operators do") {
  constexpr auto y =
      compute<n, c, i, j>(sum_over<u, v>(active(n, c, 2_c * i + u, 2_c * j + v)) / lit<4>);
  CHECK(kernels_of(y) == "conv2d + add + relu + avg_pool2d");
  oracle(y, images()).check(cpu);
}

TEST_CASE("windows in any order of axes, with groups, strides, dilations and offsets") {
  constexpr auto g = lt::param<"g", float, 3, 3, 2, 6>;
  constexpr auto each = lt::param<"each", float, 4, 3>;
  constexpr auto grouped = compute<n, i, j, o>(
      sum_over<r, s, c>(g(s, r, c, o) * x(n, o / 3_c * 2_c + c, 2_c * i + r, j + 2_c * s)));
  constexpr auto depthwise = compute<n, c, i, j>(sum_over<r>(x(n, c, i, j + r + 1_c) * each(c, r)));
  constexpr auto largest = compute<n, c, i, j>(lt::max_over<r>(x(n, c, i + r, 2_c * j)));
  CHECK(kernels_of(grouped) == "conv2d");
  CHECK(kernels_of(depthwise) == "conv2d");
  CHECK(kernels_of(largest) == "max_pool2d");
  oracle(lt::outputs(grouped, depthwise, largest), images()).check(cpu);
}

TEST_CASE("a window down the columns leaves the rows as they lie") {
  constexpr auto a = lt::input<"a", float, dyn, dyn>;
  constexpr auto down = compute<i, j>(lt::max_over<r>(a(i + r, j)));
  CHECK(says(lt::explain(down, cpu), "window<3, 1>"));
  oracle(down, matrices(3, 1)).check_equal(down, cpu);

  constexpr auto pixels = lt::input<"pixels", float, dyn, dyn, dyn>;
  constexpr auto deep = compute<i, j, c>(lt::max_over<r, s>(pixels(i + r, j + s, c)));
  CHECK(kernels_of(deep) == "compute");
}

TEST_CASE("the distances of one point have vectors along their sums") {
  constexpr auto point = lt::input<"point", float, 1, 70>;
  constexpr auto others = lt::input<"others", float, 21, 70>;
  constexpr auto gap = point(i, k) - others(j, k);
  constexpr auto y = compute<i>(lt::min_over<j>(sum_over<k>(gap * gap)));
  CHECK(says(kernels_of(y), "reduce_sum"));
  oracle(y).check(cpu);
}

TEST_CASE("a softmax is one row chain, in one formula or in four") {
  constexpr auto a = lt::input<"a", float, dyn, dyn>;
  constexpr auto most = lt::max_over<k>(a(i, k));
  constexpr auto in_one =
      compute<i, j>(lt::exp(a(i, j) - most) / sum_over<l>(lt::exp(a(i, l) - most)));
  constexpr auto powers = compute<i, j>(lt::exp(a(i, j) - compute<i>(most)(i)));
  constexpr auto in_four = compute<i, j>(powers(i, j) / compute<i>(sum_over<k>(powers(i, k)))(i));
  for (const std::string& plan : {lt::explain(in_one, cpu), lt::explain(in_four, cpu)}) {
    CHECK(says(plan, "kernel 1: reduce_max + subtract + exp + reduce_sum + divide\n"));
    CHECK(says(plan, "a few rows at a time"));
    CHECK(!says(plan, "rolling buffer"));
  }
  oracle(lt::outputs(in_one, in_four), matrices()).check(cpu);
}

TEST_CASE("attention in one formula is one kernel of two products") {
  constexpr auto q = lt::input<"q", float, 2, 9, 8>;
  constexpr auto keys = lt::input<"keys", float, 2, 11, 8>;
  constexpr auto values = lt::input<"values", float, 2, 11, 10>;
  constexpr auto power = [=](auto key) {
    return lt::exp(sum_over<c>(q(n, i, c) * keys(n, key, c)));
  };
  constexpr auto y =
      compute<n, i, j>(sum_over<k>(power(k) / sum_over<l>(power(l)) * values(n, k, j)));
  CHECK(lt::plan_of(y, cpu).kernels == 1);
  CHECK(kernels_of(y).starts_with("matmul + exp + reduce_sum"));
  oracle(y).check(cpu);
}

TEST_CASE("what the loops would repeat is computed once, and in compile if it can be") {
  constexpr auto a = lt::input<"a", float, dyn, 12>;
  constexpr auto y = compute<i, j>(a(i, j + 1_c) * lt::sin(lt::cast<float>(j)));
  CHECK(says(lt::explain(y, cpu), "once, in compile"));
  // A long reduction with few results has its vectors along its own variables.
  constexpr auto b = lt::input<"b", float, dyn, dyn>;
  constexpr auto variation = compute<>(sum_over<i, j>(lt::abs(b(i, j + 1_c) - b(i, j))));
  static_assert(lt::plan_of(variation, cpu).scalar_kernels == 0);
  oracle(lt::outputs(y, variation), matrices(1, 2)).check(cpu);
}

TEST_CASE("a residual that is longer than a convolution's result is cut to it") {
  constexpr auto same = lt::param<"same", float, 4, 4, 3, 3>;
  constexpr auto y = compute<n, o, i, j>(
      sum_over<c, r, s>(x(n, c, i + r, j + s) * same(o, c, r, s)) + x(n, o, i, j));
  CHECK(says(kernels_of(y), "conv2d"));
  oracle(y, images()).check(cpu);
}

TEST_CASE("what a built-in operator would refuse, or not take whole, stays a formula") {
  constexpr auto a = lt::input<"a", float, dyn, dyn>;
  constexpr auto bounds = lt::input<"bounds", float, dyn>;
  constexpr auto clipped = compute<i, j>(lt::clip(a(i, j), -lt::abs(bounds(j)), lit<1>));
  constexpr auto product = compute<i, j>(sum_over<k>(a(i, k + 1_c) * a(j, k)));
  oracle(lt::outputs(clipped, product), matrices(1, 2)).check(cpu);
}

TEST_CASE("parts keep the extents and the checks of the whole, and add no fault") {
  using floats = std::vector<float>;
  constexpr auto fixed = lt::input<"fixed", float, 2>;
  constexpr auto a = lt::input<"a", float, dyn>;
  constexpr auto b = lt::input<"b", float, dyn>;
  constexpr auto rows = lt::input<"rows", float, 8, dyn>;
  constexpr auto picks = lt::input<"picks", lt::i32, dyn>;
  // `j` is decided before `k`, though `i` is static.
  constexpr auto ordered = compute<i, j>(fixed(i) + a(j) + lt::max_over<k>(b(i + k) + b(j + k)));
  CHECK(lt::compile(ordered, cpu)(fixed = floats(2), a = floats(4), b = floats(6)).extents() ==
        lt::extents{2, 4});

  constexpr auto grid = lt::input<"grid", float, 8, 2>;
  auto unequal = lt::compile(compute<i, j>(lt::exp(a(j)) * grid(i, j)), cpu);
  CHECK_THROWS_WITH_AS(static_cast<void>(unequal(a = floats(3), grid = floats(16))),
                       Contains("stands alone"), lt::error);

  auto unread = lt::compile(compute<i, j>(lt::exp(a(picks(j))) * rows(i, j + 1_c)), cpu);
  CHECK(unread(a = floats(1), picks = std::vector<lt::i32>{0, 0, 99}, rows = floats(24)).size() ==
        16);
}

TEST_CASE("a pad stays where the generic core may read it, and a split keeps its operands apart") {
  constexpr auto a = lt::input<"a", float, 6, 5>;
  constexpr auto p = a | lt::pad(lt::padding<1>, lt::border::edge);
  constexpr auto y = compute<i, j>(p(i, j) + p(i + 2_c, j + 2_c)) | lt::relu();
  oracle(y).check(cpu, lt::at(y, lt::algorithm::generic));

  constexpr auto picks = lt::input<"picks", lt::u8, 7>;
  constexpr auto looked_up = compute<i>(lt::input<"table", float, 256>(picks(i)));
  oracle(looked_up).check_equal(lt::rewrite(looked_up, lt::split_along<lt::dim::n, 2>), cpu);
}

TEST_CASE("formulas are split, rewritten and partitioned as other operators are") {
  constexpr auto a = lt::input<"a", float, 9, dyn>;
  constexpr auto ramp = compute<i, j>(sum_over<r>(a((i + r) / 2_c, j + r)) * lt::cast<float>(i));
  constexpr auto y = ramp | lt::relu();
  const oracle expected(y, matrices(1, 3));
  constexpr auto split = lt::rewrite(y, lt::split_along<lt::dim::n, 3>);
  static_assert(lt::plan_of(split, cpu).kernels == 3);
  expected.check_equal(split, cpu);

  constexpr auto doubled = lt::rewrite(y, [](lt::is<lt::op::compute> auto op, auto operand) {
    return op(operand + operand) / lit<2>;
  });
  static_assert(lt::id_of(doubled) != lt::id_of(y));
  expected.check_equal(doubled, cpu);
  expected.check_equal(lt::partition(y, lt::region<"ramp">(ramp, lt::on<cpu>)), cpu);
}

TEST_CASE("a formula in the host's part of a partition is lowered too") {
  constexpr auto y = active | lt::max_pool2d(lt::window<3>) | lt::tanh();
  constexpr auto parts =
      lt::partition(y, lt::region<"end">(y, lt::from(active), lt::on<reference>));
  CHECK(says(kernels_of(parts), "conv2d + add + relu"));
  oracle(y, images()).check_equal(parts, cpu);
}

}  // namespace
}  // namespace formula_test::lowering_test
