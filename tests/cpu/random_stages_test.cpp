// Seeded random graphs of re-indexings, borders, windows and reductions, in every element type.
// Their values are small multiples of a power of two, so every result must be exact.
#include <cstdint>
#include <tuple>

#include "cpu/fixtures.hpp"
#include "support/seeds.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::random_stages_test {
namespace {

using lt::axis;
using lt::cast;
using lt::extent_of;
using lt::lit;
using lt::range;

constexpr auto pixels = lt::input<"x", lt::u8, dyn, 4, dyn, dyn>;

template <std::uint64_t Choice>
constexpr auto one_of(auto... options) {
  return std::get<Choice % sizeof...(options)>(std::tuple{options...});
}

/// Small whole numbers.
template <lt::name Name, int... Extents>
constexpr auto filter =
    (lt::param<Name, float, Extents...> * lit<2>) | cast<lt::i8>() | cast<float>();

/// Keeps the values small, whatever came before.
constexpr auto bounded(auto x) {
  return x | lt::clip(lit<-100>, lit<100>) | cast<lt::i8>() | cast<float>();
}

template <std::uint64_t Draw>
constexpr auto bordered(auto x) {
  constexpr auto sides = lt::padding<Draw / 4 % 3, 1, 2 - Draw / 4 % 3, 1>;
  if constexpr (Draw % 4 == 3) {
    return x | lt::pad(sides);
  } else {
    return x | lt::pad(sides,
                       one_of<Draw % 4>(lt::border::edge, lt::border::reflect, lt::border::wrap));
  }
}

inline constexpr std::uint64_t kinds = 14;

/// Each kind keeps the extents and gives floats, so that any two values can meet in a diamond.
template <std::uint64_t Kind, std::uint64_t Draw>
constexpr auto random_step(auto x, auto earlier) {
  constexpr auto number = one_of<Draw / 16>(cast<lt::u8>(), cast<lt::i8>(), cast<lt::u16>(),
                                            cast<lt::i16>(), cast<lt::i32>(), cast<lt::i64>());
  constexpr auto stored =
      one_of<Draw / 128>(number, number, cast<lt::f16>(), cast<lt::bf16>(), cast<bool>());
  constexpr auto three = lt::window<3>;
  if constexpr (Kind == 0) {
    return bounded(bordered<Draw>(x) | lt::conv2d(filter<"each", 4, 1, 3, 3>, lt::groups<4>)) +
           earlier;
  } else if constexpr (Kind == 1) {
    return bordered<Draw>(x | number) | lt::max_pool2d(three, lt::stride<1>) | cast<float>();
  } else if constexpr (Kind == 2) {
    return ((x | lt::to_nhwc()) - (earlier | lt::to_nhwc())) | stored | lt::from_nhwc() |
           cast<float>();
  } else if constexpr (Kind == 3) {
    constexpr auto turn = lt::transpose(lt::perm<0, 1, 3, 2>);
    return (x + earlier) | turn |
           lt::max_pool2d(lt::window<1, 3>, lt::stride<1>, lt::padding<0, 1>) | turn;
  } else if constexpr (Kind == 4) {
    const auto blurred = earlier | lt::max_pool2d(three, lt::stride<1>, lt::padding<1>);
    const auto joined =
        lt::concat(lt::relu(x), blurred, earlier | lt::slice(axis<1>, range<1, 2>), axis<1>);
    return bounded(joined | lt::conv2d(filter<"mix", 4, 9, 3, 1>, lt::padding<1, 0>));
  } else if constexpr (Kind == 5) {
    const auto wider = bordered<Draw>(x | stored) | cast<float>();
    return (wider | lt::slice(axis<2>, range<2>) | lt::slice(axis<3>, range<0, -2>)) -
           (wider | lt::slice(axis<2>, range<0, -2>) | lt::slice(axis<3>, range<2>));
  } else if constexpr (Kind == 6) {
    constexpr auto how = one_of<Draw>(lt::interpolation::linear, lt::interpolation::nearest);
    return bounded(x | lt::resize(lt::scale_by<2>, how) | lt::avg_pool2d(lt::window<2>)) - earlier;
  } else if constexpr (Kind == 7) {
    return bounded(x | stored | lt::depth_to_space(lt::block_size<2>) | cast<float>() |
                   lt::conv2d(filter<"deal", 4, 1, 3, 3>, lt::stride<2>, lt::same_lower));
  } else if constexpr (Kind == 8) {
    const auto n = extent_of<0>(pixels);
    const auto h = extent_of<2>(pixels);
    const auto w = extent_of<3>(pixels);
    return x | lt::reshape_to(n, lit<2>, lit<2>, h, w) | lt::transpose(lt::perm<0, 2, 1, 3, 4>) |
           lt::reshape_to(n, lit<4>, h, w);
  } else if constexpr (Kind == 9) {
    return bounded(earlier - (x | number | lt::reduce_max(axis<1 + Draw % 3>) | cast<float>()));
  } else if constexpr (Kind == 10) {
    const auto mean = x | lt::reduce_max(axis<1 + Draw % 3>);
    return bounded((x - mean) + (((x - mean) * earlier) | lt::reduce_sum(axis<1>)));
  } else if constexpr (Kind == 11) {
    return bounded(
        x | lt::conv_transpose2d(filter<"up", 4, 4, 4, 4>, lt::stride<2>, lt::padding<1>) |
        lt::slice(axis<2>, range<1, lt::to_end, 2>) | lt::slice(axis<3>, range<0, lt::to_end, 2>));
  } else if constexpr (Kind == 12) {
    return lt::where(earlier | cast<bool>(),
                     x | lt::slice(axis<2 + Draw % 2>, range<-1, -lt::to_end, -1>), earlier);
  } else {
    constexpr auto order =
        (lt::param<"order", float, 4> * lit<3>) | lt::clip(lit<-4>, lit<3>) | cast<lt::i32>();
    return x | stored | lt::gather(order, axis<1>) | cast<float>();
  }
}

/// Consecutive seeds go through all the kinds, and then repeat them in other orders.
template <std::uint64_t Seed, int Steps>
constexpr auto random_graph(auto x, auto earlier) {
  if constexpr (Steps == 0) {
    return std::pair{x, earlier};
  } else {
    constexpr std::uint64_t draw =
        lt::detail::mix(lt::detail::mix(Seed, 7), std::uint64_t{Steps}) >> 16U;
    constexpr std::uint64_t kind = (Seed < 3 ? 5 * Seed + Steps : draw >> 24U) % kinds;
    const auto next =
        random_step<kind, draw % 4096>(x, earlier) | lt::tag<"step" + lt::digits<Steps>>;
    return random_graph<Seed, Steps - 1>(next, one_of<(draw >> 12U)>(x, x, earlier));
  }
}

template <std::uint64_t Seed>
void check_random_graph() {
  constexpr auto start = (pixels | cast<float>()) - lit<128>;
  constexpr auto ends = random_graph<Seed, 5>(start, bounded(start));
  constexpr auto y = ends.first;
  constexpr auto all = lt::outputs(y, lt::relu(ends.second));
  INFO(lt::explain(all, tiny_cache));
  static_assert(lt::plan_of(all, tiny_cache).scalar_kernels == 0);

  support::sweep plan{.runs = {}, .within = support::exact, .seed = Seed};
  constexpr lt::index_t sizes[][3] = {{1, 23, 9}, {1, 1, 1},  {0, 3, 3},
                                      {7, 2, 3},  {2, 9, 35}, {1, 6, 531}};
  for (const auto& [items, rows, columns] : sizes) plan.runs.push_back({{items, 1, rows, columns}});
  oracle(all, plan).check(tiny_cache);

  auto net = lt::compile(all, tiny_cache, support::random_params{});
  for (const lt::extents& shape : {lt::extents{2, 4, 97, 131}, lt::extents{1, 4, 1, 20'011}}) {
    const auto input = support::random_tensor<lt::u8>(shape, Seed);
    const auto alone = net(pixels = input);
    const auto shared = net(lt::threads(5, support::in_reverse), pixels = input);
    CHECK(support::same_bits(std::get<0>(shared), std::get<0>(alone)));
    CHECK(support::same_bits(std::get<1>(shared), std::get<1>(alone)));
  }
}

TEST_CASE("random graphs agree with the reference, in bands, in strips and on threads") {
  support::for_each_seed<0, 1, 2>([]<std::uint64_t Seed>() { check_random_graph<Seed>(); });
}

}  // namespace
}  // namespace cpu_test::random_stages_test
