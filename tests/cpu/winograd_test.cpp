// The Winograd core: its edges, its epilogues, its accuracy, and how far a NaN or a huge value
// spreads.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::winograd_test {
namespace {

using lt::index_t;
using lt::algorithm::winograd_2x2;
using lt::algorithm::winograd_4x4;

/// `node` is the convolution. One small tile, so that the cases share their kernels.
constexpr auto by_patches(auto node, auto algorithm) {
  return lt::at(node, algorithm, lt::tile<dim::c, lanes>, lt::tile<dim::w, 8>);
}

/// From `least` rows and columns up, with every remainder of a patch along both axes.
support::sweep ragged_images(index_t least = 1) {
  support::sweep plan{.runs = {}, .within = support::winograd_rounding};
  constexpr index_t sizes[][3] = {{1, 10, 11}, {1, 1, 1},  {0, 3, 3},
                                  {3, 3, 2},   {1, 4, 13}, {2, 5, 4}};
  for (const auto& [items, rows, columns] : sizes)
    plan.runs.push_back({{items, 1, least - 1 + rows, least - 1 + columns}});
  return plan;
}

/// A whole vector of outputs and part of another.
constexpr int outputs = lanes + 3;
constexpr auto padded = images<5> | lt::conv2d(weights<outputs, 5, 3, 3>, lt::padding<1>);

// A tile smaller than a patch or a vector rules out only the cores that need a whole one.
static_assert(lt::is_legal(padded, cpu, lt::at(padded, lt::tile<dim::w, 1>)));
static_assert(lt::is_legal(padded, cpu, lt::at(padded, lt::tile<dim::c, 3>)));
static_assert(!lt::is_legal(padded, cpu, lt::at(padded, winograd_4x4, lt::tile<dim::w, 2>)));
static_assert(!lt::is_legal(padded, cpu, lt::at(padded, winograd_2x2, lt::tile<dim::c, 3>)));

TEST_CASE("groups are taken one after another, each with its part of the epilogue's operands") {
  constexpr auto x = lt::input<"x", float, dyn, 27, 6, 7>;
  constexpr auto conv = x | lt::conv2d(weights<33, 9, 3, 3>, lt::groups<3>, lt::padding<1>);
  constexpr auto y = (conv | lt::bias_add(bias<33>)) * lt::input<"gate", float, 1, 1, 6, 7> +
                     lt::input<"skip", float, dyn, 33, 6, 7>;
  oracle(y, {.runs = {{{2, 1, 1, 1}}, {{0, 1, 1, 1}}}, .within = support::winograd_rounding})
      .check(cpu, by_patches(conv, winograd_4x4));
}

TEST_CASE("a dilated window takes its subimages in turn, in bands too") {
  constexpr auto x = lt::input<"x", float, dyn, 18, 19, 11>;
  constexpr auto conv = x | lt::conv2d(weights<18, 9, 3, 3>, lt::groups<2>, lt::dilation<2, 3>,
                                       lt::padding<2, 0, 4, 3>);
  constexpr auto y = (conv | lt::bias_add(bias<18>)) * lt::input<"gate", float, 21, 1> +
                     lt::input<"skip", float, dyn, 18, 21, 8>;
  const support::sweep batches{.runs = {{{2, 1, 1, 1}}}, .within = support::winograd_rounding};
  oracle(y, batches).check(cpu, by_patches(conv, winograd_4x4));

  constexpr auto first = x | lt::conv2d(lt::param<"first", float, 9, 18, 1, 1>);
  constexpr auto second =
      first | lt::conv2d(weights<8, 9, 3, 3>, lt::dilation<3, 2>, lt::same_upper);
  constexpr auto fused = lt::at(first, lt::fuse) + by_patches(second, winograd_2x2);
  static_assert(lt::plan_of(second, tiny_cache, fused).kernels == 1);
  oracle(second, batches).check(tiny_cache, fused);

  static_assert(lt::is_legal(second | lt::max_pool2d(lt::window<2>), cpu, fused));

  constexpr auto uneven = x | lt::conv2d(weights<8, 18, 3, 3>, lt::dilation<2>, lt::padding<1>);
  static_assert(!lt::is_legal(uneven, cpu, by_patches(uneven, winograd_2x2)));
}

TEST_CASE("both patches cover ragged images and channels, at any strides") {
  const oracle reference(padded, ragged_images());
  reference.check(cpu, by_patches(padded, winograd_2x2));
  reference.check(cpu, by_patches(padded, winograd_4x4));
  reference.check(tiny_cache,
                  by_patches(padded, winograd_2x2) + lt::at(padded, lt::tile<dim::h, 2>));
}

TEST_CASE("Winograd runs on sixteen lanes, with two vectors of outputs in a tile") {
  constexpr auto y = images<17> | lt::conv2d(weights<35, 17, 3, 3>, lt::same_lower);
  support::sweep plan = ragged_images();
  plan.runs = {{{1, 1, 5, 6}}, {{2, 1, 1, 1}}};
  oracle(y, plan).check(sixteen_lanes,
                        lt::at(y, winograd_2x2, lt::tile<dim::c, 32>, lt::tile<dim::w, 2>));
}

TEST_CASE("Winograd with no padding reads whole vectors of channels in place") {
  constexpr auto y = images<lanes> | lt::conv2d(weights<3, lanes, 3, 3>);
  const oracle reference(y, ragged_images(3));
  reference.check(cpu, by_patches(y, winograd_2x2));
  reference.check(cpu, by_patches(y, winograd_4x4));
}

TEST_CASE("Winograd takes a different padding on each side, even wider than a patch's input") {
  constexpr auto y = images<1> | lt::conv2d(weights<2, 1, 3, 3>, lt::padding<0, 7, 6, 2>);
  oracle(y, ragged_images()).check(cpu, by_patches(y, winograd_4x4));
}

TEST_CASE("a stride's phases share their points, under a pool too") {
  constexpr auto conv = images<lanes + 1> | lt::conv2d(weights<outputs, lanes + 1, 3, 3>,
                                                       lt::stride<2>, lt::padding<1>);
  constexpr auto y = conv | lt::bias_add(bias<outputs>) | lt::max_pool2d(lt::window<2>);
  support::sweep plan = ragged_images(3);
  plan.runs.push_back({{2, 1, 21, 35}});
  const oracle reference(y, plan);
  reference.check(cpu, by_patches(conv, winograd_2x2));
  reference.check(tiny_cache, by_patches(conv, winograd_4x4));
}

TEST_CASE("long windows go in sections, and each axis has its own parts") {
  support::sweep plan = ragged_images(3);
  plan.runs.push_back({{1, 1, 23, 30}});
  constexpr auto stem = images<3> |
                        lt::conv2d(weights<outputs, 3, 7, 7>, lt::stride<2, 1>, lt::padding<3>) |
                        lt::bias_add(bias<outputs>);
  oracle(stem, plan).check(cpu, by_patches(stem, winograd_4x4));
  constexpr auto wide =
      images<4> | lt::conv2d(weights<2, 4, 5, 13>, lt::stride<1, 2>, lt::same_upper);
  oracle(wide, plan).check(cpu, by_patches(wide, winograd_4x4));
}

TEST_CASE("an axis whose windows do not overlap is left as it is") {
  constexpr auto y = images<lanes> |
                     lt::conv2d(weights<3, lanes, 2, 4>, lt::stride<3, 1>, lt::padding<1>) |
                     lt::bias_add(bias<3>);
  oracle(y, ragged_images(2)).check(cpu, by_patches(y, winograd_4x4));
  constexpr auto tall = images<2> | lt::conv2d(weights<3, 2, 7, 1>, lt::same_lower);
  oracle(tall, ragged_images())
      .check(cpu, lt::at(tall, winograd_4x4, lt::tile<dim::c, lanes>, lt::tile<dim::w, 2>));
}

TEST_CASE("an image that turns out too small for its patches goes to the direct core") {
  constexpr auto y = images<32> | lt::conv2d(weights<32, 32, 3, 3>, lt::padding<1>) |
                     lt::bias_add(bias<32>) | lt::relu();
  CHECK(lt::explain(y, cpu).find("too small to the direct core") != std::string::npos);
  support::sweep plan = ragged_images();
  plan.runs = {{{1, 1, 8, 7}}, {{9, 1, 1, 1}}, {{2, 1, 11, 1}}, {{1, 1, 1, 9}}};
  oracle(y, plan).check(cpu);
}

TEST_CASE("Winograd's epilogue adds a residual, and pools 2x2 within a patch") {
  constexpr auto skip = lt::input<"skip", float, dyn, outputs, dyn, dyn>;
  constexpr auto y =
      lt::relu((padded | lt::bias_add(bias<outputs>)) + skip) | lt::max_pool2d(lt::window<2>);
  const oracle reference(y, ragged_images(2));
  reference.check(cpu, by_patches(padded, winograd_2x2));
  reference.check(cpu, by_patches(padded, winograd_4x4));
}

TEST_CASE("a pool that divides the patch stays in registers, and any other takes bands") {
  const auto takes_bands = [](auto y, auto schedule) {
    return lt::explain(y, cpu, schedule).find("rolling buffer") != std::string::npos;
  };
  constexpr auto schedule = by_patches(padded, winograd_4x4);
  constexpr auto whole = padded | lt::avg_pool2d(lt::window<4>) | lt::bias_add(bias<outputs>);
  CHECK_FALSE(takes_bands(whole, schedule));
  oracle(whole, ragged_images(4)).check(cpu, schedule);

  constexpr auto thirds = padded | lt::max_pool2d(lt::window<3>);
  CHECK(takes_bands(thirds, schedule));
  oracle(thirds, ragged_images(3)).check(cpu, schedule + along_channels<lanes, 2>(thirds));
}

TEST_CASE("images of a known size may have patches of 5x5 and 6x6, in strips too") {
  constexpr auto x = lt::input<"x", float, 1, 5, 11, 601>;
  constexpr auto first = x | lt::conv2d(weights<8, 5, 3, 3>, lt::padding<1>);
  constexpr auto y = first | lt::conv2d(lt::param<"v", float, 3, 8, 3, 3>, lt::stride<1, 2>);
  constexpr auto schedule = by_patches(first, winograd_4x4) + lt::at(first, lt::fuse) +
                            lt::at(y, lt::algorithm::winograd, lt::tile<dim::w, 15>);
  static_assert(lt::plan_of(y, tiny_cache, schedule).kernels == 1);
  CHECK(lt::explain(y, tiny_cache, schedule).find("each 5x5 patch") != std::string::npos);
  oracle(y, {.runs = {{}}, .within = support::winograd_rounding}).check(tiny_cache, schedule);

  constexpr auto pooled = lt::input<"x", float, 2, 16, 23, 16> |
                          lt::conv2d(weights<outputs, 16, 3, 3>, lt::padding<1>) |
                          lt::bias_add(bias<outputs>) | lt::max_pool2d(lt::window<2>);
  constexpr auto any_patch = lt::everywhere(lt::algorithm::winograd);
  CHECK(lt::explain(pooled, cpu, any_patch).find("each 6x6 patch") != std::string::npos);
  oracle(pooled, {.runs = {{}}, .within = support::winograd_rounding}).check(cpu, any_patch);
}

/// A convolution of a square image with no padding, in double.
std::vector<double> exactly(const lt::tensor<float>& image, const lt::tensor<float>& filters) {
  const index_t channels = image.extent(1);
  const index_t side = image.extent(2);
  const index_t size = filters.extent(2);
  const index_t taps = size * size;
  const index_t width = side - size + 1;
  const float* const cells = image.data();
  std::vector<double> sums;
  for (const float* filter = filters.begin(); filter != filters.end(); filter += channels * taps) {
    for (index_t at = 0; at < width * width; ++at) {
      double sum = 0;
      for (index_t tap = 0; tap < taps; ++tap) {
        const index_t row = at / width + tap / size;
        const index_t column = at % width + tap % size;
        for (index_t c = 0; c < channels; ++c)
          sum += double{cells[(c * side + row) * side + column]} * double{filter[c * taps + tap]};
      }
      sums.push_back(sum);
    }
  }
  return sums;
}

/// Of 16 filters of `Size` by `Size`. Its 12x12 outputs are whole patches of most sides.
template <int Channels, int Size = 3>
struct square_layer {
  static constexpr auto x = lt::input<"x", float, 1, Channels, 11 + Size, 11 + Size>;
  static constexpr auto w = weights<16, Channels, Size, Size>;
  static constexpr auto y = x | lt::conv2d(w);

