// Stages of several steps, which pass rows on through rolling buffers.
#include <cstdint>

#include "cpu/fixtures.hpp"
#include "support/seeds.hpp"
#include "support/thread_counts.hpp"

namespace cpu_test::bands_test {
namespace {

using lt::algorithm::winograd_2x2;
using lt::algorithm::winograd_4x4;

/// Its bands are a row or two, so that small images take many.
constexpr auto small_cache = lt::target::cpu_with_caches<1024, 4096>;
constexpr auto fused = lt::everywhere(lt::fuse);
constexpr auto x = images<5>;

/// Tall, narrow and ragged, from `least` rows and columns up. One batch is empty.
support::sweep tall_images(lt::index_t least = 1, support::tolerance within = support::rounding) {
  using enum support::layout;
  using support::guard;
  support::sweep plan{.runs = {},
                      .within = within,
                      .placements = {{dense, dense, guard::after},
                                     {channels_last, channels_last, guard::before},
                                     {region, bottom_up, guard::after}}};
  constexpr lt::index_t sizes[][3] = {{1, 13, 9}, {1, 1, 1},  {0, 3, 3},  {3, 2, 4},
                                      {1, 6, 35}, {2, 23, 2}, {1, 8, 16}, {1, 3, 17}};
  for (const auto& [items, rows, columns] : sizes)
    plan.runs.push_back({{items, 1, least - 1 + rows, least - 1 + columns}});
  return plan;
}

/// Its value for an input of zeros is not zero, and is often negative, so no wrong padding hides.
template <lt::name Name, int Channels = 5>
constexpr auto activated(auto value) {
  return lt::relu(value | lt::bias_add(lt::param<Name + ".b", float, Channels>)) - lt::lit<0.25F>;
}

template <lt::name Name, int Channels = 5>
constexpr auto layer(auto input) {
  constexpr auto w = lt::param<Name + ".w", float, Channels, Channels, 3, 3>;
  return activated<Name, Channels>(input | lt::conv2d(w, lt::padding<1>));
}

// Few tiles, so that the cases share their kernels.
constexpr auto by_channels(auto node) { return along_channels<lanes, 2>(node); }
constexpr auto by_width(auto node) { return along_width<2, lanes>(node); }
constexpr auto by_patches(auto node, auto algorithm) {
  return lt::at(node, algorithm, lt::tile<dim::c, lanes>, lt::tile<dim::w, 8>);
}

template <int Kernels = 1, class Result, class Schedule>
void check_fused(const oracle<Result>& reference, Schedule schedule, int line = __builtin_LINE()) {
  static_assert(lt::plan_of(Result{}, small_cache, fused + Schedule{}).kernels == Kernels);
  reference.check(small_cache, fused + schedule, line);
}

/// A task starts in mid-image, with nothing in its buffers.
template <class Result, class Schedule>
void check_shared_rows(Result y, Schedule schedule, const lt::extents& shape) {
  auto net = lt::compile(y, small_cache,
                         fused + schedule + lt::at(y, lt::parallel<dim::n>, lt::parallel<dim::h>),
                         support::random_params{});
  const auto input = support::random_tensor(shape, 1);
  CHECK(support::check_thread_counts({2, 5, 64}, support::in_reverse, net, y, x = input) >= 5);
}

constexpr auto first = layer<"first">(x);
constexpr auto second = layer<"second">(first);
constexpr auto third = layer<"third">(second);

TEST_CASE("a convolution feeds an overlapping, padded max pool") {
  constexpr auto y = first | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  support::sweep plan = tall_images();
  plan.specials = {nan, infinity, -infinity};
  plan.special_rarity = 401;
  const oracle reference(y, plan);
  check_fused(reference, by_channels(first) + by_channels(y));
  check_fused(reference, by_width(first) + by_width(y) + lt::at(y, lt::tile<dim::h, 1>));
}

TEST_CASE("a convolution feeds pools whose last windows overhang") {
  constexpr auto mean =
      first | lt::avg_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>, lt::ceil_mode);
  check_fused(oracle(mean, tall_images()), by_width(first) + by_width(mean));
  constexpr auto largest = first | lt::max_pool2d(lt::window<2>, lt::ceil_mode);
  check_fused(oracle(largest, tall_images(2)), by_channels(first) + by_channels(largest));
}

TEST_CASE("a second convolution's padding is zero, in either layout of the buffer") {
  const oracle reference(second, tall_images());
  check_fused(reference, by_channels(first) + by_channels(second));
  check_fused(reference, by_width(first) + by_width(second));
  check_fused(reference, by_channels(first) + by_width(second));
  check_fused(reference, by_width(first) + by_channels(second));

  using doctest::Contains;
  constexpr auto apart = lt::at(first, lt::materialize);
  const auto stores = [&](auto schedule) -> doctest::String {
    return lt::explain(second, small_cache, apart + schedule).c_str();
  };
  CHECK(stores(by_channels(first) + by_channels(second)) == Contains("channels last)"));
  CHECK(stores(by_width(first) + by_width(second)) != Contains("channels last)"));
}

TEST_CASE("a chain that is cut keeps what its inner steps read") {
  constexpr auto fourth = layer<"fourth">(third);
  constexpr auto fifth = layer<"fifth">(fourth);
  constexpr auto sixth = layer<"sixth">(fifth);
  constexpr auto y = layer<"last">(sixth);
  constexpr auto tiles = lt::everywhere(lt::algorithm::direct, lt::vectorize<dim::c>,
                                        lt::tile<dim::c, lanes>, lt::tile<dim::w, 2>);
  check_fused<2>(oracle(y, tall_images()), tiles + lt::at(sixth, lt::materialize));
}

TEST_CASE("expand, depthwise and project, with a residual") {
  constexpr auto wide = activated<"wide", 16>(x | lt::conv2d(weights<16, 5, 1, 1>));
  constexpr auto mixed = lt::relu(
      wide | lt::conv2d(lt::param<"each", float, 16, 1, 3, 3>, lt::groups<16>, lt::padding<1>));
  constexpr auto y = (mixed | lt::conv2d(lt::param<"narrow", float, 5, 16, 1, 1>)) + x;
  const oracle reference(y, tall_images());
  check_fused(reference, by_channels(wide) + by_channels(mixed) + by_channels(y));
  check_fused(reference, by_width(wide) + by_width(mixed) + by_width(y));
}

TEST_CASE("strides over the window skip rows, and a band may be all padding") {
  constexpr auto sparse =
      first | lt::conv2d(weights<5, 5, 1, 2>, lt::stride<3, 4>, lt::padding<7, 0, 6, 5>);
  constexpr auto y = sparse | lt::conv2d(lt::param<"v", float, 3, 5, 2, 2>, lt::stride<2, 1>,
                                         lt::dilation<2>, lt::padding<3, 1, 0, 1>);
  const oracle reference(y, tall_images(1, support::winograd_rounding));
  constexpr auto rest = by_channels(sparse) + by_width(y) + lt::at(y, lt::tile<dim::h, 1>);
  check_fused(reference, by_channels(first) + rest);
  check_fused(reference, by_patches(first, winograd_4x4) + rest);
  check_shared_rows(y, by_patches(first, winograd_4x4) + rest, {2, 5, 23, 6});
}

TEST_CASE("SAME padding between steps follows the image's size") {
  constexpr auto halved = first | lt::conv2d(weights<3, 5, 4, 3>, lt::stride<2>, lt::same_lower);
  constexpr auto y = halved | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::same_upper);
  check_fused(oracle(y, tall_images()), by_channels(first) + by_width(halved) + by_channels(y));
}

