// Products of two tensors that both vary, and attention.
#include <cmath>

#include "cuda/fixtures.hpp"

namespace cuda_test::contraction_test {
namespace {

constexpr auto a = lt::input<"a", float, dyn, 2, dyn, dyn>;
constexpr auto b = lt::input<"b", float, dyn, 1, dyn, dyn>;

support::sweep products(support::tolerance within = support::rounding) {
  support::sweep plan = ragged({}, within);
  plan.runs = {{{1, 2, 33, 72}, {{"b", {1, 1, 72, 35}}, {"row", {35}}}},
               {{2, 2, 1, 5}, {{"b", {2, 1, 5, 2}}, {"row", {2}}}},
               {{1, 2, 3, 0}, {{"b", {1, 1, 0, 4}}, {"row", {4}}}}};
  return plan;
}

TEST_CASE("a stack of products, with an epilogue, in each precision") {
  constexpr auto y = (lt::matmul(a, b) + lt::input<"row", float, dyn>) | lt::relu();
  static_assert(lt::plan_of(y, gpu).kernels == 1 && lt::plan_of(y, gpu).scalar_kernels == 0);
  check(oracle(y, products()));
  const oracle reference(y, products(short_factors));
  CHECK(says(lt::explain(y, gpu, lt::everywhere(lt::precision::tf32)), "on tensor cores in tf32"));
  check(reference, lt::everywhere(lt::precision::tf32));
  check(reference, lt::at(y, lt::precision::f16));
  check(oracle(y, products(shortest_factors)), lt::at(y, lt::precision::bf16));
}

TEST_CASE("f16 everywhere leaves the factors of a product their range") {
  constexpr auto left = lt::input<"a", float, 2, 8, 8>;
  constexpr auto right = lt::input<"b", float, 2, 8, 8>;
  auto net = lt::compile(lt::matmul(left, right), gpu, lt::everywhere(lt::precision::f16));
  CHECK(net(left = std::vector(128, 0x1p17F), right = std::vector(128, 0x1p-30F))[0] == 0x1p-10F);
}

TEST_CASE("the largest tile") {
  constexpr auto y =
      lt::matmul(lt::input<"a", float, 120, 125, 5>, lt::input<"b", float, 1, 5, 120>);
  CHECK(says(lt::explain(y, gpu), "128 rows"));
  check(oracle(y, {.placements = {support::varied_placements().front()}}));
}

TEST_CASE("vectors, tiny matrices and integers are summed as rows") {
  constexpr auto y = lt::outputs(
      lt::matmul(lt::input<"m", float, 3, 9, 70>, lt::input<"v", float, 70>) | lt::tanh(),
      lt::matmul(lt::input<"p", float, 50, 3, 3>, lt::input<"q", float, 50, 3, 2>),
      lt::matmul(lt::input<"i", lt::i32, 2, 9, 7>, lt::input<"j", lt::i32, 2, 7, 9>));
  CHECK(!says(lt::explain(y, gpu, lt::everywhere(lt::precision::tf32)), "each block of"));
  check(oracle(y));
}

TEST_CASE("a batched einsum that is written inside a function") {
  check(oracle(lt::einsum<"bqd,bkd->bqk">(lt::input<"q", float, 2, 9, 12>,
                                          lt::input<"k", float, 2, 7, 12>)));
}

TEST_CASE("a linear layer of five axes") {
  check(oracle(lt::input<"x", float, 2, 3, 2, 17, 12> | lt::linear(weights<20, 12>)));
}

TEST_CASE("long sums go in parts") {
  constexpr auto x = lt::input<"x", float, 5, 8, dyn>;
  constexpr auto y = lt::matmul(x, x | lt::transpose(lt::perm<0, 2, 1>));
  CHECK(says(lt::explain(y, gpu), "each block of"));
  constexpr float factor = 0x1.94p-2F;  // the sum of one part is exact, and that of all is not
  constexpr std::size_t terms = 30'001;
  const lt::tensor<float> sums = lt::compile(y, gpu)(x = std::vector<float>(40 * terms, factor));
  CHECK(std::abs(sums[9] / (double{factor} * factor * terms) - 1) < 1e-6);
}

template <lt::name Name, int Heads, int Features>
constexpr auto tokens = lt::input<Name, float, dyn, Heads, dyn, Features>;

/// Queries for part of a warp and for two blocks, and keys for none, one and several tiles.
support::sweep sequences(support::tolerance within = support::rounding) {
  support::sweep plan = ragged({}, within);
  plan.placements.resize(2);
  const auto with = [](lt::index_t batch, lt::index_t queries, lt::index_t keys) {
    return support::sizes{{batch, 1, keys, 1},
                          {{"q", {batch, 1, queries, 1}}, {"mask", {queries, keys}}}};
  };
  plan.runs = {with(1, 67, 131), with(2, 3, 5), with(1, 2, 0)};
  return plan;
}

template <class Schedule = lt::detail::schedule_list<>>
void check_one_launch(auto y, const support::sweep& plan, Schedule schedule = {}) {
  static_assert(lt::plan_of(decltype(y){}, gpu, Schedule{}).kernels == 1);
  static_assert(lt::plan_of(decltype(y){}, gpu, Schedule{}).intermediates == 0);
  check(oracle(y, plan), schedule);
}

TEST_CASE("attention is one launch that stores no scores") {
  constexpr auto q = tokens<"q", 2, 20>;
  constexpr auto k = tokens<"k", 1, 20>;
  constexpr auto v = tokens<"v", 1, 7>;
  check_one_launch(lt::attention(q, k, v) | lt::transpose(lt::perm<0, 2, 1, 3>), sequences());
  constexpr auto masked = lt::masked_attention(q, k, v, lt::input<"mask", bool, dyn, dyn>);
  check_one_launch(masked, sequences({.absolute = 1e-6, .of_largest = 3e-3}),
                   lt::everywhere(lt::precision::f16));
  check_one_launch(masked, sequences({.absolute = 1e-6, .of_largest = 3e-2}),
                   lt::everywhere(lt::precision::bf16));
}

TEST_CASE("attention as a user spells it, with whole tiles of keys that are masked out") {
  constexpr auto q = lt::input<"q", float, 9, 3, 100>;
  constexpr auto k = lt::input<"k", float, 9, 100, 70>;
  constexpr auto v = lt::input<"v", float, 9, 70, 40>;
  constexpr auto is_seen = lt::arange(lt::lit<0>, lt::lit<70>) > lt::lit<66>;
  constexpr auto scores = lt::where(is_seen, lt::matmul(q, k), lt::lit<-HUGE_VALF>);
  check_one_launch(lt::matmul(lt::softmax(scores), v) | lt::relu(),
                   {.placements = {support::varied_placements().front()}});
}

TEST_CASE("attention that gives zeros to a query that sees no key, as PyTorch exports it") {
  constexpr auto scores =
      lt::matmul(lt::input<"q", float, 2, 9, 12>, lt::input<"k", float, 2, 12, 70>);
  constexpr auto is_seen = lt::arange(lt::lit<0>, lt::lit<70>) <
                           (lt::arange(lt::lit<0>, lt::lit<9>) | lt::unsqueeze(lt::axes<1>));
  constexpr auto shares = lt::softmax(lt::where(is_seen, scores, lt::lit<-HUGE_VALF>));
  constexpr auto y =
      lt::matmul(lt::where(shares != shares, lt::lit<0>, shares), lt::input<"v", float, 2, 70, 5>);
  CHECK(says(lt::explain(y, gpu), "each tile of the scores"));
  check(oracle(y, {.placements = {support::varied_placements().front()}}));
  check(oracle(lt::matmul(shares, lt::input<"v", float, 2, 70, 5>),
               {.placements = {support::varied_placements().front()}}));
}

TEST_CASE("causal attention, with heads that share their keys") {
  constexpr auto y =
      lt::attention(tokens<"q", 4, 8>, tokens<"k", 2, 8>, tokens<"v", 2, 8>, lt::causal);
  check_one_launch(y, sequences());
}

TEST_CASE("a band of keys, from one range that starts at 5 and steps by 3") {
  constexpr auto x = lt::input<"x", float, 2, 70, 8>;
  constexpr auto places =
      lt::arange(lt::lit<5>, lt::extent_of<1>(x) * lt::lit<3> + lt::lit<5>, lt::lit<3>) |
      lt::cast<float>();
  constexpr auto keys = places | lt::unsqueeze(lt::axes<0, 1>);
  constexpr auto queries = places | lt::unsqueeze(lt::axes<0, 2>);
  constexpr auto scores = lt::matmul(x, x | lt::transpose(lt::perm<0, 2, 1>)) * keys / queries;
  check_one_launch(lt::matmul(lt::softmax(scores / lt::lit<16>), x),
                   {.placements = {support::varied_placements().front()}});
}

}  // namespace
}  // namespace cuda_test::contraction_test