  static lt::tensor<float> random_image(std::uint64_t seed) {
    return support::random_tensor({1, Channels, 11 + Size, 11 + Size}, seed);
  }

  template <int Side>
  lt::tensor<float> by_patches_of(const lt::tensor<float>& image) const {
    auto net = lt::compile(y, cpu, schedule_for<Side>(), w = filters);
    CHECK(lt::explain(net).find(lt::detail::join({"each ", Side, "x"})) != std::string::npos);
    return net(x = image);
  }

  /// No algorithm names the larger patches, but tiles and bands must be whole ones.
  template <int Side>
  static constexpr auto schedule_for() {
    if constexpr (Side == 2) {
      return by_patches(y, winograd_2x2);
    } else if constexpr (Side == 4) {
      return by_patches(y, winograd_4x4);
    } else {
      return lt::at(y, lt::algorithm::winograd, lt::tile<dim::h, 3 * Side>);
    }
  }

  lt::tensor<float> filters = support::random_tensor({16, Channels, Size, Size}, 2);
};

template <class Layer, int... Side>
void check_relative_error() {
  const Layer layer;
  const auto image = Layer::random_image(1);
  const std::vector<double> wanted = exactly(image, layer.filters);
  for (const auto& got : {layer.template by_patches_of<Side>(image)...}) {
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      error += std::pow(double{got[i]} - wanted[i], 2);
      size += std::pow(wanted[i], 2);
    }
    CAPTURE(image.extent(1));
    CHECK(std::sqrt(error / size) <= 1e-5);
  }
}

