// Attention: its meaning against plain loops, and the stage that keeps its scores out of memory.
#include <cmath>
#include <vector>

#include "cpu/fixtures.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::attention_test {
namespace {

using lt::index_t;

constexpr auto q = lt::input<"q", float, dyn, 4, dyn, 9>;
constexpr auto k = lt::input<"k", float, dyn, 2, dyn, 9>;
constexpr auto v = lt::input<"v", float, dyn, 2, dyn, 5>;
constexpr auto seen = lt::input<"seen", bool, dyn, 1, 1, dyn>;

/// One element of causal attention, where two heads of queries share each of keys.
double by_loops(const auto& queries, const auto& keys, const auto& values, const auto& is_seen,
                index_t item, index_t head, index_t query, index_t feature) {
  double sum = 0;
  double total = 0;
  for (index_t key = 0; key <= query && key < keys.extent(2); ++key) {
    if (!is_seen(item, 0, 0, key)) continue;
    double score = 0;
    for (index_t i = 0; i < 9; ++i)
      score += double{queries(item, head, query, i)} * keys(item, head / 2, key, i);
    sum += std::exp(score / 3) * values(item, head / 2, key, feature);
    total += std::exp(score / 3);
  }
  return sum / total;
}

TEST_CASE("masked, causal attention with shared heads is what plain loops give") {
  constexpr auto y = lt::masked_attention(q, k, v, seen, lt::causal);
  static_assert(lt::plan_of(y, cpu).kernels == 1 && lt::plan_of(y, cpu).scalar_kernels == 0);
  auto net = lt::compile(y, tiny_cache);
  const auto queries = support::random_tensor<float>({2, 4, 53, 9}, 1);
  const auto keys = support::random_tensor<float>({2, 2, 37, 9}, 2);
  const auto values = support::random_tensor<float>({2, 2, 37, 5}, 3);
  auto mask = support::random_tensor<bool>({2, 1, 1, 37}, 4);
  mask(0, 0, 0, 0) = mask(1, 0, 0, 0) = true;

  lt::tensor<double> expected(lt::extents{2, 4, 53, 5});
  double* next = expected.data();
  lt::detail::for_each_position(expected.extents(), [&](const lt::detail::position& at) {
    *next++ = by_loops(queries, keys, values, mask, at[0], at[1], at[2], at[3]);
  });
  support::check_close(net(q = queries, k = keys, v = values, seen = mask), expected);
  CHECK(support::check_thread_counts({2, 3, 7}, support::in_reverse, net, y, q = queries, k = keys,
                                     v = values, seen = mask) > 1);
}

TEST_CASE("a row that sees no key gives the mean of the values, and no keys give zeros") {
  constexpr auto y = lt::masked_attention(q, k, v, seen);
  auto net = lt::compile(y, cpu);
  const auto queries = support::random_tensor<float>({1, 4, 3, 9}, 1);
  const auto values = support::random_tensor<float>({1, 2, 2, 5}, 2);
  const bool none[2]{};
  const auto masked = net(q = queries, k = support::random_tensor<float>({1, 2, 2, 9}, 3),
                          v = values, seen = lt::view(none, {1, 1, 1, 2}));
  CHECK(masked(0, 3, 2, 4) == doctest::Approx((values(0, 1, 0, 4) + values(0, 1, 1, 4)) / 2));
  const auto empty =
      net(q = queries, k = lt::tensor<float>(lt::extents{1, 2, 0, 9}),
          v = lt::tensor<float>(lt::extents{1, 2, 0, 5}), seen = lt::view(none, {1, 1, 1, 0}));
  support::check_close(empty, lt::tensor<float>(lt::extents{1, 4, 3, 5}), support::exact);
}

TEST_CASE("attention is one kernel in any layout, whoever spells it") {
  constexpr auto x = lt::input<"x", float, dyn, 3, dyn, 16>;
  constexpr auto scores = lt::matmul(x, x | lt::transpose(lt::perm<0, 1, 3, 2>)) / lt::lit<4>;
  constexpr auto powers = lt::exp(scores - lt::reduce_max(scores, lt::axis<-1>));
  constexpr auto spelled = lt::matmul(powers / lt::reduce_sum(powers, lt::axis<-1>), x);
  static_assert(lt::plan_of(spelled, cpu).kernels == 1);
  static_assert(lt::plan_of(lt::attention(x, x, x), cpu).kernels == 1);
  const oracle reference(
      spelled, {.runs = {{{2, 3, 31, 16}}, {{1, 3, 1, 16}}, {{3, 3, 0, 16}}, {{1, 3, 75, 16}}}});
  reference.check(tiny_cache);
  reference.check_equal(lt::attention(x, x, x), sixteen_lanes);
}

TEST_CASE("attention's scale and divisor move off its scores") {
  constexpr auto x = lt::input<"x", float, dyn, 29, 12>;
  constexpr auto heads = [](auto rows) {
    return rows | lt::reshape(lt::shape<lt::keep, 29, 2, 6>) | lt::transpose(lt::perm<0, 2, 1, 3>);
  };
  constexpr auto y = lt::attention(heads((x | lt::linear(weights<12, 12>)) + bias<12>),
                                   heads(x | lt::linear(lt::param<"k", float, 12, 12>)), heads(x));
  const std::string plan = lt::explain(y, cpu);
  CHECK(plan.find("linear + add + multiply") != std::string::npos);
  CHECK(plan.find("matmul + softmax") != std::string::npos);
  oracle(y, {.runs = {{{2, 29, 12}}}}).check(cpu);
}

TEST_CASE("attention's workspace grows no faster than its tokens") {
  constexpr auto x = lt::input<"x", float, dyn, 6, dyn, 64>;
  const auto workspace = [&](auto y, index_t batch, index_t tokens) {
    auto net = lt::compile(y, cpu);
    net.reserve(x = lt::extents{batch, 6, tokens, 64});
    return net.workspace_bytes();
  };
  constexpr auto y = lt::attention(x, x, x, lt::causal);
  CHECK(workspace(y, 1, 8192) < 16'000'000);
  CHECK(workspace(y, 5, 8192) == workspace(y, 1, 8192));
  CHECK(workspace(y, 1, 32768) <= 4 * workspace(y, 1, 8192));
}

}  // namespace
}  // namespace cpu_test::attention_test
