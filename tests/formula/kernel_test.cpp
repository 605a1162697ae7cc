// The CPU's kernel for formulas, on awkward sizes and strides against guard pages.
#include "formula/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace formula_test::kernel_test {
namespace {

template <class T>
constexpr auto matrix = lt::input<"x", T, dyn, dyn>;
constexpr auto x = matrix<float>;

void check_widths(auto y, const support::sweep& plan) {
  static_assert(lt::plan_of(decltype(y){}, cpu).scalar_kernels == 0);
  const oracle expected(y, plan);
  expected.check(cpu);
  expected.check(support::sixteen_lanes);
}

TEST_CASE("lanes that are strided, repeated, reversed, swapped and scattered") {
  constexpr auto m = lt::index_var<"m", 21>;
  check_widths(lt::outputs(compute<i, j>(x(i, 0_c) + x(i, 0_c * j + 1_c) + x(i, 2_c * j) -
                                         x(i, 2_c * j + 1_c) + x(i, 3_c * j) * x(i, j / 4_c)),
                           compute<i, j>(lt::where(j % 2_c == 0_c, x(i / 2_c, j / 2_c),
                                                   x(i / 2_c, j + 1_c - 2_c * (j % 2_c)))),
                           compute<i, m>(x(i, 20_c - m) + x(i, (m + 8_c) % 16_c) + x(i, m / 3_c) +
                                         sum_over<r>(x(i, (m + r) / 2_c)))),
               matrices(1, 21));
}

template <auto Border>
constexpr auto cross(auto image) {
  const auto p = image | lt::pad(lt::pads<1, 2, 2, 1>, Border);
  return compute<i, j>(p(i, j + 2_c) + p(i + 3_c, j + 2_c) + p(i + 1_c, j) - p(i + 1_c, j + 3_c));
}

TEST_CASE("each border is read in place, or from a copy where the tensor is too small") {
  constexpr auto y = lt::outputs(cross<lt::border::edge>(x), cross<lt::border::reflect>(x),
                                 cross<lt::border::wrap>(x), cross<lt::border::constant<7>>(x));
  static_assert(lt::plan_of(y, cpu).intermediates == 0);
  check_widths(y, matrices());
}

TEST_CASE("narrow integers keep narrow lanes, and bytes are looked up in registers") {
  constexpr auto bytes = matrix<lt::u8>;
  constexpr auto pixels = lt::input<"pixels", lt::u16, dyn, dyn>;
  constexpr auto curves = lt::input<"curves", lt::u8, 2, 256>;
  constexpr auto p = pixels | lt::pad(lt::pads<0, 1, 0, 1>, lt::border::reflect);
  constexpr auto mixed = compute<i, j>(
      lt::where((i + j) % 2_c == 0_c, p(i, j + 1_c), (p(i, j) + p(i, j + 2_c)) / lit<2>));
  CHECK(says(lt::explain(mixed, support::avx2), "vectors of 16 lanes"));
  check_widths(lt::outputs(mixed, cross<lt::border::edge>(bytes),
                           compute<i, j>(curves(i % 2_c, bytes(i, j))),
                           compute<i, j>(lt::min_over<r>(bytes(i, j + r)))),
               matrices(1, 3));
}

TEST_CASE("nested reductions read a transposed copy, and siblings share a loop") {
  constexpr auto centres = lt::param<"centres", float, 5, 3>;
  constexpr auto points = lt::input<"points", float, dyn, 3>;
  constexpr auto gap = points(i, k) - centres(j, k);
  constexpr auto weight = lt::exp(x(i + r, j + s) - x(i, j));
  support::sweep plan = matrices(3, 3);
  plan.runs.push_back({{5, 4}, {{"points", {70, 3}}}});
  check_widths(
      lt::outputs(compute<i>(lt::argmin_over<j>(sum_over<k>(gap * gap))),
                  compute<i, j>(sum_over<r, s>(weight * x(i + r, j + s)) / sum_over<r, s>(weight)) |
                      lt::relu()),
      plan);
}

TEST_CASE("a correlation's rows lie a vector apart") {
  constexpr auto d = lt::index_var<"d", 35>;
  constexpr auto y =
      compute<d, j>(sum_over<c>((x | lt::pad(lt::pads<34, 0>))(c, j + 34_c - d) * x(c, j)));
  check_widths(y, matrices());
}

TEST_CASE("directives name variables, and are obeyed") {
  constexpr auto b = lt::input<"b", float, 7, dyn>;
  constexpr auto a = lt::input<"a", float, dyn, 7>;
  constexpr auto y = compute<i, j>(sum_over<k>(a(i, k) * b(k, j)));
  constexpr auto tiled = lt::at(y, lt::tile_by<i, 8>, lt::vectorize_along<j>, lt::parallel_over<i>);
  constexpr auto turned = lt::at(y, lt::vectorize_along<i>, lt::tile_by<j, 40>);
  CHECK(says(lt::explain(y, cpu, tiled), "[vectorize_along<j>, tile_by<i, 8>, parallel_over<i>]"));
  CHECK(says(lt::explain(y, cpu, tiled), "for i in tiles of 8 (parallel)"));
  CHECK(says(lt::explain(y, cpu, turned), "for j in blocks of 40"));
  CHECK(says(lt::explain(y, cpu, lt::at(y, lt::parallel_over<j>)), "matmul"));
  static_assert(!lt::is_legal(y, cpu, lt::at(y, lt::tile_by<k, 4>)));
  const oracle expected(y, matrices(5));
  expected.check(cpu, tiled);
  expected.check(cpu, turned);
}

TEST_CASE("formulas pass bands on, and threads change no bit") {
  constexpr auto colour = lt::index_var<"colour", 3>;
  constexpr auto blurred = cross<lt::border::reflect>(x * x);
  constexpr auto y = compute<colour, i, j>(
      lt::where(colour == i % 2_c, blurred(i + 1_c, j / 2_c), lt::exp(blurred(i, j / 2_c))));
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  support::sweep plan = matrices(2);
  plan.runs.push_back({{41, 300}});
  oracle(y, plan).check(support::tiny_cache);
  const auto data = support::random_tensor({301, 1003}, 1);
  auto net = lt::compile(y, cpu);
  CHECK(support::check_thread_counts({2, 5}, support::in_reverse, net, y, x = data) > 1);
}

constexpr auto corners_of_cube(auto u) {
  return compute<n, i, j>(u(n, i + 2_c, j) - u(n + 2_c, i, j + 1_c) * u(n + 1_c, i + 1_c, j));
}

TEST_CASE("a window along a volume's depth stores its input, or else keeps rows of every slice") {
  constexpr auto inner = corners_of_cube(lt::input<"x", float, dyn, dyn, dyn>);
  constexpr auto y = corners_of_cube(inner);
  static_assert(lt::plan_of(y, cpu).kernels == 2);
  static_assert(lt::plan_of(y, cpu, lt::at(inner, lt::fuse)).kernels == 1);
  oracle(y, {.runs = {{{7, 40, 70}}, {{5, 5, 3}}}})
      .check(support::tiny_cache, lt::at(inner, lt::fuse));
}

TEST_CASE("a tensor whose copy would be too large is read a lane at a time") {
  constexpr auto y = compute<j>(sum_over<k>(x(k, j + 1_c) - x(k, j)));
  support::sweep plan{.runs = {{{9000, 20}}}, .within = {.absolute = 1e-4}};
  plan.placements = {plan.placements[0], plan.placements[8]};
  oracle(y, plan).check(cpu);
}

}  // namespace
}  // namespace formula_test::kernel_test
