// Seeded random causal networks, in random blocks.
#include <cstdint>

#include "cpu/fixtures.hpp"
#include "streams/blocks.hpp"
#include "streams/recurrences.hpp"
#include "support/seeds.hpp"

namespace streams_test::random_test {
namespace {

using namespace cpu_test;  // NOLINT(google-build-using-namespace)
using lt::axis;
using lt::padding;

/// One of `count` numbers, for the choice `which` of a draw.
constexpr int pick(std::uint64_t draw, int which, int count) {
  return static_cast<int>((lt::detail::mix(draw, static_cast<std::uint64_t>(which)) >> 32U) %
                          static_cast<std::uint64_t>(count));
}

constexpr int channels_for(std::uint64_t draw) {
  constexpr int choices[] = {1, 2, 3, 8, 13, 16, 17, 40};
  return choices[pick(draw, 0, 8)];
}

template <std::uint64_t Draw, lt::name Role, int... Extents>
constexpr auto param_of =
    lt::param<Role + lt::digits<pick(Draw, 99, 1'000'000)>, float, Extents...>;

/// A causal convolution. With a stride it may have more padding than it needs.
template <std::uint64_t Draw, int Out, int Stride = 1, int Groups = 1>
constexpr auto causal(auto x) {
  constexpr int size = Stride + pick(Draw, 1, 4);
  constexpr int dilation = 1 + pick(Draw, 2, 3) * pick(Draw, 3, 12);
  constexpr int before = (size - 1) * dilation + 1 - Stride + pick(Draw, 4, Stride);
  constexpr int in = lt::extent_v<1, decltype(x)> / Groups;
  return x |
         lt::conv1d(param_of<Draw, "w", Out, in, size>, lt::stride<Stride>, lt::dilation<dilation>,
                    lt::groups<Groups>, padding<before, 0>) |
         lt::bias_add(param_of<Draw, "b", Out>);
}

template <std::uint64_t Draw, int Out, int Stride>
constexpr auto transposed(auto x) {
  constexpr int size = Stride + pick(Draw, 1, 5);
  return x | lt::conv_transpose1d(param_of<Draw, "t", lt::extent_v<1, decltype(x)>, Out, size>,
                                  lt::stride<Stride>, padding<0, size - Stride>);
}

template <std::uint64_t Draw, int Gates>
constexpr auto recurrent(auto x, auto function) {
  constexpr int units = channels_for(Draw);
  constexpr auto swap = lt::transpose(lt::perm<0, 2, 1>);
  return x | swap |
         function(param_of<Draw, "w", Gates * units, lt::extent_v<1, decltype(x)>>,
                  param_of<Draw, "r", Gates * units, units>, param_of<Draw, "b", 2 * Gates * units>,
                  axis<1>) |
         swap;
}

inline constexpr int kinds = 10;

/// Each kind keeps the length, so that any two can meet. Blocks must be a multiple of 6.
template <int Kind, std::uint64_t Draw>
constexpr auto layer(auto x) {
  constexpr int in = lt::extent_v<1, decltype(x)>;
  constexpr int out = channels_for(Draw);
  constexpr int stride = 2 + pick(Draw, 5, 2);
  constexpr std::uint64_t other = Draw + 1;
  if constexpr (Kind == 0)
    return causal<Draw, out>(x) | lt::tanh();
  else if constexpr (Kind == 1)
    return x + causal<other, in>(causal<Draw, out>(x) | lt::relu());
  else if constexpr (Kind == 2)
    return lt::tanh(causal<Draw, out>(x)) * lt::sigmoid(causal<other, out>(x));
  else if constexpr (Kind == 3)
    return x + transposed<other, in, stride>(causal<Draw, out, stride>(x));
  else if constexpr (Kind == 4)
    return causal<other, out, stride>(transposed<Draw, in, stride>(x));
  else if constexpr (Kind == 5)
    return recurrent<Draw, 3>(x, gru);
  else if constexpr (Kind == 6)
    return recurrent<Draw, 4>(x, lstm);
  else if constexpr (Kind == 7)
    return causal<other, out>(lt::concat(causal<Draw, in, 1, in>(x), x, axis<1>));
  else if constexpr (Kind == 8) {
    const auto [a, b] = lt::split_evenly<2>(causal<Draw, 2 * out>(x), axis<1>);
    return a * lt::softmax(b, axis<1>);
  } else {
    return x | lt::max_pool1d(lt::window<stride + 1>, lt::stride<stride>, padding<1, 0>) |
           lt::scan([](auto now, auto before) { return (now + before) * lt::lit<0.5F>; },
                    lt::lit<0>, axis<2>) |
           lt::resize(lt::scale_by<1, stride>);
  }
}

/// The first seeds have every kind between them.
template <std::uint64_t Seed, int Depth>
constexpr auto network(auto x) {
  if constexpr (Depth == 0) {
    return x;
  } else {
    constexpr std::uint64_t draw = lt::detail::mix(Seed, Depth);
    constexpr int kind = Seed < 3 ? (Seed + 3 * Depth) % kinds : pick(draw, 6, kinds);
    return layer<kind, draw>(network<Seed, Depth - 1>(x));
  }
}

TEST_CASE("random causal networks in random blocks give what one run on the whole signal gives") {
  support::for_each_seed<0, 1, 2>([]<std::uint64_t Seed>() {
    CAPTURE(Seed);
    constexpr auto x = lt::input<"x", float, dyn, channels_for(Seed), dyn>;
    constexpr auto y = network<Seed, 4>(x);
    constexpr lt::extents shape{1 + Seed % 3, channels_for(Seed), 900};
    check_stream(x, y, cpu, lt::streaming(x, axis<2>), {shape, 2, 2, 6, Seed});
  });
}

}  // namespace
}  // namespace streams_test::random_test