TEST_CASE("Winograd's relative L2 error is at most 1e-5 on inputs with a mean of zero") {
  check_relative_error<square_layer<128>, 2, 4, 5, 6>();
  check_relative_error<square_layer<512>, 2, 4>();
  check_relative_error<square_layer<512, 5>, 4>();
}

/// The largest error of any output, over the input's largest magnitude times the sum of the
/// magnitudes in that output's filter.
double scaled_error(const lt::tensor<float>& got, const lt::tensor<float>& image,
                    const lt::tensor<float>& filters) {
  const std::vector<double> wanted = exactly(image, filters);
  const auto count = static_cast<std::size_t>(filters.extent(0));
  std::vector<double> weight_sums(count);
  for (std::size_t i = 0; i < filters.size(); ++i)
    weight_sums[i * count / filters.size()] += std::abs(double{filters[i]});
  double largest = 0;
  for (const float value : image) largest = std::max(largest, std::abs(double{value}));
  double worst = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const double error = std::abs(double{got[i]} - wanted[i]);
    worst = std::max(worst, error / largest / weight_sums[i * count / wanted.size()]);
  }
  return worst;
}

template <class Layer, int Side>
void check_huge_values(double bound) {
  // One tap alone is the worst case.
  Layer layer;
  const auto taps = static_cast<std::size_t>(layer.filters.extent(2) * layer.filters.extent(3));
  const std::size_t filter = layer.filters.size() / 16;
  for (std::size_t i = 0; i < 9 * filter; ++i) {
    if (i % taps != taps - 1 - i / filter) layer.filters[i] = 0;
  }
  CAPTURE(filter);
  for (const float share : {0.03F, 0.3F, 1.0F}) {
    auto image = Layer::random_image(1);
    const auto draws = Layer::random_image(3);
    for (std::size_t i = 0; i < image.size(); ++i) {
      if (std::abs(draws[i]) < share) image[i] = std::copysign(1.234567e9F, draws[i]);
    }
    const auto got = layer.template by_patches_of<Side>(image);
    CHECK(scaled_error(got, image, layer.filters) <= bound);
  }
}

