// Products of two operands that both vary.
#include <array>
#include <random>
#include <vector>

#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::contraction_test {
namespace {

constexpr auto a = lt::input<"a", float, dyn, dyn, dyn>;
constexpr auto b = lt::input<"b", float, dyn, dyn, dyn>;

support::sizes product_of(lt::index_t stack, lt::index_t m, lt::index_t n, lt::index_t k) {
  return {{stack, m, n}, {{"a", {stack, m, k}}, {"b", {stack, k, n}}}};
}

/// Each side is empty, short, near a tile's or past a block's.
std::vector<support::sizes> awkward_products() {
  std::vector<support::sizes> runs{
      product_of(2, 0, 3, 4),    product_of(2, 3, 0, 4),     product_of(2, 7, 19, 0),
      product_of(0, 3, 3, 3),    product_of(1, 1, 1, 1),     product_of(1, 101, 21, 261),
      product_of(1, 20, 277, 9), product_of(1, 2, 300, 70),  product_of(1, 300, 3, 17),
      product_of(2, 2, 9, 4099), product_of(1, 19, 17, 4500)};
  std::mt19937 random(7);
  const auto length = [&] { return support::awkward_lengths[random() % 16]; };
  for (int i = 0; i < 24; ++i) runs.push_back(product_of(1 + i % 2, length(), length(), length()));
  return runs;
}

TEST_CASE("matmul of any extents, with either operand transposed") {
  constexpr auto y = a | lt::matmul(b);
  static_assert(lt::plan_of(y, cpu).scalar_kernels == 0);
  const oracle reference(y, {.runs = awkward_products()});
  reference.check(cpu);
  reference.check(sixteen_lanes);
  reference.check(tiny_cache);
}

TEST_CASE("directives set a product's blocks and its register tile") {
  constexpr auto y = a | lt::matmul(b);
  constexpr auto narrow = lt::at(y, lt::tile<dim::w, 32>, lt::tile<dim::h, 8>);
  static_assert(!lt::is_legal(y, sixteen_lanes, lt::at(y, lt::tile<dim::w, 48>)));
  CHECK(lt::explain(y, sixteen_lanes, narrow).find("6 rows by 2 vectors") != std::string::npos);
  oracle(y, {.runs = awkward_products()}).check(sixteen_lanes, narrow);
}

TEST_CASE("matmul with an epilogue that changes the type") {
  constexpr auto scaled = (a | lt::matmul(b)) * lt::input<"scale", float, dyn, dyn, 1>;
  constexpr auto y = lt::where(lt::input<"keep", bool, dyn>, scaled, lt::lit<0.5F>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  oracle(y, {.runs = awkward_products()}).check(cpu);
}

TEST_CASE("a linear that the direct core would have to pack in each run, or that has five axes") {
  constexpr auto by_input =
      lt::input<"x", float, dyn, dyn, 70> | lt::matmul(lt::input<"m", float, 70, 67>);
  constexpr auto deep =
      lt::input<"d", float, dyn, 1, 2, dyn, 9> | lt::linear(weights<11, 9>) | lt::relu();
  constexpr auto y = lt::outputs(by_input, deep);
  static_assert(lt::plan_of(y, cpu).scalar_kernels == 0);
  CHECK(lt::explain(y, cpu).find("direct core") == std::string::npos);
  oracle(y, {.runs = {{{5, 5, 3, 3, 1}}, {{1, 1, 20, 7, 1}}, {{2, 2, 1, 100, 1}}}}).check(cpu);
}

TEST_CASE("a product does not depend on how threads share it") {
  constexpr auto y = a | lt::matmul(b);
  auto net = lt::compile(y, cpu, lt::at(y, lt::parallel<dim::c>, lt::parallel<dim::h>));
  for (const auto [m, n, k] : {std::array{1, 77, 300}, {77, 2, 300}, {5, 90, 90}, {29, 35, 270}}) {
    CHECK(support::check_thread_counts({2, 3}, support::in_reverse, net, y,
                                       a = support::random_tensor({2, m, k}, 1),
                                       b = support::random_tensor({2, k, n}, 2)) > 1);
  }
}

TEST_CASE("a product of millions of terms does not drift") {
  constexpr lt::index_t terms = 3'000'001;
  const float tenth = 0.1F;
  const std::vector<float> ones(2 * terms, 1.0F);
  auto net = lt::compile(a | lt::matmul(b), cpu);
  for (const lt::index_t n : {1, 2}) {
    const auto sums = net(a = lt::view(&tenth, {1, 1, terms}, {0, 0, 0}),
                          b = lt::view(ones.data(), {1, terms, n}));
    CHECK(sums[0] == doctest::Approx(300'000.1).epsilon(7e-5));
  }
}

TEST_CASE("directives stay legal on what the planner would otherwise move or keep apart") {
  constexpr auto x = lt::input<"x", float, 2, 8, 32, 32>;
  constexpr auto scaled = (x | lt::linear(weights<48, 32>) | lt::to_nhwc()) * lt::lit<2>;
  static_assert(lt::is_legal(scaled, cpu, lt::at(scaled, lt::vectorize<dim::c>)));
  constexpr auto product = x | lt::matmul(x);
  static_assert(
      lt::is_legal(product | lt::max_pool2d(lt::window<2>), cpu, lt::at(product, lt::fuse)));
  constexpr auto outer = lt::input<"p", float, 2, 1, 32, 1> + lt::input<"q", float, 1, 1, 1, 32>;
  constexpr auto y = (x | lt::conv2d(lt::param<"c", float, 8, 8, 1, 1>)) * outer;
  const oracle reference(y);
  reference.check(cpu);
  reference.check(cpu, lt::at(outer, lt::vectorize<dim::h>));
}

TEST_CASE("a sum of products is a contraction where both factors broadcast") {
  constexpr auto rows = a | lt::unsqueeze(lt::axis<3>);
  constexpr auto kept = rows * lt::input<"c", float, dyn, 19> | lt::reduce_sum(lt::axis<2>);
  constexpr auto dropped = rows * (b | lt::unsqueeze(lt::axis<1>)) |
                           lt::reduce_sum(lt::axis<2>, lt::keep_dims<false>) | lt::relu();
  constexpr auto y = lt::outputs(kept, dropped);
  CHECK(lt::explain(y, cpu).find("reduce axis") == std::string::npos);
  std::vector<support::sizes> runs{product_of(2, 9, 21, 5), product_of(1, 1, 1, 1),
                                   product_of(3, 2, 3, 4), product_of(2, 5, 3, 0)};
  for (support::sizes& run : runs) run.others.push_back({"c", {run.others[0].shape[2], 19}});
  oracle(y, {.runs = runs}).check(cpu);
}

TEST_CASE("matmul of vectors, and of stacks that broadcast") {
  constexpr auto vector = lt::input<"v", float, 37>;
  constexpr auto stack = lt::input<"s", float, 3, 1, 37, 37>;
  constexpr auto other = lt::input<"t", float, 20, 37, 2>;
  oracle(lt::outputs(vector | lt::matmul(vector),
                     vector | lt::matmul(lt::input<"m", float, 37, 90>), vector | lt::matmul(stack),
                     stack | lt::matmul(vector), stack | lt::matmul(other)))
      .check(cpu);
}

}  // namespace
}  // namespace cpu_test::contraction_test
