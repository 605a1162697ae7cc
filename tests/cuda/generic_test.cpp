// The operators that have no tiled core, and data on the host.
#include "cuda/fixtures.hpp"
#include "streams/recurrences.hpp"
#include "support/every_operator.hpp"

namespace cuda_test::generic_test {
namespace {

using doctest::Contains;

TEST_CASE("pools on their own") {
  constexpr auto x = images<5>;
  support::sweep plan = ragged({.height = 2, .width = 2});
  plan.specials = {nan, -infinity};
  check(oracle(lt::outputs(x | lt::max_pool2d(lt::window<3, 2>, lt::stride<2>, lt::padding<1>,
                                              lt::ceil_mode),
                           x | lt::avg_pool2d(lt::window<2>, lt::same_lower) | lt::relu()),
               plan));
}

TEST_CASE("scans, with a block for each line of features and a thread for each other line") {
  constexpr auto steps = lt::input<"x", float, dyn, dyn, 3>;
  constexpr auto both = lt::lstm_states(steps, lt::param<"u", float, 140, 3>,
                                        lt::param<"v", float, 140, 35>, bias<280>, lt::in_reverse);
  check(
      oracle(lt::outputs(std::get<0>(both), std::get<1>(both), streams_test::masked_rnn_of(steps),
                         streams_test::envelope_of(steps)),
             {.runs = {{{1, 1, 3}}, {{4, 3, 3}}, {{2, 0, 3}}}, .placements = ragged().placements}));
}

TEST_CASE("broadcasts, re-indexings and argmax") {
  constexpr auto a = lt::input<"a", float, dyn, 3, 1, dyn>;
  constexpr auto b = lt::input<"b", float, 5, 1>;
  constexpr auto scaled = -(a * b) / lt::lit<3> + lt::input<"alpha", float>;
  check(oracle(
      lt::outputs(scaled, scaled | lt::argmax(lt::axis<2>), a | lt::flatten(), a | lt::to_nhwc(),
                  b | lt::flatten(lt::axis<0>) | lt::tag<"row"> |
                      lt::argmax(lt::axis<1>, lt::keep_dims<false>)),
      ragged()));
}

TEST_CASE("integers of each size wrap around as on the host") {
  constexpr auto bytes = lt::input<"bytes", lt::u8, dyn, 3, dyn, dyn>;
  constexpr auto words = lt::input<"words", lt::i64, dyn, dyn>;
  check(oracle(
      lt::outputs((bytes * bytes + lt::lit<200>) | lt::max_pool2d(lt::window<1, 2>, lt::same_upper),
                  (words / lt::lit<-7>) | lt::relu()),
      ragged()));
}

TEST_CASE("the operators of whole networks") {
  check(oracle(support::network_operators(images<4>), {.runs = {{{2, 4, 3, 5}}, {{1, 4, 1, 1}}}}));
}

TEST_CASE("mathematical functions, comparisons and logic") {
  check(oracle(support::math_operators(images<4>), {.runs = {{{2, 4, 3, 5}}}}));
}

TEST_CASE("norms, volumes, einsums, and the operators that go along lines or sample") {
  check(oracle(support::sampling_operators(images<4>), {.runs = {{{2, 4, 3, 5}}}}));
  check(oracle(support::norm_operators(images<4>), {.runs = {{{2, 4, 3, 5}}}}));
  check(oracle(support::volume_operators(images<4>), {.runs = {{{2, 4, 3, 5}}}}));
  check(oracle(support::attention_operators(lt::input<"x", float, lt::dyn, 4, lt::dyn, 5>),
               {.runs = {{{2, 4, 3, 5}}}}));
  check(oracle(support::einsum_operators(images<4>), {.runs = {{{2, 4, 3, 5}}}}));
}

TEST_CASE("the operators that take extents from tensors") {
  check(
      oracle(support::measuring_operators(images<4>), {.runs = {{{2, 4, 3, 5}}, {{1, 4, 1, 1}}}}));
}

TEST_CASE("the operators that pad up to a size, also one that is given in each run") {
  check(oracle(support::fitting_operators(images<4>), {.runs = {{{2, 4, 3, 5}}, {{1, 4, 1, 1}}}}));
  check(oracle(support::sequence_operators(images<4>), {.runs = {{{2, 4, 3, 5}}, {{1, 4, 1, 1}}}}));
  check(oracle(lt::input<"v", float, 3> | lt::pad_to(lt::extent_input<"length">),
               {.runs = {{{8, 0}}, {{3, 0}}}}));
}

TEST_CASE("data on the host is copied there and back, whatever its strides") {
  constexpr auto y = (images<4> | lt::conv2d(weights<4, 4, 1, 1>)) * lt::input<"alpha", float> +
                     lt::input<"row", float, dyn>;
  support::sweep plan = ragged();
  plan.placements = support::varied_placements();
  oracle(y, plan).check(gpu, block_tile<1, 4, 8, 4>(y));
}

TEST_CASE("a division by zero throws, in a run or in compile, and the pipeline stays usable") {
  constexpr auto d = lt::input<"d", lt::i32, 3>;
  constexpr auto y = lt::lit<12> / d;
  auto net = lt::compile(y, gpu);
  std::vector<lt::i32> out(3);
  CHECK_THROWS_WITH_AS(net.run(d = {1, 0, 3}, y = out), Contains("divided by zero"), lt::error);
  auto copy = net;
  net.run(d = {1, -2, 3}, y = out);
  CHECK(out == std::vector<lt::i32>{12, -6, 4});
  CHECK_THROWS_WITH_AS(copy.run(d = {0, 1, 1}, y = out), Contains("divided by zero"), lt::error);

  constexpr auto p = lt::param<"p", lt::i32, 3>;
  CHECK_THROWS_WITH_AS(static_cast<void>(lt::compile(d + lt::lit<12> / p, gpu, p = {1, 0, 3})),
                       Contains("divided by zero"), lt::error);
}

TEST_CASE("a copy of a pipeline shares its weights and outlives it") {
  constexpr auto x = lt::input<"x", float, dyn, 2>;
  constexpr auto w = weights<1, 2>;
  constexpr auto y = x | lt::linear(w) | lt::relu();
  const float strided[] = {10, 0, 1};
  auto first = std::make_unique<lt::pipeline<y, gpu, lt::everywhere(lt::materialize)>>(
      w = lt::view(strided, {1, 2}, {0, 2}));
  CHECK((*first)(x = {1, 2})[0] == 12);
  auto copy = *first;
  auto moved = std::move(*first);
  CHECK_THROWS_WITH_AS(static_cast<void>((*first)(x = {1, 2})), Contains("moved from"), lt::error);
  first.reset();
  CHECK(copy(x = {3, 4, 5, 6})[1] == 56);
  CHECK(moved(x = {-3, 4})[0] == 0);
}

}  // namespace
}  // namespace cuda_test::generic_test