TEST_CASE("Winograd's error is bounded by the largest magnitude in a patch") {
  check_huge_values<square_layer<1>, 2>(1e-6);
  check_huge_values<square_layer<128>, 2>(1e-6);
  check_huge_values<square_layer<1>, 4>(5e-5);
  check_huge_values<square_layer<128>, 4>(5e-5);
  check_huge_values<square_layer<8>, 6>(5e-5);
  check_huge_values<square_layer<128>, 6>(5e-5);
  check_huge_values<square_layer<1, 5>, 4>(5e-5);
}

TEST_CASE("a hot pixel reaches outputs that do not read it only within a 4x4 patch") {
  constexpr auto x = images<64>;
  constexpr auto w = weights<16, 64, 3, 3>;
  constexpr auto y = x | lt::conv2d(w);
  constexpr index_t hot = 6;  // outputs 4 to 6 read it, and their 4x4 patch ends with 7
  const auto last_changed = [&](auto schedule) {
    auto net = lt::compile(y, cpu, schedule, support::random_params{});
    auto image = support::random_tensor({1, 64, 14, 14}, 1);
    const auto clean = net(x = image);
    image(0, 0, hot, hot) = 1e9;
    const auto spoilt = net(x = image);
    index_t last = 0;
    for (index_t i = 0; i < std::ssize(clean); ++i) {
      if (spoilt[i] != clean[i]) last = std::max({last, i % 12, i / 12 % 12});
    }
    return last;
  };
  CHECK(last_changed(by_patches(y, winograd_4x4)) == hot + 1);
  CHECK(last_changed(by_patches(y, winograd_2x2)) == hot);
  CHECK(last_changed(lt::everywhere(lt::algorithm::direct)) == hot);
}