TEST_CASE("an element-wise step may come first") {
  constexpr auto shifted = x * lt::param<"scale", float, 5, 1, 1> + lt::lit<1>;
  constexpr auto y = layer<"y">(shifted);
  const oracle reference(y, tall_images());
  check_fused(reference, lt::at(shifted, lt::vectorize<dim::c>) + by_channels(y));
  check_fused(reference, lt::at(shifted, lt::vectorize<dim::w>) + by_width(y));
}

TEST_CASE("Winograd is the first, the middle, the last or every step") {
  const oracle reference(third, tall_images(1, support::winograd_rounding));
  check_fused(reference, by_patches(first, winograd_4x4) + by_width(second) + by_channels(third));
  check_fused(reference, by_width(first) + by_patches(second, winograd_4x4) + by_width(third));
  check_fused(reference,
              by_channels(first) + by_channels(second) + by_patches(third, winograd_4x4));
  constexpr auto all = by_patches(first, winograd_4x4) + by_patches(second, winograd_2x2) +
                       by_patches(third, winograd_4x4);
  check_fused(reference, all);
  check_shared_rows(third, all, {2, 5, 23, 6});
}

TEST_CASE("Winograd reads whole vectors of channels straight from the buffer") {
  constexpr auto hidden = layer<"hidden", lanes>(images<lanes>);
  constexpr auto y = layer<"y", lanes>(hidden);
  support::sweep plan = tall_images(1, support::winograd_rounding);
  plan.runs = {{{1, 1, 14, 10}}, {{2, 1, 5, 3}}};
  check_fused(oracle(y, plan), by_patches(hidden, winograd_2x2) + by_patches(y, winograd_2x2));
}

