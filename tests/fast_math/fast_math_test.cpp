// Finite inputs at the edges of what a float holds. The preset `fast_math` builds this with -Ofast,
// and `release` without.
#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <numeric>
#include <string_view>
#include <vector>

#include "fast_math/oracle.hpp"
#include "loomtile/loomtile.hpp"
#include "support/any_pipeline.hpp"
#include "support/random.hpp"

namespace {

namespace lt = loomtile;
using lt::lit;
using values = std::vector<double>;

constexpr auto a = lt::input<"a", float, 1, 1, 1, lt::dyn>;
constexpr auto b = lt::input<"b", float, 1, 1, 1, lt::dyn>;
/// Each element of `a` above the same one of `b`.
constexpr auto both = lt::concat(a, b, lt::axis<2>);
constexpr float infinity = std::bit_cast<float>(0x7F800000U);

struct inputs {
  values a = oracle::every_magnitude();
  values b = a;
};

/// Every magnitude beside a neighbour, its own negative, and others far away.
inputs mixed_magnitudes() {
  const values all = oracle::every_magnitude();
  inputs pairs{{}, {}};
  for (const std::size_t distance : {1U, 2U, 37U, 1001U}) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      pairs.a.push_back(all[i]);
      pairs.b.push_back(all[(i + distance) % all.size()]);
    }
  }
  return pairs;
}

void check_results(support::any_pipeline& net, const inputs& given,
                   std::initializer_list<oracle::formula> wanted) {
  const lt::extents shape{1, 1, 1, std::ssize(given.a)};
  std::vector<support::placed_tensor> placed;
  for (const lt::detail::graph_node& input : net.input_nodes()) {
    lt::tensor<double> row(shape);
    std::ranges::copy(input.op->name == "a" ? given.a : given.b, row.begin());
    placed.push_back(support::placed_input(lt::detail::dtype::f32, row));
  }
  const std::vector<support::placed_tensor> results = net(placed);
  REQUIRE(results.size() == wanted.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const lt::tensor<double> got = results[i].values();
    CHECK(oracle::misses(wanted.begin()[i], given.a, given.b, {got.data(), got.size()}) == "");
  }
}

/// On SIMD vectors, on plain arrays, and on single floats.
void check(auto results, const inputs& given, std::initializer_list<oracle::formula> wanted) {
  const auto check_on = [&](const char* target_name, auto target) {
    INFO("on ", doctest::String(target_name));
    check_results(
        *support::compile_any(results, target, lt::empty_schedule, support::random_params{}), given,
        wanted);
  };
  check_on("the CPU", lt::target::cpu);
  check_on("arrays", lt::detail::cpu_target<lt::detail::processor{.uses_arrays = true}>{});
  check_on("the reference", lt::target::reference);
}

struct own_swish {
  static constexpr std::string_view name = "own_swish";
  auto operator()(auto x) const { return x / (1 + lt::math::exp(-x)); }
};

TEST_CASE("activations, where the powers inside them overflow") {
  check(lt::outputs(lt::sigmoid(a), lt::map<own_swish>(a), lt::tanh(a), lt::erf(a), lt::gelu(a),
                    lt::gelu(a, lt::tanh_approximation), lt::exp(a)),
        {},
        {oracle::sigmoid, oracle::swish, oracle::tanh, oracle::erf, oracle::gelu, oracle::tanh_gelu,
         oracle::exp});
}

TEST_CASE("each operator rounds once, in the order that was written") {
  check(lt::outputs(a / b, a / lit<7>, lt::sqrt(lt::relu(a)), a + lit<0x1.8p23F> - lit<0x1.8p23F>,
                    a * lit<0x1p-80F> * lit<0x1p-80F>, lt::cast<float>(lt::cast<lt::f16>(a))),
        mixed_magnitudes(),
        {oracle::quotient, oracle::seventh, oracle::root, oracle::nearest_integer,
         oracle::shrunk_twice, oracle::half_rounded});
}

TEST_CASE("quantize rounds ties to even") {
  inputs ties{{}, {}};
  for (int scale = 1; scale < 50; ++scale) {
    for (int halves = -300; halves <= 300; ++halves) {
      ties.a.push_back(scale * halves * 0.5);
      ties.b.push_back(scale);
    }
  }
  constexpr auto scales = b | lt::reshape(lt::shape<lt::infer>);
  check(lt::outputs(a | lt::quantize<lt::i8>(scales, lit<3>, lt::axis<3>),
                    a | lt::quantize<lt::i8>(lit<7.0F>, lit<3>)),
        ties, {oracle::quantized, oracle::quantized_by_sevens});
}

TEST_CASE("a scale that is not finite is refused") {
  constexpr auto x = lt::input<"x", float, 8>;
  constexpr auto scale = lt::input<"scale", float>;
  constexpr auto y = x | lt::quantize<lt::u8>(scale, lit<0>);
  auto on_vectors = lt::compile(y, lt::target::cpu);
  auto on_floats = lt::compile(y, lt::target::reference);
  const std::vector<float> zeros(8);
  std::vector<lt::u8> bytes(8);
  for (const lt::i32 bits : {0x7F800000, 0x7FC00000, 0}) {
    lt::tensor<float> bad(lt::extents{});
    std::memcpy(bad.data(), &bits, sizeof bits);
    CHECK_THROWS_AS(on_vectors.run(x = zeros, scale = bad, y = bytes), lt::error);
    CHECK_THROWS_AS(on_floats.run(x = zeros, scale = bad, y = bytes), lt::error);
  }
}

struct dilate {
  static constexpr std::string_view name = "dilate";
  static constexpr float padding = -infinity;
  auto operator()(const auto& cells) const {
    return lt::math::max(lt::math::max(cells[0], cells[1]), cells[2]);
  }
};

TEST_CASE("maxima and means, with padding") {
  check(lt::outputs(both | lt::max_pool2d(lt::window<4, 1>, lt::padding<1, 0>),
                    both | lt::reduce_max(lt::axis<2>),
                    both | lt::stencil<dilate>(lt::window<3, 1>, lt::padding<1, 0, 0, 0>),
                    a | lt::avg_pool2d(lt::window<3, 1>, lt::padding<1, 0>, lt::count_padding)),
        mixed_magnitudes(), {oracle::larger, oracle::larger, oracle::larger, oracle::third});
}

TEST_CASE("softmax over gaps of any size") {
  check(lt::outputs(both | lt::softmax(lt::axis<2>), both | lt::log_softmax(lt::axis<2>)),
        mixed_magnitudes(), {oracle::softmax, oracle::log_softmax});
}

TEST_CASE("a resize whose coordinates are whole numbers picks those pixels") {
  constexpr auto y =
      a | lt::resize(lt::scale_by<1, 49>, lt::coordinates::asymmetric, lt::rounding::floor);
  lt::tensor<float> ramp({1, 1, 1, 100});
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const auto stretched = lt::compile(y, lt::target::cpu)(a = ramp);
  int wrong = 0;
  for (int i = 0; i < 4900; ++i) wrong += static_cast<int>(stretched[i]) != i / 49 ? 1 : 0;
  CHECK(wrong == 0);
}

TEST_CASE("an infinite literal is a bound that is absent, or a mask") {
  constexpr auto masked = a | lt::pad_with(lit<-infinity>, lt::padding<0, 0, 1, 0>);
  check(lt::outputs(a | lt::clip(lit<-infinity>, lit<6>), masked | lt::softmax(lt::axis<2>)), {},
        {oracle::at_most_six, oracle::masked_softmax});
}

}  // namespace