/// Equal for two NaNs, two infinities of one sign, or any two finite numbers.
int kind_of(float value) {
  if (std::isnan(value)) return 2;
  if (std::isinf(value)) return value > 0 ? 1 : -1;
  return 0;
}

/// Puts a NaN or an infinity in the first, and then the last, channel of some cells.
void check_spread(auto algorithm, index_t patch) {
  constexpr int channels = lanes + 3;
  constexpr index_t side = 9;
  constexpr auto x = images<channels>;
  constexpr auto w = weights<channels, channels, 3, 3>;
  constexpr auto y = x | lt::conv2d(w, lt::padding<1>);
  // All channels weigh alike, so those in a vector's body and its tail must behave alike.
  const auto taps = support::random_tensor({9}, 1);
  lt::tensor<float> filters({channels, channels, 3, 3});
  for (std::size_t i = 0; i < filters.size(); ++i) filters[i] = taps[i % 9];
  auto net = lt::compile(y, cpu, by_patches(y, algorithm), w = filters);
  const auto image = support::random_tensor({2, channels, side, side}, 2);
  const auto clean = net(x = image);

  const auto patch_reads = [&](index_t output, index_t cell) {
    const index_t start = output - output % patch;
    return cell >= start - 1 && cell <= start + patch;
  };
  for (const double special : {nan, infinity}) {
    for (const index_t cell : {0, 2 * 9 + 5, 4 * 9 + 3, 7 * 9 + 8, 8 * 9 + 1}) {
      const auto spoilt = [&](int channel) {
        auto input = image;
        input(0, channel, cell / side, cell % side) = static_cast<float>(special);
        return net(x = input);
      };
      const auto body = spoilt(0);
      const auto tail = spoilt(channels - 1);
      int lost = 0;
      int strayed = 0;
      int unlike = 0;
      for (index_t i = 0; i < 2 * channels * side * side; ++i) {
        const index_t row = i / side % side;
        const index_t column = i % side;
        if (i >= channels * side * side || !patch_reads(row, cell / side) ||
            !patch_reads(column, cell % side)) {
          strayed += body[i] != clean[i] || tail[i] != clean[i] ? 1 : 0;
          continue;
        }
        const bool in_window =
            std::abs(row - cell / side) <= 1 && std::abs(column - cell % side) <= 1;
        const int kind = kind_of(body[row * side + column]);
        lost += in_window && kind == 0 ? 1 : 0;
        unlike += kind_of(body[i]) != kind || kind_of(tail[i]) != kind ? 1 : 0;
      }
      INFO(special, " in cell ", cell, ", with a patch of ", patch);
      CHECK(lost == 0);
      CHECK(strayed == 0);
      CHECK(unlike == 0);
    }
  }
}

TEST_CASE("NaN and infinity spread only over the patches that read them") {
  check_spread(winograd_2x2, 2);
  check_spread(winograd_4x4, 4);
}

TEST_CASE("with Winograd turned off, NaN and infinity are where the reference has them") {
  constexpr auto y = images<17> | lt::conv2d(weights<17, 17, 3, 3>, lt::padding<1>);
  oracle(y, {.runs = {{{1, 1, 7, 9}}, {{2, 1, 2, 5}}},
             .specials = {nan, infinity, -infinity},
             .special_rarity = 151})
      .check(cpu, lt::everywhere(lt::algorithm::direct));
}

}  // namespace
}  // namespace cpu_test::winograd_test