TEST_CASE("Winograd under a pool that skips rows reads only rows that were computed") {
  constexpr auto conv = first | lt::conv2d(weights<5, 5, 3, 3>, lt::padding<1>);
  constexpr auto y = conv | lt::max_pool2d(lt::window<2>, lt::stride<4>);
  constexpr auto schedule = by_channels(first) + by_patches(conv, winograd_4x4);
  check_fused(oracle(y, tall_images(2, support::winograd_rounding)), schedule);
  check_shared_rows(y, schedule, {2, 5, 23, 9});
}

TEST_CASE("each step of a stage packs its own weights when they are inputs") {
  constexpr auto hidden =
      activated<"hidden">(x | lt::conv2d(lt::input<"u", float, 5, 5, 3, 3>, lt::padding<1>));
  constexpr auto y =
      activated<"y">(hidden | lt::conv2d(lt::input<"v", float, 5, 5, 3, 3>, lt::padding<1>));
  check_fused(oracle(y, tall_images(1, support::winograd_rounding)),
              by_patches(hidden, winograd_2x2) + by_width(y));
}

/// Every layer keeps eight channels, and takes an image of any size.
template <std::uint64_t Seed, int Length>
constexpr auto random_chain(auto input) {
  if constexpr (Length == 0) {
    return input;
  } else {
    constexpr std::uint64_t draw = lt::detail::mix(Seed, std::uint64_t{Length}) >> 32U;
    constexpr auto name = "w" + lt::digits<Length>;
    constexpr auto full = lt::param<name, float, 8, 8, 3, 3>;
    const auto in = random_chain<Seed, Length - 1>(input);
    if constexpr (draw % 6 == 0) {
      return in | lt::conv2d(full, lt::padding<1>) | lt::relu();
    } else if constexpr (draw % 6 == 1) {
      return (in | lt::conv2d(full, lt::padding<1>)) + in;
    } else if constexpr (draw % 6 == 2) {
      return in | lt::conv2d(lt::param<name, float, 8, 8, 1, 1>);
    } else if constexpr (draw % 6 == 3) {
      return in | lt::conv2d(lt::param<name, float, 8, 1, 3, 3>, lt::groups<8>, lt::stride<2>,
                             lt::same_upper);
    } else if constexpr (draw % 6 == 4) {
      return in | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
    } else {
      return in | lt::avg_pool2d(lt::window<2>, lt::stride<1>, lt::same_lower);
    }
  }
}

template <std::uint64_t Seed>
void check_random_chain() {
  constexpr auto y = random_chain<Seed, 4>(images<8>);
  INFO(lt::to_string(y));
  support::sweep plan = tall_images(1, support::winograd_rounding);
  plan.runs = {{{1, 1, 13, 9}}, {{1, 1, 1, 1}}, {{2, 1, 4, 19}}};
  plan.seed = Seed;
  const oracle reference(y, plan);
  reference.check(small_cache);
  reference.check(small_cache, fused);
  reference.check(small_cache, lt::everywhere(lt::materialize));
  reference.check(small_cache, fused + lt::everywhere(lt::algorithm::direct));
  reference.check(small_cache, fused + lt::everywhere(lt::algorithm::winograd));
}

TEST_CASE("random chains agree with the reference under every core and fusion") {
  support::for_each_seed<1, 20>([]<std::uint64_t Seed>() { check_random_chain<Seed>(); });
}

}  // namespace
}  // namespace cpu_test::bands_test
